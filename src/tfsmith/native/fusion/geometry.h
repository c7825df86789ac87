// How an op's window moves over NHWC images.
#ifndef TFSMITH_FUSION_GEOMETRY_H_
#define TFSMITH_FUSION_GEOMETRY_H_

#include "layer.h"
#include "native/kernels/window.h"

namespace tfsmith {

struct Geometry {
  // Empty if the node's attributes are of a kind that is left to TensorFlow.
  static std::optional<Geometry> Of(const tf::Node* node, int64_t height, int64_t width);

  // If `*input` is an image padded with zeros, moves it to before that, and pads here instead.
  bool AbsorbPad(const tf::Edge** input, Nodes* controls);

  tf::Status Measure(const Dims& image, Window* window) const;

  Axis y, x;  // Only the taps, strides and dilations are set.
  bool is_same;
  Numbers paddings;  // Before and after each of N, H, W and C.
};

tf::Status CheckImages(const Dims& dims);

}  // namespace tfsmith

#endif
