// The geometry of a window that slides over NHWC images.
#ifndef TFSMITH_KERNELS_WINDOW_H_
#define TFSMITH_KERNELS_WINDOW_H_

#include <cstdint>
#include <vector>

namespace tfsmith {

struct Axis {
  int64_t input = 1, output = 1;
  int64_t taps = 1, stride = 1, dilation = 1;
  int64_t padding = 0;  // Before the first element.

  int64_t Source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padding;
  }
  bool Holds(int64_t source) const { return source >= 0 && source < input; }
  bool IsPointwise() const { return taps == 1 && stride == 1 && padding == 0 && input == output; }
};

// With the default axes, the images are the rows of a matrix.
struct Window {
  int64_t batch;
  Axis y = {}, x = {};

  int64_t OutputLines() const { return batch * y.output; }
  int64_t OutputPixels() const { return OutputLines() * x.output; }
  int64_t Taps() const { return y.taps * x.taps; }
  bool IsPointwise() const { return y.IsPointwise() && x.IsPointwise(); }
};

// Some channels of every input pixel: a tensor, or one group of its channels.
struct Channels {
  const float* data;
  int64_t count, stride;

  // Null in the padding.
  const float* Line(const Window& window, int64_t image, int64_t row) const {
    if (!window.y.Holds(row)) return nullptr;
    return data + (image * window.y.input + row) * window.x.input * stride;
  }
};

// A convolution reads the parts of a concatenation where they are.
using Inputs = std::vector<Channels>;

inline int64_t CountChannels(const Inputs& inputs) {
  int64_t count = 0;
  for (const Channels& input : inputs) count += input.count;
  return count;
}

}  // namespace tfsmith

#endif
