#include "depthwise.h"

#include "matchers.h"

namespace tfsmith {
namespace {

std::optional<Geometry> DepthwiseGeometry(const tf::Node* node) {
  if (node->type_string() != "DepthwiseConv2dNative") return std::nullopt;
  Nodes unused;
  const tf::Node* filter = ConstantInput(node, 1, &unused);
  const tf::TensorShape shape = filter ? ShapeOfConstant(filter) : tf::TensorShape();
  if (shape.dims() != 4 || shape.num_elements() == 0) return std::nullopt;
  const std::optional<Geometry> geometry = Geometry::Of(node, shape.dim_size(0), shape.dim_size(1));
  // TensorFlow's kernel refuses unequal strides, and dilations.
  const bool is_plain = geometry && geometry->y.stride == geometry->x.stride &&
                        geometry->y.dilation * geometry->x.dilation == 1;
  return is_plain ? geometry : std::nullopt;
}

int AddInput(const tf::Edge* edge, Fusion* fusion) {
  fusion->inputs.push_back(edge);
  return fusion->inputs.size() - 1;
}

class DepthwiseLayer : public Layer {
 public:
  explicit DepthwiseLayer(DepthwiseStage depthwise) : depthwise_(std::move(depthwise)) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    return depthwise_.Compute(call, DimsOf(call.input(0)), FloatsOf(call.input(0)), nullptr,
                              result);
  }

 private:
  const DepthwiseStage depthwise_;
};

}  // namespace

DepthwiseStage::DepthwiseStage(Site* site, const tf::Node* node, const Geometry& geometry,
                               Fusion* fusion)
    : geometry_(geometry),
      filter_(AddInput(InputOf(node, 1), fusion)),
      formula_(site->order, false, fusion) {}

std::optional<DepthwiseStage> DepthwiseStage::Following(Site* site, Fusion* fusion) {
  const tf::Edge* edge = OnlyReader(fusion->members.back());
  const std::optional<Geometry> geometry = edge ? DepthwiseGeometry(edge->dst()) : std::nullopt;
  if (!geometry) return std::nullopt;
  fusion->members.push_back(edge->dst());
  return DepthwiseStage(site, edge->dst(), *geometry, fusion);
}

tf::Status DepthwiseStage::Compute(const Call& call, const Dims& images, const float* data,
                                   const Stream* stream, tf::Tensor* result) const {
  const tf::Tensor& filter = call.input(filter_);
  Window window;
  TF_RETURN_IF_ERROR(geometry_.Measure(images, &window));
  const int64_t channels = images[3], columns = filter.dim_size(2) * filter.dim_size(3);
  if (channels != filter.dim_size(2)) {
    return InvalidArgument("input and filter must have the same depth: ", channels, " vs ",
                           filter.dim_size(2));
  }
  const auto kernel = [&](const Output& output) {
    if (stream) return ConvolveDepthwise(call.processor, window, *stream, FloatsOf(filter), output);
    ConvolveDepthwise(call.processor, window, {data, channels, channels}, FloatsOf(filter), output);
  };
  return formula_.Follow(call, {window.batch, window.y.output, window.x.output, columns}, columns,
                         Formula::kBiasAndClamp, kernel, result);
}

bool MatchDepthwise(Site* site, tf::Node* node, Fusion* fusion) {
  std::optional<Geometry> geometry = DepthwiseGeometry(node);
  if (!geometry) return false;
  fusion->inputs = {InputOf(node, 0)};
  geometry->AbsorbPad(&fusion->inputs[0], &fusion->controls);
  fusion->op = kDepthwiseOp;
  fusion->layer.reset(new DepthwiseLayer(DepthwiseStage(site, node, *geometry, fusion)));
  return true;
}

}  // namespace tfsmith
