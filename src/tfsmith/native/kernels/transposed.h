// Transposed convolution. The output pixels of one phase, which lie a stride apart, are an ordinary
// convolution by some of the taps. So no zero is ever multiplied.
#ifndef TFSMITH_KERNELS_TRANSPOSED_H_
#define TFSMITH_KERNELS_TRANSPOSED_H_

#include "output.h"
#include "packed_matrix.h"
#include "window.h"

namespace tfsmith {

// The filter's taps, counted along its rows, in the order that the weights must have them.
// Only the axes' taps and strides count.
std::vector<int64_t> TapsByPhase(const Axis& y, const Axis& x);

// `window` is that of the forward convolution, whose input is this one's output. It has no
// dilation, and no stride longer than the filter. `output` has no residual.
void ConvolveTransposed(const Processor& processor, const Window& window, const Channels& input,
                        const PackedMatrix& weights, const Output& output);

}  // namespace tfsmith

#endif
