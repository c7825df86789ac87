// Where a kernel's sums go, and what happens to them on the way.
#ifndef TFSMITH_KERNELS_OUTPUT_H_
#define TFSMITH_KERNELS_OUTPUT_H_

#include "evaluation.h"

namespace tfsmith {

// A row-major matrix that receives rest(clamp(sum + bias + residual)).
struct Output {
  float* data;
  int64_t columns;
  // These three are done in registers.
  const float* bias = nullptr;      // One row.
  const float* residual = nullptr;  // Laid out like `data`.
  Clamp clamp = {};
  const Evaluation* rest = nullptr;
  int64_t first_row = 0;  // The one that `data` starts with. Only ConvolvePixels heeds it.

  // For a rectangle that has just been stored, and so is still in a cache.
  void Finish(Range rows, Range part) const {
    if (rest)
      rest->Run(rows, part, data + (rows.begin - first_row) * columns + part.begin, columns);
  }
  void Finish(Range rows) const { Finish(rows, {0, columns}); }

  // For the whole of it.
  int64_t Work(int64_t rows) const {
    return rows * columns * (kWorkOfMove + (rest ? rest->work() : 0));
  }
};

}  // namespace tfsmith

#endif
