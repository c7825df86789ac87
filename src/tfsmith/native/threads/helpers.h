// Pool threads that stay awake from one layer to the next.
#ifndef TFSMITH_THREADS_HELPERS_H_
#define TFSMITH_THREADS_HELPERS_H_

#include <algorithm>
#include <memory>

#include "loop.h"
#include "per_process.h"

namespace tfsmith {

// Beside a busy process, a helper loses its core in the middle of a task, and the loop's owner
// stands idle. If that takes over a quarter of the time, one thread does better for a while. The
// while doubles if the trouble returns at once, so a single hiccup costs little.
class Crowding {
 public:
  static constexpr std::chrono::milliseconds kTolerated{10}, kRest{60}, kLongestRest{2000};

  bool IsCrowded(Clock::time_point now) const { return now < rest_until_.load(); }

  void NoteStall(Clock::time_point now, Clock::duration stall) {
    const Clock::time_point forgiven = std::max(forgiven_at_.load(), now - stall) + 4 * stall;
    const bool is_too_much = forgiven - now > 4 * kTolerated;
    forgiven_at_ = is_too_much ? now : forgiven;
    if (!is_too_much) return;
    const bool is_back = now - rest_until_.load() < 4 * kRest;
    rest_ = is_back ? std::min<Clock::duration>(2 * rest_.load(), kLongestRest) : kRest;
    rest_until_ = now + rest_.load();
  }

 private:
  std::atomic<Clock::time_point> forgiven_at_{}, rest_until_{};
  std::atomic<Clock::duration> rest_{kRest};
};

// Each call to the pool wakes a sleeping thread, which takes a core from one that has work. So a
// helper waits a moment for the next loop. No result depends on a helper's coming.
class Helpers {
 public:
  using Schedule = std::function<void(std::function<void()>)>;

  static Helpers& Get() {
    static auto* const helpers = new PerProcess<Helpers>;  // Helpers may outlive static objects.
    return helpers->Get();
  }

  void Offer(std::shared_ptr<Loop> loop, int helpers, const Schedule& schedule) {
    const void* pool = loop->pool;
    {
      const std::lock_guard lock(mutex_);
      newest_.swap(loop);
    }
    ++offers_;
    for (int seat = 1; seat <= helpers; ++seat) {
      if (is_taken_[seat] || is_taken_[seat].exchange(true)) continue;
      schedule([this, pool, seat, owner = std::this_thread::get_id()] {
        // A pool that has no threads runs this in the owner, which must not wait for itself.
        if (std::this_thread::get_id() != owner) Help(pool, seat);
        is_taken_[seat] = false;
      });
    }
  }

  static constexpr int kMostThreads = 256;
  Crowding crowding;

 private:
  // Longer than the executor takes between two ops. Eigen's matrix products need the pool too.
  static constexpr std::chrono::microseconds kWaitForNextLoop{150};
  // However busy other sessions are, a pool gets its thread back.
  static constexpr std::chrono::milliseconds kLongestStay{100};

  void Help(const void* pool, int seat) {
    const auto end_of_stay = Clock::now() + kLongestStay;
    uint64_t seen;
    do {
      seen = offers_;
      const std::shared_ptr<Loop> loop = Newest();
      if (loop->pool != pool) break;
      loop->Work(seat);
    } while (SpinUntil([&] { return offers_ != seen; }, kWaitForNextLoop) &&
             Clock::now() < end_of_stay);
  }

  std::shared_ptr<Loop> Newest() {
    const std::lock_guard lock(mutex_);
    return newest_;
  }

  // std::atomic_load takes a lock of the C++ library's, which a fork could leave held.
  std::mutex mutex_;
  std::shared_ptr<Loop> newest_;
  std::atomic<uint64_t> offers_{0};
  std::atomic<bool> is_taken_[kMostThreads] = {};
};

}  // namespace tfsmith

#endif
