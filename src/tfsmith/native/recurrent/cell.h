// One step of a recurrent layer, as a program. It knows ops and not patterns, so an LSTM, a GRU or
// a cell of the user's own is the same to it.
#ifndef TFSMITH_RECURRENT_CELL_H_
#define TFSMITH_RECURRENT_CELL_H_

#include <vector>

#include "native/kernels/packed_matrix.h"
#include "native/kernels/program.h"

namespace tfsmith {

// A matrix with a row for each member of the batch. A width of 1 is broadcast.
struct Term {
  static constexpr int kNone = Step::kNone;
  enum Kind {
    kGiven,    // Read from a tensor at each step.
    kState,    // Read from a tensor at the first step. After that it is the last step's `next`.
    kRow,      // `row`, for every member.
    kSlice,    // The columns of `a` from `first` on.
    kProduct,  // `a` x `matrix`, plus `b` if there is one.
    kStep,     // `step`, of `a` and perhaps `b`.
    kSelect,   // `a` where `mask` is not zero, and `b` elsewhere.
  };

  Kind kind;
  int64_t width;
  int a = kNone, b = kNone, mask = kNone, next = kNone;
  Step step = {};
  int64_t first = 0;
  const PackedMatrix* matrix = nullptr;
  std::vector<float> row = {};
  bool is_hoisted = false;  // It depends on no state, so many steps are computed at once.
};

struct Cell {
  std::vector<Term> terms;  // Each after those that it reads, bar rows and `next`.
  std::vector<int> results;

  int Add(Term term) {
    terms.push_back(std::move(term));
    return terms.size() - 1;
  }

  // Joins sums to products and gates to functions, and sets what follows.
  void Plan();

  // The terms to compute: for a block of steps, at each step, and at a step that `mask` leaves out
  // for all members, as it does padding.
  std::vector<int> hoisted, stepped, masked;
  int mask = Term::kNone;
  std::vector<int> states;  // Each has a `next` of its own, so the two can change places.
  int64_t work = 0;         // The multiply-adds that take as long as one member's step.
};

}  // namespace tfsmith

#endif
