// A parallel loop for work that lasts only tens of microseconds.
#ifndef TFSMITH_THREADS_WORKERS_H_
#define TFSMITH_THREADS_WORKERS_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>

#include "helpers.h"

namespace tfsmith {

// The caller works too, and tasks are claimed one by one. So a helper that wakes late costs
// nothing, where Eigen's own loop would put the caller to sleep until it had done its share.
class Workers {
 public:
  template <class Pool>
  Workers(int threads, Pool* pool)
      : threads_(std::min(threads, Helpers::kMostThreads)),
        pool_(pool),
        schedule_([pool](std::function<void()> work) { pool->Schedule(std::move(work)); }) {}

  int threads() const { return threads_; }

  // How many tasks to cut this many multiply-adds into: several for each thread, to even out
  // their speeds, but none so small that handing it over would take longer.
  int64_t TasksFor(int64_t work) const {
    constexpr int64_t kSmallestShare = 1 << 17, kAmpleTask = 1 << 19, kTasksPerThread = 6;
    if (threads_ == 1 || work < threads_ * kSmallestShare) {
      return std::clamp<int64_t>(work / kSmallestShare, 1, threads_);
    }
    return threads_ * std::clamp<int64_t>(work / kAmpleTask / threads_, 1, kTasksPerThread);
  }

  void Run(int64_t tasks, const std::function<void(int64_t)>& task) const {
    const int threads = std::min<int64_t>(threads_, tasks);
    const auto start = threads > 1 ? Clock::now() : Clock::time_point();
    if (threads <= 1 || Helpers::Get().crowding.IsCrowded(start)) {
      for (int64_t index = 0; index < tasks; ++index) task(index);
      return;
    }
    const auto loop = std::make_shared<Loop>(pool_, threads, tasks, &task);
    Helpers::Get().Offer(loop, threads - 1, schedule_);
    loop->Work(0);
    // A helper's last task should not take longer than all of ours did.
    const auto idle = Clock::now();
    const Clock::duration worked = idle - start;
    loop->Wait(std::clamp<Clock::duration>(worked, kShortestSpin, kLongestSpin));
    if (const auto end = Clock::now(); end - idle > worked + kShortestSpin) {
      Helpers::Get().crowding.NoteStall(end, end - idle);
    }
  }

 private:
  static constexpr std::chrono::microseconds kShortestSpin{100}, kLongestSpin{1000};

  int threads_;
  const void* pool_;
  Helpers::Schedule schedule_;
};

// The `index`th of `parts` nearly equal runs that make up 0..total.
struct Range {
  int64_t begin, end;

  static Range Part(int64_t total, int64_t parts, int64_t index) {
    return {total * index / parts, total * (index + 1) / parts};
  }
  Range After(int64_t start) const { return {start + begin, start + end}; }
  int64_t size() const { return end - begin; }
};

}  // namespace tfsmith

#endif
