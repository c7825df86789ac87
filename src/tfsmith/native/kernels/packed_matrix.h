// Weights, rearranged into the order in which a form reads them.
#ifndef TFSMITH_KERNELS_PACKED_MATRIX_H_
#define TFSMITH_KERNELS_PACKED_MATRIX_H_

#include <vector>

#include "arena.h"
#include "processor.h"

namespace tfsmith {

struct Strides {
  int64_t row, column;
};

// A depth x columns matrix, cut into panels of nearly equal width. Each panel is contiguous and
// row-major. The last is filled with zeros up to a whole number of vectors.
class PackedMatrix {
 public:
  struct Panel {
    float* data;
    int64_t first_column;
    int columns, width;
  };

  PackedMatrix(const Form& form, int64_t depth, int64_t columns, bool is_scratch = false);

  // Both take some of the rows. `values` starts at the first of them.
  void Fill(Range rows, const float* values, Strides strides);
  void Extract(Range rows, float* values, Strides strides) const;

  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }
  int64_t panels() const { return panels_.size(); }
  const Panel& panel(int64_t index) const { return panels_[index]; }
  Range Columns(Range panels) const;

  // `product` lacks its weights and columns, and its pointers to columns are to the first of all.
  // Its segments take their weights from `first_row`, and from every `segment_rows` after that.
  void Multiply(const Product& product, Range panels, int64_t first_row = 0,
                int64_t segment_rows = 0) const;

 private:
  const Form* form_;
  int64_t depth_, columns_;
  Buffer data_;
  std::vector<Panel> panels_;
};

}  // namespace tfsmith

#endif
