// Conv2D and Conv2DBackpropInput, by constant weights.
#include "depthwise.h"
#include "elementwise.h"
#include "geometry.h"
#include "matchers.h"
#include "native/kernels/convolution.h"
#include "native/kernels/sliding.h"
#include "native/kernels/transposed.h"
#include "native/kernels/winograd.h"

namespace tfsmith {
namespace {

const tf::Node* FilterOf(const tf::Node* node, Nodes* controls) {
  const tf::Node* filter = ConstantInput(node, 1, controls);
  if (!filter) return nullptr;
  const tf::TensorShape shape = ShapeOfConstant(filter);
  return shape.dims() == 4 && shape.num_elements() > 0 ? filter : nullptr;
}

// The parts of a concatenation of channels, or else the input itself.
std::vector<const tf::Edge*> PartsOf(const tf::Edge* input, Nodes* controls) {
  constexpr int kMostParts = 8;
  const tf::Node* concat = input->src();
  const int count = concat->num_inputs() - 1;
  if (concat->type_string() != "ConcatV2" || count > kMostParts) return {input};
  const Numbers axis = IntegerInput(concat, count, controls).value_or(Numbers());
  if (axis != Numbers{3} && axis != Numbers{-1}) return {input};
  CollectControls(concat, controls);
  std::vector<const tf::Edge*> parts;
  for (int index = 0; index < count; ++index) parts.push_back(InputOf(concat, index));
  return parts;
}

Buffer Concatenated(const Inputs& inputs, int64_t pixels) {
  Buffer whole(pixels * CountChannels(inputs));
  float* to = whole.data();
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (const Channels& part : inputs)
      to = std::copy_n(part.data + pixel * part.stride, part.count, to);
  }
  return whole;
}

class ConvolutionLayer : public Layer {
 public:
  ConvolutionLayer(Site* site, const tf::Node* filter, const Geometry& geometry, Fusion* fusion)
      : geometry_(geometry),
        parts_(fusion->inputs.size()),
        depth_(ShapeOfConstant(filter).dim_size(2)),
        may_round_more_(!AttrOr(fusion->members[0], "_tfsmith_exact", false)),
        weights_(site, filter, {geometry.y.taps * geometry.x.taps * depth_}),
        formula_(site->order, false, fusion),
        depthwise_(DepthwiseStage::Following(site, fusion)) {
    fusion->op = depthwise_ ? kConvDepthwiseOp : kConvOp;
  }

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    Inputs inputs;
    Window window;
    TF_RETURN_IF_ERROR(geometry_.Measure(DimsOf(call.input(0)), &window));
    TF_RETURN_IF_ERROR(ReadInputs(call, &inputs));
    const PackedMatrix& matrix = weights_->matrix();
    const int64_t columns = matrix.columns(), groups = CountChannels(inputs) / depth_;
    const bool is_winograd =
        may_round_more_ && groups == 1 && SuitsWinograd(window, depth_, columns);
    const auto folds = groups > 1 && depth_ == 1 ? Formula::kBiasAndClamp
                       : !is_winograd && MayOverwriteResidual(inputs, matrix)
                           ? Formula::kResidualInPlace
                           : Formula::kResidual;
    const auto kernel = [&](const Output& output) {
      if (groups > 1) return InGroups(call.processor, window, inputs, groups, output);
      if (is_winograd &&
          ConvolveByWinograd(call.processor, window, inputs, weights_->ForWinograd(), output)) {
        return;
      }
      Convolve(call.processor, window, inputs, matrix, output);
    };
    const Dims dims = {window.batch, window.y.output, window.x.output, columns};
    if (!depthwise_) return formula_.Follow(call, dims, columns, folds, kernel, result);

    if (groups == 1 && !is_winograd && depthwise_->TakesStream(call) &&
        Stream::Suits(call.processor.workers, window.OutputLines(), window.x.output, columns)) {
      std::vector<Value> values;
      std::optional<Evaluation> rest;
      TF_RETURN_IF_ERROR(formula_.Bind(call, &dims, &values));
      if (const auto output = formula_.ForPieces(call.processor.form, values, columns, &rest)) {
        const Stream stream{[&](Range pixels, float* to) {
          Output piece = *output;
          piece.data = to;
          piece.first_row = pixels.begin;
          ConvolvePixels(window, inputs, matrix, piece, pixels);
        }};
        return depthwise_->Compute(call, dims, nullptr, &stream, result);
      }
    }
    tf::Tensor middle;
    TF_RETURN_IF_ERROR(formula_.Follow(call, dims, columns, folds, kernel, &middle));
    return depthwise_->Compute(call, DimsOf(middle), FloatsOf(middle), nullptr, result);
  }

