// Windows that leave the channels apart: depthwise convolution and pooling. Their outputs have no
// residual, and those of pooling have no bias or clamp either.
#ifndef TFSMITH_KERNELS_SLIDING_H_
#define TFSMITH_KERNELS_SLIDING_H_

#include "output.h"
#include "window.h"

namespace tfsmith {

// `weights` is [tap][channel out]. Each input channel makes an equal run of the output's.
void ConvolveDepthwise(const Processor& processor, const Window& window, const Channels& input,
                       const float* weights, const Output& output);

// Images that are computed a few lines at a time, as they are needed, and so never leave the cache.
struct Stream {
  // Whether images of this size are worth the lines that two threads both compute.
  static bool Suits(const Workers& workers, int64_t lines, int64_t width, int64_t channels);

  std::function<void(Range pixels, float* to)> compute;
};

// The same, where the channels in and out are as many, and the window has no dilation.
void ConvolveDepthwise(const Processor& processor, const Window& window, const Stream& input,
                       const float* weights, const Output& output);

// `padding` is the value of the pixels outside the image.
void PoolMaximum(const Processor& processor, const Window& window, const Channels& input,
                 float padding, const Output& output);

// Of the pixels within the image.
void PoolAverage(const Processor& processor, const Window& window, const Channels& input,
                 const Output& output);

// From [outer][rows][columns] to [outer][columns], with a division.
void SumMiddle(const Processor& processor, const float* from, int64_t outer, int64_t rows,
               int64_t columns, float divisor, float* out);

}  // namespace tfsmith

#endif
