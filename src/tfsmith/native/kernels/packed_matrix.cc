#include "packed_matrix.h"

#include <cstring>

namespace tfsmith {
namespace {

using Four = float __attribute__((vector_size(4 * sizeof(float))));

void TransposeFours(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  const auto row = [&](int index) {
    Four four;
    std::memcpy(&four, from + index * from_stride, sizeof four);
    return four;
  };
  const Four a = row(0), b = row(1), c = row(2), d = row(3);
  for (int index = 0; index < 4; ++index) {
    const Four column = {a[index], b[index], c[index], d[index]};
    std::memcpy(to + index * to_stride, &column, sizeof column);
  }
}

void FillPanel(const PackedMatrix::Panel& panel, Range rows, const float* from, Strides strides) {
  float* to = panel.data + rows.begin * panel.width;
  int copied = 0;
  if (strides.column == 1) {
    copied = panel.columns;
    for (int64_t k = 0; k < rows.size(); ++k) {
      std::memcpy(to + k * panel.width, from + k * strides.row, copied * sizeof(float));
    }
  } else if (strides.row == 1 && rows.size() % 4 == 0) {
    for (; copied + 4 <= panel.columns; copied += 4) {
      for (int64_t k = 0; k < rows.size(); k += 4) {
        TransposeFours(from + copied * strides.column + k, strides.column,
                       to + k * panel.width + copied, panel.width);
      }
    }
  }
  for (int column = copied; column < panel.width; ++column) {
    for (int64_t k = 0; k < rows.size(); ++k) {
      to[k * panel.width + column] =
          column < panel.columns ? from[k * strides.row + column * strides.column] : 0;
    }
  }
}

}  // namespace

PackedMatrix::PackedMatrix(const Form& form, int64_t depth, int64_t columns, bool is_scratch)
    : form_(&form), depth_(depth), columns_(columns) {
  const int64_t vectors = DivideUp(columns, form.lanes), floats = depth * vectors * form.lanes;
  data_ = is_scratch ? Buffer::Scratch(floats) : Buffer(floats);
  const int64_t panels = DivideUp(vectors, form.panel_vectors);
  for (int64_t index = 0; index < panels; ++index) {
    const Range part = Range::Part(vectors, panels, index);
    const int64_t first = part.begin * form.lanes, width = part.size() * form.lanes;
    panels_.push_back({data_.data() + first * depth, first,
                       static_cast<int>(std::min(width, columns - first)),
                       static_cast<int>(width)});
  }
}

void PackedMatrix::Fill(Range rows, const float* values, Strides strides) {
  // A band of rows at a time, so that both the reads and the writes stay near each other.
  constexpr int64_t kBand = 32;
  for (int64_t begin = rows.begin; begin < rows.end; begin += kBand) {
    const float* band = values + (begin - rows.begin) * strides.row;
    for (const Panel& panel : panels_) {
      FillPanel(panel, {begin, std::min(begin + kBand, rows.end)},
                band + panel.first_column * strides.column, strides);
    }
  }
}

void PackedMatrix::Extract(Range rows, float* values, Strides strides) const {
  for (const Panel& panel : panels_) {
    for (int64_t k = 0; k < rows.size(); ++k) {
      const float* from = panel.data + (rows.begin + k) * panel.width;
      float* to = values + k * strides.row + panel.first_column * strides.column;
      for (int column = 0; column < panel.columns; ++column)
        to[column * strides.column] = from[column];
    }
  }
}

Range PackedMatrix::Columns(Range panels) const {
  const Panel& last = panels_[panels.end - 1];
  return {panels_[panels.begin].first_column, last.first_column + last.columns};
}

void PackedMatrix::Multiply(const Product& product, Range panels, int64_t first_row,
                            int64_t segment_rows) const {
  Product part = product;
  for (int64_t index = panels.begin; index < panels.end; ++index) {
    const Panel &panel = panels_[index],
                &next = panels_[index + 1 < this->panels() ? index + 1 : 0];
    part.columns = panel.columns;
    part.weights = panel.data + first_row * panel.width;
    part.segment_stride = segment_rows * panel.width;
    part.next_weights = next.data + first_row * next.width;
    part.out = product.out + panel.first_column;
    if (product.start) part.start = product.start + panel.first_column;
    if (product.residual) part.residual = product.residual + panel.first_column;
    form_->multiply(part);
  }
}

}  // namespace tfsmith
