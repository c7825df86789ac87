// Running cells along their sequences.
#ifndef TFSMITH_RECURRENT_SWEEP_H_
#define TFSMITH_RECURRENT_SWEEP_H_

#include <functional>

#include "cell.h"

namespace tfsmith {

// Where a term lies in a tensor, in elements. A stride of 0 broadcasts.
struct Track {
  int term;
  void* data;
  int64_t step_stride, member_stride;
  bool is_spread = false;     // One value stands for a whole row.
  bool is_mask = false;       // Its elements are bool.
  bool is_last_only = false;  // Of a result.
};

struct Sweep {
  const Cell* cell;
  int64_t steps, members;
  std::vector<Track> inputs, results;
};

// The sweeps are independent. They stop early once `is_cancelled`.
void RunSweeps(const Processor& processor, const std::vector<Sweep>& sweeps,
               const std::function<bool()>& is_cancelled);

// Here a sweep's step may read what the same step of an earlier sweep wrote.
void RunStack(const Processor& processor, const std::vector<Sweep>& sweeps,
              const std::function<bool()>& is_cancelled);

}  // namespace tfsmith

#endif
