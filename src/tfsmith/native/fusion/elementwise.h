// Running a program on an op's tensors: by itself, or as the epilogue of a kernel.
#ifndef TFSMITH_FUSION_ELEMENTWISE_H_
#define TFSMITH_FUSION_ELEMENTWISE_H_

#include "absl/functional/function_ref.h"
#include "formula.h"
#include "native/kernels/output.h"

namespace tfsmith {

// A program whose inputs, but for a first that a kernel may give, are a run of the op's.
class Formula {
 public:
  // Takes what follows the last member of `fusion`.
  Formula(const Order& order, bool takes_softmax, Fusion* fusion);
  explicit Formula(Program program) : program_(std::move(program)) {}

  const Program& program() const { return program_; }

  // Each value's dims, and the inputs' data. `given` are the dims of the kernel's result, if any.
  tf::Status Bind(const Call& call, const Dims* given, std::vector<Value>* values) const;
  // Computes what `values` lacks.
  tf::Status Evaluate(const Call& call, std::vector<Value> values, tf::Tensor* result) const;

  // What a kernel does in registers. Each includes those before it.
  enum Folds { kNothing, kBiasAndClamp, kResidual, kResidualInPlace };
  // Runs a kernel whose result has `dims` and is a matrix of `columns`, and then the program.
  tf::Status Follow(const Call& call, const Dims& dims, int64_t columns, Folds folds,
                    absl::FunctionRef<void(const Output&)> kernel, tf::Tensor* result) const;

  // For a kernel whose result is never whole in memory. `rest` keeps what the Output points to.
  // Empty if the program cannot run on a few rows at a time.
  std::optional<Output> ForPieces(const Form& form, const std::vector<Value>& values,
                                  int64_t columns, std::optional<Evaluation>* rest) const;

 private:
  // Moves the first steps to `output`. Returns the value that the kernel then gives.
  int Fold(const std::vector<Value>& values, Folds folds, Output* output, int* residual) const;
  bool IsReadAfter(int value, int reader) const;

  int first_input_ = 0, first_value_ = 0;  // Where the run starts, in the op and in the program.
  Program program_;
};

bool MatchElementwise(Site* site, tf::Node* root, Fusion* fusion);

}  // namespace tfsmith

#endif
