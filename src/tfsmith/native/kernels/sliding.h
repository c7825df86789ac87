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
