// What a kernel computes with.
#ifndef TFSMITH_KERNELS_PROCESSOR_H_
#define TFSMITH_KERNELS_PROCESSOR_H_

#include "native/forms/form.h"
#include "native/threads/workers.h"

namespace tfsmith {

struct Processor {
  const Form& form;
  Workers workers;

  // Calls `action(Range)` on parts of 0..total, which together take `work` multiply-adds.
  template <class Action>
  void Share(int64_t total, int64_t work, const Action& action) const {
    const int64_t tasks = std::min(total, workers.TasksFor(work));
    workers.Run(tasks, [&](int64_t index) { action(Range::Part(total, tasks, index)); });
  }
};

// Reading or writing a float takes about as long as this many multiply-adds in a product.
constexpr int64_t kWorkOfMove = 4;

}  // namespace tfsmith

#endif
