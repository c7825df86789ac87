// Convolutions and products by constant weights.
#ifndef TFSMITH_KERNELS_CONVOLUTION_H_
#define TFSMITH_KERNELS_CONVOLUTION_H_

#include "output.h"
#include "packed_matrix.h"
#include "window.h"

namespace tfsmith {

// The weights are (taps x channels in) by (channels out), from the row `first_row` on.
void Convolve(const Processor& processor, const Window& window, const Inputs& inputs,
              const PackedMatrix& weights, const Output& output, int64_t first_row = 0);

// Some of that, on this thread.
void ConvolvePixels(const Window& window, const Inputs& inputs, const PackedMatrix& weights,
                    const Output& output, Range pixels);

// Each matrix takes an equal share of the channels in and out.
void ConvolveGroups(const Processor& processor, const Window& window, const Channels& input,
                    const std::vector<PackedMatrix>& groups, const Output& output);

// The matrices of that, from one that has all their columns.
std::vector<PackedMatrix> SplitIntoGroups(const Form& form, const PackedMatrix& weights,
                                          int64_t groups);

// Whether Convolve reads each residual before it writes there, so that it may be the output.
bool MayOverwriteResidual(const Inputs& inputs, const PackedMatrix& weights);

}  // namespace tfsmith

#endif
