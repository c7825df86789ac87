#include "products.h"

#include "native/fusion/layer.h"
#include "native/kernels/attention.h"
#include "native/kernels/convolution.h"
#include "native/threads/cores.h"
#include "tensorflow/core/platform/threadpool.h"

namespace tfsmith::stock {
namespace {

Workers WorkersOf(tf::OpKernelContext* context) {
  const auto* pool = context->device()->tensorflow_cpu_worker_threads();
  return {UsableThreads(pool->num_threads), pool->workers->AsEigenThreadPool()};
}

Matrices MatricesOf(const Factor& factor) {
  float* data = const_cast<float*>(factor.data);
  const Dims next = {factor.rows * factor.columns};
  if (factor.is_transposed) return {data, factor.columns, factor.rows, {1, factor.columns}, next};
  return {data, factor.rows, factor.columns, {factor.columns, 1}, next};
}

}  // namespace

void Multiply(tf::OpKernelContext* context, const Factor& x, const Factor& y, float* out,
              int64_t count) {
  const Form* form;
  OP_REQUIRES_OK(context, ChooseForm(&form));
  const Matrices left = MatricesOf(x), right = MatricesOf(y);
  Attend({*form, WorkersOf(context)}, {count}, left, right, nullptr, nullptr,
         MatricesOf({out, left.rows, right.columns, false}));
}

void BatchMatMul::Launch(tf::OpKernelContext* context, const tf::Tensor& x, const tf::Tensor& y,
                         bool adjoint_x, bool adjoint_y, bool transpose_x, bool transpose_y,
                         const tf::MatMulBCast& batches, tf::Tensor* out) {
  const auto at = [](const tf::Tensor& tensor, int64_t index) {
    return FloatsOf(tensor) + index * tensor.dim_size(1) * tensor.dim_size(2);
  };
  const auto multiply = [&](int64_t left, int64_t right, int64_t result, int64_t count) {
    Multiply(context, {at(x, left), x.dim_size(1), x.dim_size(2), adjoint_x || transpose_x},
             {at(y, right), y.dim_size(1), y.dim_size(2), adjoint_y || transpose_y},
             at(*out, result), count);
  };
  if (!batches.IsBroadcastingRequired()) return multiply(0, 0, 0, batches.output_batch_size());
  for (int64_t index = 0; index < batches.output_batch_size(); ++index) {
    multiply(batches.x_batch_indices()[index], batches.y_batch_indices()[index], index, 1);
  }
}

void Convolve(tf::OpKernelContext* context, const tf::Tensor& input, const tf::Tensor& filter,
              Steps strides, Steps dilations, const std::vector<int64_t>& paddings,
              tf::Tensor* out) {
  const Form* form;
  OP_REQUIRES_OK(context, ChooseForm(&form));
  const auto axis = [&](int at, int64_t stride, int64_t dilation) {
    Axis made{input.dim_size(at), out->dim_size(at), filter.dim_size(at - 1), stride, dilation};
    const int64_t beyond = made.Source(made.output - 1, made.taps - 1) + 1 - made.input;
    made.padding = paddings.empty() ? std::max<int64_t>(beyond, 0) / 2 : paddings[2 * at];
    return made;
  };
  const Window window{input.dim_size(0), axis(1, strides.rows, dilations.rows),
                      axis(2, strides.columns, dilations.columns)};
  const int64_t channels = input.dim_size(3), groups = channels / filter.dim_size(2);
  PackedMatrix weights(*form, window.Taps() * filter.dim_size(2), filter.dim_size(3));
  weights.Fill({0, weights.depth()}, FloatsOf(filter), {weights.columns(), 1});

  const Processor processor{*form, WorkersOf(context)};
  const Channels all{FloatsOf(input), channels, channels};
  const Output output{FloatsOf(*out), weights.columns()};
  if (groups == 1) return tfsmith::Convolve(processor, window, {all}, weights, output);
  ConvolveGroups(processor, window, all, SplitIntoGroups(*form, weights, groups), output);
}

}  // namespace tfsmith::stock
