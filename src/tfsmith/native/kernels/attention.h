// Products of batches of matrices that change from call to call, and attention, which is two.
#ifndef TFSMITH_KERNELS_ATTENTION_H_
#define TFSMITH_KERNELS_ATTENTION_H_

#include "evaluation.h"
#include "packed_matrix.h"

namespace tfsmith {

// A batch of matrices, with its axes in any order.
struct Matrices {
  float* data;
  int64_t rows, columns;
  Strides strides;
  Dims batch_strides;  // 0 along an axis that is broadcast.
};

// out = scores(left x right) x values. `scores` and `values` may each be null. The rows of `out`
// are contiguous, and no size is 0. A few rows of the scores are in memory at a time.
void Attend(const Processor& processor, const Dims& batch, const Matrices& left,
            const Matrices& right, const Evaluation* scores, const Matrices* values,
            const Matrices& out);

}  // namespace tfsmith

#endif
