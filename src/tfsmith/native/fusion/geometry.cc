#include "geometry.h"

#include "tensorflow/core/framework/kernel_shape_util.h"

namespace tfsmith {
namespace {

// Whether an attribute has `per_axis` numbers for each of N, H, W and C, which are `neutral` for N
// and C, and moderate for H and W.
bool IsSpatial(const Numbers& values, size_t per_axis, int64_t neutral) {
  constexpr int64_t kLargest = 4096;
  for (size_t at = 0; at < values.size(); ++at) {
    const bool is_image_axis = at / per_axis == 1 || at / per_axis == 2;
    if (values[at] < neutral || values[at] > (is_image_axis ? kLargest : neutral)) return false;
  }
  return values.size() == 4 * per_axis;
}

}  // namespace

std::optional<Geometry> Geometry::Of(const tf::Node* node, int64_t height, int64_t width) {
  const Numbers strides = AttrOr(node, "strides", Numbers());
  const Numbers dilations = AttrOr(node, "dilations", Numbers(4, 1));
  const std::string padding = AttrOr<std::string>(node, "padding", "");
  Numbers paddings = AttrOr(node, "explicit_paddings", Numbers());
  if (padding != "EXPLICIT") {
    if (!paddings.empty()) return std::nullopt;
    paddings.resize(8);
  }
  if (AttrOr<std::string>(node, "data_format", "NHWC") != "NHWC" || !IsSpatial(strides, 1, 1) ||
      !IsSpatial(dilations, 1, 1) || !IsSpatial(paddings, 2, 0) ||
      !IsSpatial({1, height, width, 1}, 1, 1)) {
    return std::nullopt;
  }
  return Geometry{{0, 0, height, strides[1], dilations[1]},
                  {0, 0, width, strides[2], dilations[2]},
                  padding == "SAME",
                  paddings};
}

bool Geometry::AbsorbPad(const tf::Edge** input, Nodes* controls) {
  const tf::Node* pad = (*input)->src();
  if (is_same || pad->type_string() != "Pad") return false;
  const Numbers amounts = IntegerInput(pad, 1, controls).value_or(Numbers());
  if (!IsSpatial(amounts, 2, 0)) return false;
  for (int at = 0; at < 8; ++at) paddings[at] += amounts[at];
  CollectControls(pad, controls);
  *input = InputOf(pad, 0);
  return true;
}

tf::Status Geometry::Measure(const Dims& image, Window* window) const {
  TF_RETURN_IF_ERROR(CheckImages(image));
  *window = {image[0], y, x};
  for (const int index : {1, 2}) {
    Axis& axis = index == 1 ? window->y : window->x;
    axis.input = image[index];
    axis.padding = paddings[2 * index];
    int64_t after = paddings[2 * index + 1];
    TF_RETURN_IF_ERROR(tf::GetWindowedOutputSizeVerbose(
        axis.input, axis.taps, axis.dilation, axis.stride, is_same ? tf::SAME : tf::EXPLICIT,
        &axis.output, &axis.padding, &after));
  }
  return tf::OkStatus();
}

tf::Status CheckImages(const Dims& dims) {
  if (dims.size() == 4) return tf::OkStatus();
  return InvalidArgument("input must be 4-dimensional: ", Text(dims));
}

}  // namespace tfsmith
