// A parallel loop for work that lasts only tens of microseconds.
#ifndef TFSMITH_KERNELS_WORKERS_H_
#define TFSMITH_KERNELS_WORKERS_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>

namespace tfsmith {

// The caller works too, and tasks are claimed one by one. So a helper that wakes late costs
// nothing, where TensorFlow's Shard would put the caller to sleep until it had done its share.
class Workers {
 public:
  using Schedule = std::function<void(std::function<void()>)>;

  Workers() = default;
  Workers(int threads, Schedule schedule) : threads_(threads), schedule_(std::move(schedule)) {}

  // How many tasks to cut this many multiply-adds into: several for each thread, to even out
  // their speeds, but none so small that waking a thread would take longer.
  int64_t TasksFor(int64_t work) const {
    constexpr int64_t kSmallestTask = 1 << 17, kTasksPerThread = 6;
    if (threads_ == 1) return 1;
    return std::clamp<int64_t>(work / kSmallestTask, 1, kTasksPerThread * threads_);
  }

  void Run(int64_t tasks, const std::function<void(int64_t)>& task) const {
    // A helper may start after we return. It then finds no task, and touches only this.
    struct Progress {
      std::atomic<int64_t> claimed{0}, finished{0};
    };
    const auto progress = std::make_shared<Progress>();
    const auto work = [progress, tasks, run = &task] {
      for (int64_t index; (index = progress->claimed++) < tasks; ++progress->finished) {
        (*run)(index);
      }
    };
    for (int helper = 1; helper < std::min<int64_t>(threads_, tasks); ++helper) schedule_(work);
    work();
    while (progress->finished < tasks) std::this_thread::yield();
  }

 private:
  int threads_ = 1;
  Schedule schedule_;
};

// The `index`th of `parts` nearly equal runs that make up 0..total.
struct Range {
  int64_t begin, end;

  static Range Part(int64_t total, int64_t parts, int64_t index) {
    return {total * index / parts, total * (index + 1) / parts};
  }
  int64_t size() const { return end - begin; }
};

}  // namespace tfsmith

#endif
