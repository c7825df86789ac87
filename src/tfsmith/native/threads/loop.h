// The tasks of one parallel loop.
#ifndef TFSMITH_THREADS_LOOP_H_
#define TFSMITH_THREADS_LOOP_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tfsmith {

using Clock = std::chrono::steady_clock;

// Waits without sleeping, and says whether `is_done` came true in time. After a few microseconds it
// offers its core to anything else that wants one.
template <class Condition>
bool SpinUntil(const Condition& is_done, Clock::duration longest) {
  constexpr std::chrono::microseconds kWithoutYielding{10};
  for (const auto start = Clock::now(); !is_done();) {
    const auto waited = Clock::now() - start;
    if (waited > longest) return false;
    if (waited > kWithoutYielding) std::this_thread::yield();
  }
  return true;
}

// Each thread has a run of the tasks, the same from one loop to the next, so that it finds the last
// layer's results in its own cache. Having done those, it takes what is left of the others'.
// A helper may get a loop after its owner has returned. It then finds no task to claim.
class Loop {
 public:
  Loop(const void* pool, int threads, int64_t tasks, const std::function<void(int64_t)>* task)
      : pool(pool), task_(task), runs_(threads), unfinished_(tasks) {
    for (int thread = 0; thread < threads; ++thread) {
      runs_[thread].next.store(tasks * thread / threads, std::memory_order_relaxed);
      runs_[thread].end = tasks * (thread + 1) / threads;
    }
  }

  // The owner is thread 0. A helper that the loop did not ask for does nothing.
  void Work(size_t thread) {
    int64_t done = 0;
    for (size_t turn = 0; turn < runs_.size() && thread < runs_.size(); ++turn) {
      Run& run = runs_[(thread + turn) % runs_.size()];
      for (int64_t index; run.next < run.end && (index = run.next++) < run.end; ++done)
        (*task_)(index);
    }
    if (done == 0 || (unfinished_ -= done) > 0 || !is_owner_asleep_) return;
    const std::lock_guard lock(mutex_);
    finished_.notify_one();
  }

  void Wait(Clock::duration longest_spin) {
    const auto is_done = [this] { return unfinished_ == 0; };
    if (SpinUntil(is_done, longest_spin)) return;
    std::unique_lock lock(mutex_);
    is_owner_asleep_ = true;
    finished_.wait(lock, is_done);
  }

  // Only this pool's threads may help: some kernels keep a buffer for each of them.
  const void* const pool;

 private:
  struct alignas(64) Run {
    std::atomic<int64_t> next;
    int64_t end;
  };

  const std::function<void(int64_t)>* const task_;
  std::vector<Run> runs_;
  std::atomic<int64_t> unfinished_;
  std::atomic<bool> is_owner_asleep_{false};
  std::mutex mutex_;
  std::condition_variable finished_;
};

}  // namespace tfsmith

#endif
