// Edits make TensorFlow's float32 products and convolutions call these, and so our own kernels.
// Eigen's take half a minute each to compile, and have only the instructions of the oldest CPU.
// They serve the nodes that are not fused, so they pack their weights on every call.
#ifndef TFSMITH_STOCK_PRODUCTS_H_
#define TFSMITH_STOCK_PRODUCTS_H_

#include <vector>

#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/util/matmul_bcast.h"

namespace tfsmith::stock {

// A row-major matrix, with its sizes as it is stored. Neither is 0.
struct Factor {
  const float* data;
  int64_t rows, columns;
  bool is_transposed;
};

// Of `count` pairs of matrices, which follow one another.
void Multiply(tensorflow::OpKernelContext* context, const Factor& x, const Factor& y, float* out,
              int64_t count = 1);

struct BatchMatMul {
  static void Launch(tensorflow::OpKernelContext* context, const tensorflow::Tensor& x,
                     const tensorflow::Tensor& y, bool adjoint_x, bool adjoint_y, bool transpose_x,
                     bool transpose_y, const tensorflow::MatMulBCast& batches,
                     tensorflow::Tensor* out);
};

struct Steps {
  int rows, columns;
};

// NHWC, with shapes that have been checked. Unless `paddings` gives it, the padding is what the
// size of `out` calls for, with the larger half after.
void Convolve(tensorflow::OpKernelContext* context, const tensorflow::Tensor& input,
              const tensorflow::Tensor& filter, Steps strides, Steps dilations,
              const std::vector<int64_t>& paddings, tensorflow::Tensor* out);

}  // namespace tfsmith::stock

#endif
