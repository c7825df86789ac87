// Pooling and resizing. Keras 3 enlarges an image with Tile.
#include "elementwise.h"
#include "geometry.h"
#include "matchers.h"
#include "native/kernels/resize.h"
#include "native/kernels/sliding.h"

namespace tfsmith {
namespace {

Channels ChannelsOf(const tf::Tensor& images) {
  return {FloatsOf(images), images.dim_size(3), images.dim_size(3)};
}

Dims OutputDims(const Window& window, int64_t channels) {
  return {window.batch, window.y.output, window.x.output, channels};
}

class PoolLayer : public Layer {
 public:
  // Without `padding` it averages.
  PoolLayer(Site* site, const Geometry& geometry, std::optional<float> padding, Fusion* fusion)
      : geometry_(geometry), padding_(padding), formula_(site->order, false, fusion) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    Window window;
    TF_RETURN_IF_ERROR(geometry_.Measure(DimsOf(call.input(0)), &window));
    const Channels input = ChannelsOf(call.input(0));
    const auto kernel = [&](const Output& output) {
      padding_ ? PoolMaximum(call.processor, window, input, *padding_, output)
               : PoolAverage(call.processor, window, input, output);
    };
    return formula_.Follow(call, OutputDims(window, input.count), input.count, Formula::kNothing,
                           kernel, result);
  }

 private:
  const Geometry geometry_;
  const std::optional<float> padding_;
  const Formula formula_;
};

class ResizeLayer : public Layer {
 public:
  ResizeLayer(Site* site, Resizing how, Fusion* fusion)
      : how_(how), formula_(site->order, false, fusion) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    const Dims dims = DimsOf(call.input(0));
    TF_RETURN_IF_ERROR(CheckImages(dims));
    const auto* size = static_cast<const int32_t*>(call.input(1).data());
    if (DimsOf(call.input(1)) != Dims{2} || size[0] <= 0 || size[1] <= 0) {
      return InvalidArgument("the size to resize to must be two positive numbers");
    }
    if (dims[1] == 0 || dims[2] == 0 || dims[3] == 0) {
      return InvalidArgument("input image must be of non-zero size: ", Text(dims));
    }
    const Window window{dims[0], {dims[1], size[0]}, {dims[2], size[1]}};
    const auto kernel = [&](const Output& output) {
      Resize(call.processor, window, ChannelsOf(call.input(0)), how_, output);
    };
    return formula_.Follow(call, OutputDims(window, dims[3]), dims[3], Formula::kNothing, kernel,
                           result);
  }

 private:
  const Resizing how_;
  const Formula formula_;
};

class TileLayer : public Layer {
 public:
  explicit TileLayer(Numbers multiples) : multiples_(std::move(multiples)) {}

  // It is a broadcast along a new axis before each of the input's.
  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    Dims dims = DimsOf(call.input(0));
    if (dims.size() != multiples_.size()) {
      return InvalidArgument("Expected multiples argument to be a vector of length ", dims.size());
    }
    std::vector<Value> values = {{{}, FloatsOf(call.input(0))}, {}};
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      values[0].dims.insert(values[0].dims.end(), {1, dims[axis]});
      values[1].dims.insert(values[1].dims.end(), {multiples_[axis], dims[axis]});
      if (__builtin_mul_overflow(dims[axis], multiples_[axis], &dims[axis])) dims[axis] = -1;
    }
    TF_RETURN_IF_ERROR(call.Allocate(dims, result));
    if (result->NumElements() == 0) return tf::OkStatus();
    Evaluation(call.processor.form, copy_, values, 1)
        .RunAll(call.processor.workers, FloatsOf(*result));
    return tf::OkStatus();
  }

 private:
  const Numbers multiples_;
  const Program copy_{1, {{Function::kIdentity, 0}}};
};

}  // namespace

bool MatchTile(Site*, tf::Node* node, Fusion* fusion) {
  if (node->type_string() != "Tile") return false;
  Numbers multiples = IntegerInput(node, 1, &fusion->controls).value_or(Numbers());
  if (multiples.empty() || *std::min_element(multiples.begin(), multiples.end()) < 1) return false;
  fusion->inputs = {InputOf(node, 0)};
  fusion->op = kResizeOp;
  fusion->layer.reset(new TileLayer(std::move(multiples)));
  return true;
}

bool MatchPool(Site* site, tf::Node* node, Fusion* fusion) {
  const std::string& op = node->type_string();
  if (op != "MaxPool" && op != "AvgPool") return false;
  const Numbers size = AttrOr(node, "ksize", Numbers());
  if (size.size() != 4 || size[0] != 1 || size[3] != 1) return false;
  std::optional<Geometry> geometry = Geometry::Of(node, size[1], size[2]);
  if (!geometry || geometry->paddings != Numbers(8)) return false;
  fusion->inputs = {InputOf(node, 0)};
  std::optional<float> padding;
  if (op == "MaxPool")
    padding = geometry->AbsorbPad(&fusion->inputs[0], &fusion->controls) ? 0 : -kInfinity;
  fusion->op = kPoolOp;
  fusion->layer.reset(new PoolLayer(site, *geometry, padding, fusion));
  return true;
}

bool MatchResize(Site* site, tf::Node* node, Fusion* fusion) {
  const std::string& op = node->type_string();
  if (op != "ResizeBilinear" && op != "ResizeNearestNeighbor") return false;
  const Resizing how{op == "ResizeBilinear", AttrOr(node, "align_corners", false),
                     AttrOr(node, "half_pixel_centers", false)};
  if (node->input_type(0) != tf::DT_FLOAT || (how.align_corners && how.half_pixel_centers))
    return false;
  fusion->inputs = {InputOf(node, 0), InputOf(node, 1)};
  fusion->op = kResizeOp;
  fusion->layer.reset(new ResizeLayer(site, how, fusion));
  return true;
}

}  // namespace tfsmith
