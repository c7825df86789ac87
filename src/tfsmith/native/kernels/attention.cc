#include "attention.h"

#include <utility>

namespace tfsmith {
namespace {

float* MatrixAt(const Matrices& matrices, const Dims& batch, int64_t index) {
  float* data = matrices.data;
  for (size_t axis = batch.size(); axis-- > 0; index /= batch[axis]) {
    data += index % batch[axis] * matrices.batch_strides[axis];
  }
  return data;
}

// The right of a product. It is packed again only when the batch moves on to another matrix.
class Right {
 public:
  Right(const Form& form, const Matrices& matrices)
      : strides_(matrices.strides), packed_(form, matrices.rows, matrices.columns, true) {}

  void Multiply(const float* right, int64_t rows, const float* left, int64_t left_stride,
                float* out, int64_t out_stride) {
    if (std::exchange(source_, right) != right) packed_.Fill({0, packed_.depth()}, right, strides_);
    Product product;
    product.rows = rows;
    product.left = left;
    product.left_stride = left_stride;
    product.depth = packed_.depth();
    product.out = out;
    product.out_stride = out_stride;
    packed_.Multiply(product, {0, packed_.panels()});
  }

 private:
  const Strides strides_;
  PackedMatrix packed_;
  const float* source_ = nullptr;
};

void GatherRows(const float* from, const Matrices& matrices, int64_t rows, float* to) {
  for (int64_t k = 0; k < matrices.columns; ++k) {
    for (int64_t row = 0; row < rows; ++row) {
      to[row * matrices.columns + k] =
          from[row * matrices.strides.row + k * matrices.strides.column];
    }
  }
}

}  // namespace

void Attend(const Processor& processor, const Dims& batch, const Matrices& left,
            const Matrices& right, const Evaluation* scores, const Matrices* values,
            const Matrices& out) {
  constexpr int64_t kBlockRows = 48;
  const int64_t count = Elements(batch), blocks = DivideUp(left.rows, kBlockRows);
  const int64_t height = DivideUp(left.rows, blocks), keys = right.columns;
  const int64_t each =
      left.columns + (scores ? scores->work() : 0) + (values ? values->columns : 0);
  const int64_t work = count * (left.rows + 4 * kWorkOfMove) * keys * each;
  // Each task packs for itself, so a matrix is shared only where there are too few to go round.
  const int64_t threads = processor.workers.threads();
  const int64_t parts = count % threads == 0 || count > 4 * threads ? 1 : std::min(threads, blocks);

  processor.Share(count * parts, work, [&](Range share) {
    Right first(processor.form, right);
    std::optional<Right> second;
    if (values) second.emplace(processor.form, *values);
    const bool gathers = left.strides.column != 1 && left.columns > 1;
    const Buffer gathered = Buffer::Scratch(gathers ? height * left.columns : 0);
    const Buffer kept = Buffer::Scratch(values ? height * keys : 0);

    for (int64_t task = share.begin; task < share.end; ++task) {
      const int64_t index = task / parts;
      const Range part = Range::Part(blocks, parts, task % parts);
      for (int64_t block = part.begin; block < part.end; ++block) {
        const Range rows = Range::Part(left.rows, blocks, block);
        const float* from = MatrixAt(left, batch, index) + rows.begin * left.strides.row;
        if (gathers) GatherRows(from, left, rows.size(), gathered.data());
        float* result = MatrixAt(out, batch, index) + rows.begin * out.strides.row;
        float* middle = values ? kept.data() : result;
        const int64_t stride = values ? keys : out.strides.row;
        first.Multiply(MatrixAt(right, batch, index), rows.size(), gathers ? gathered.data() : from,
                       gathers ? left.columns : left.strides.row, middle, stride);
        if (scores) scores->Run(rows.After(index * left.rows), {0, keys}, middle, stride);
        if (!values) continue;
        second->Multiply(MatrixAt(*values, batch, index), rows.size(), middle, stride, result,
                         out.strides.row);
      }
    }
  });
}

}  // namespace tfsmith