 private:
  tf::Status ReadInputs(const Call& call, Inputs* inputs) const {
    const Dims first = DimsOf(call.input(0));
    for (int index = 0; index < parts_; ++index) {
      const Dims dims = DimsOf(call.input(index));
      if (dims.size() != 4 || !std::equal(first.begin(), first.end() - 1, dims.begin())) {
        return InvalidArgument("ConcatOp : Dimensions of inputs should match: ", Text(first),
                               " vs. ", Text(dims));
      }
      if (dims[3] > 0) inputs->push_back({FloatsOf(call.input(index)), dims[3], dims[3]});
    }
    const int64_t channels = CountChannels(*inputs), columns = weights_->matrix().columns();
    if (channels == 0 || channels % depth_ != 0) {
      return InvalidArgument("input depth must be evenly divisible by filter depth: ", channels,
                             " vs ", depth_);
    }
    if (columns % (channels / depth_) != 0) {
      return InvalidArgument("output depth must be evenly divisible by number of groups: ", columns,
                             " vs ", channels / depth_);
    }
    return tf::OkStatus();
  }

  void InGroups(const Processor& processor, const Window& window, const Inputs& inputs,
                int64_t groups, const Output& output) const {
    const Buffer whole = Concatenated(
        inputs, inputs.size() > 1 ? window.batch * window.y.input * window.x.input : 0);
    const Channels input{whole.data() ? whole.data() : inputs[0].data, groups * depth_,
                         groups * depth_};
    if (depth_ > 1)
      return ConvolveGroups(processor, window, input, weights_->InGroups(groups), output);
    const Buffer filter(window.Taps() * output.columns);
    weights_->Unpack(filter.data());
    ConvolveDepthwise(processor, window, input, filter.data(), output);
  }

  const Geometry geometry_;
  const int parts_;
  const int64_t depth_;
  const bool may_round_more_;
  const HeldWeights weights_;
  const Formula formula_;
  const std::optional<DepthwiseStage> depthwise_;
};

class TransposedLayer : public Layer {
 public:
  TransposedLayer(Site* site, const tf::Node* filter, const Geometry& geometry, Fusion* fusion)
      : geometry_(geometry),
        weights_(site, filter,
                 {ShapeOfConstant(filter).dim_size(3), true, TapsByPhase(geometry.y, geometry.x)}),
        formula_(site->order, false, fusion) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    const int64_t depth = weights_->packing().depth, columns = weights_->matrix().columns();
    const Dims given = DimsOf(call.input(1));
    TF_RETURN_IF_ERROR(CheckImages(given));
    const auto* sizes = static_cast<const int32_t*>(call.input(0).data());
    Dims dims(sizes, sizes + call.input(0).NumElements());
    if (dims.size() == 2) dims = {given[0], dims[0], dims[1], columns};
    Window window;
    TF_RETURN_IF_ERROR(geometry_.Measure(dims, &window));
    if (given != Dims{dims[0], window.y.output, window.x.output, depth} || dims[3] != columns) {
      return InvalidArgument("Conv2DBackpropInput: out_backprop of shape ", Text(given),
                             " does not go with this filter and input_sizes ", Text(dims));
    }
    const auto kernel = [&](const Output& output) {
      ConvolveTransposed(call.processor, window, {FloatsOf(call.input(1)), depth, depth},
                         weights_->matrix(), output);
    };
    return formula_.Follow(call, dims, columns, Formula::kBiasAndClamp, kernel, result);
  }

 private:
  const Geometry geometry_;
  const HeldWeights weights_;
  const Formula formula_;
};

std::optional<Geometry> GeometryOf(const tf::Node* node, const tf::Node* filter) {
  if (!filter) return std::nullopt;
  const tf::TensorShape shape = ShapeOfConstant(filter);
  return Geometry::Of(node, shape.dim_size(0), shape.dim_size(1));
}

}  // namespace

bool MatchConvolution(Site* site, tf::Node* node, Fusion* fusion) {
  if (node->type_string() != "Conv2D") return false;
  const tf::Node* filter = FilterOf(node, &fusion->controls);
  std::optional<Geometry> geometry = GeometryOf(node, filter);
  if (!geometry) return false;
  const tf::Edge* input = InputOf(node, 0);
  geometry->AbsorbPad(&input, &fusion->controls);
  fusion->inputs = PartsOf(input, &fusion->controls);
  fusion->layer.reset(new ConvolutionLayer(site, filter, *geometry, fusion));
  return true;
}

bool MatchTransposedConvolution(Site* site, tf::Node* node, Fusion* fusion) {
  if (node->type_string() != "Conv2DBackpropInput") return false;
  const tf::Node* filter = FilterOf(node, &fusion->controls);
  const std::optional<Geometry> geometry = GeometryOf(node, filter);
  const auto suits = [](const Axis& axis) {
    return axis.dilation == 1 && axis.taps >= axis.stride;
  };
  if (!geometry || !suits(geometry->y) || !suits(geometry->x)) return false;
  fusion->inputs = {InputOf(node, 0), InputOf(node, 2)};
  fusion->op = kTransposedOp;
  fusion->layer.reset(new TransposedLayer(site, filter, *geometry, fusion));
  return true;
}

}  // namespace tfsmith
