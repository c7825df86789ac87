// 3x3 convolutions by Winograd's F(4x4, 3x3): a quarter of the multiplications, for four times the
// weights and a few times the rounding error.
#ifndef TFSMITH_KERNELS_WINOGRAD_H_
#define TFSMITH_KERNELS_WINOGRAD_H_

#include "output.h"
#include "packed_matrix.h"
#include "window.h"

namespace tfsmith {

bool SuitsWinograd(const Window& window, int64_t channels, int64_t columns);

// From the weights that Convolve takes.
PackedMatrix TransformForWinograd(const Form& form, const PackedMatrix& weights);

// False if it met NaN or infinity, which it would spread too far. The output is then of no use.
bool ConvolveByWinograd(const Processor& processor, const Window& window, const Inputs& inputs,
                        const PackedMatrix& transformed, const Output& output);

}  // namespace tfsmith

#endif
