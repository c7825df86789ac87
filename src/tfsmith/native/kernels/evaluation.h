// A program, bound to tensors. It runs on strips that stay in the first cache from step to step.
#ifndef TFSMITH_KERNELS_EVALUATION_H_
#define TFSMITH_KERNELS_EVALUATION_H_

#include <optional>
#include <vector>

#include "arena.h"
#include "processor.h"
#include "program.h"

namespace tfsmith {

using Dims = std::vector<int64_t>;

int64_t Elements(const Dims& dims);

void BytesToFloats(const uint8_t* from, int64_t count, float* to);

// NumPy's rule. False if the two do not fit.
bool Broadcast(const Dims& other, Dims* dims);

// One of a program's values. Those without data are computed, so an empty tensor needs some too.
struct Value {
  Dims dims;
  const float* data = nullptr;
  std::shared_ptr<const void> owner = {};  // Of `data`, if that was made for the program.
};

// Sets the dims of the steps' values from those of the inputs. Returns the first value whose step
// cannot take its operands, if there is one.
std::optional<int> InferDims(const Program& program, std::vector<Value>* values);

class Evaluation {
 public:
  // To compute `result` by itself. It is not empty, and each reduction on the way is of a last
  // axis.
  Evaluation(const Form& form, const Program& program, const std::vector<Value>& values,
             int result);

  // To compute the program's result in the place of the value `resident`, which has its dims and is
  // a matrix of `columns`. Empty if some tensor is broadcast along only a part of such a row.
  // A single column is also better done afterwards, as one long row.
  static std::optional<Evaluation> InPlace(const Form& form, const Program& program,
                                           const std::vector<Value>& values, int resident,
                                           int64_t columns);

  // `out` is the place of the rectangle's first element. A program with a step that takes a row
  // must be given all columns.
  void Run(Range rows, Range columns, float* out, int64_t out_stride) const;
  void RunAll(const Workers& workers, float* out) const;

  // The multiply-adds that would take as long as one element does.
  int64_t work() const { return work_; }

 private:
  static constexpr int kNoValue = -1;
  static constexpr int64_t kAnyColumns = -1;

  // A value that the result needs.
  struct Slot {
    int value;
    const Step* step;   // Null if it is in memory.
    const float* data;  // Null if it is computed or resident.
    int64_t width;      // Of a row. At 1, the row is spread over the columns.
    Dims strides = {};  // Of `data`, for each of row_dims_.
  };

  Evaluation(const Form& form, const Program& program, const std::vector<Value>& values, int result,
             int resident, int64_t columns);
  void Arrange(const std::vector<Value>& values, const Dims& dims, int64_t columns);
  void JoinShortRows();
  void RunStrip(int64_t row, int64_t column, const Rectangle& out, float* scratch,
                int64_t scratch_stride) const;

  const Form* form_;
  std::vector<Slot> slots_;  // The result is last.
  Dims row_dims_;            // Innermost first. Axes that all values treat alike are joined.
  int64_t columns_ = 1, widest_ = 1, work_ = 0;
  Buffer repeated_;
  int steps_ = 0;
  bool takes_rows_ = false, is_arranged_ = true;
  bool is_flat_ = false;  // Each tensor is whole or a scalar, so rows may run into one another.
};

}  // namespace tfsmith

#endif
