// Resizing images, with the positions that TensorFlow's ResizeBilinear and ResizeNearestNeighbor
// read.
#ifndef TFSMITH_KERNELS_RESIZE_H_
#define TFSMITH_KERNELS_RESIZE_H_

#include "output.h"
#include "window.h"

namespace tfsmith {

struct Resizing {
  bool is_bilinear, align_corners, half_pixel_centers;
};

// Of the window, only the sizes count. `output` has no bias, residual or clamp.
void Resize(const Processor& processor, const Window& window, const Channels& input, Resizing how,
            const Output& output);

}  // namespace tfsmith

#endif
