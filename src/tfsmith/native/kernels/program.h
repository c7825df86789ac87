// A formula of element-wise ops and reductions of the last axis, such as GELU or a layer norm.
#ifndef TFSMITH_KERNELS_PROGRAM_H_
#define TFSMITH_KERNELS_PROGRAM_H_

#include <vector>

#include "native/forms/form.h"

namespace tfsmith {

constexpr bool TakesOne(Function function) { return function < Function::kAdd; }
constexpr bool TakesRow(Function function) { return function >= Function::kSum; }
constexpr bool Reduces(Function function) {
  return function == Function::kSum || function == Function::kMean;
}

// Values are numbered: first the inputs, then the result of each step. The last is the program's.
struct Program {
  static constexpr int kMostValues = 64;

  int inputs = 0;
  std::vector<Step> steps;

  int values() const { return inputs + steps.size(); }
  int result() const { return values() - 1; }
  const Step& StepOf(int value) const { return steps[value - inputs]; }

  // Joins scalings, shifts and gates to the function beside them, and drops the steps so freed.
  void Shorten();
};

// Whether a step of one value is its bare function.
bool IsBare(const Step& step);

}  // namespace tfsmith

#endif
