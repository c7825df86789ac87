// A cell, and how an op's tensors reach it. What TensorFlow's lists would check is checked here.
#ifndef TFSMITH_RECURRENT_RECURRENCE_H_
#define TFSMITH_RECURRENT_RECURRENCE_H_

#include "native/fusion/layer.h"
#include "sweep.h"

namespace tfsmith {

// How a tensor of three axes holds a list of matrices.
struct Layout {
  int time_axis = 0;  // The members are along the other of the first two.
  bool is_reversed = false;
};

struct Recurrence {
  static constexpr int kNone = -1;
  // Inputs from this number on are the results of the op's earlier recurrences.
  static constexpr int kEarlier = 1 << 20;

  // A constant, a scalar input, or the length of an input that is a sequence.
  struct Count {
    int64_t constant = 0;
    int input = kNone, axis = kNone;
  };
  // Each `members` is what the list's element shape asks for, if anything.
  struct Sequence {
    int term, input;
    Layout layout;
    int64_t members;
  };
  // A first state, or something that is the same at every step.
  struct Matrix {
    int term, input;
    tf::Tensor constant = {};  // Without an input.
    bool may_spread = true;
  };
  // A final state, or else a stacked list.
  struct Result {
    int term;
    int first_state = kNone;  // The input that is the result if there is no step.
    Count size = {};
    Layout layout = {};
    int64_t members = kNone, wanted_size = kNone;
    bool is_overwritten = false;  // Every step writes to its first element.
  };

  Cell cell;
  std::vector<HeldWeights> weights;
  std::vector<Count> limits;  // The least is the number of steps.
  std::vector<Sequence> sequences;
  std::vector<Matrix> matrices;
  std::vector<Result> results;
};

// Its results are those of each recurrence in turn. See RunStack.
tf::core::RefCountPtr<Layer> NewRecurrentLayer(std::vector<Recurrence> recurrences, bool is_stack);

}  // namespace tfsmith

#endif
