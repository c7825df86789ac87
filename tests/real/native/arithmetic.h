// What the parts of arithmetic_check.cc share: seeded tensors, and comparing a kernel with a loop.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>

#include "native/kernels/processor.h"

namespace tfsmith {

inline std::mt19937 generator;
inline const Form* form;
inline const char* family;
inline int seed;
inline int64_t compared;

inline int64_t Draw(int64_t low, int64_t high) { return low + generator() % (high - low + 1); }
inline bool OneIn(int chances) { return generator() % chances == 0; }

// It starts or ends at a page that may not be touched. So a stray access is a crash in every form,
// even where no sanitizer sees it.
class Tensor {
 public:
  explicit Tensor(int64_t count, bool may_be_poisoned = false) : count(count) {
    const size_t page = sysconf(_SC_PAGESIZE), inner = DivideUp(count * sizeof(float), page) * page;
    mapped_ = inner + 2 * page;
    start_ = static_cast<char*>(mmap(0, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start_ + page, inner, PROT_READ | PROT_WRITE);
    data = reinterpret_cast<float*>(start_ + page);
    if (!OneIn(4)) data += inner / sizeof(float) - count;
    for (int64_t at = 0; at < count; ++at) data[at] = Draw(-9999, 9999) * 1e-4f;
    if (may_be_poisoned && count > 0 && OneIn(4)) {
      data[Draw(0, count - 1)] = OneIn(2) ? NAN : INFINITY;
    }
  }
  Tensor(const Tensor&) = delete;
  ~Tensor() { munmap(start_, mapped_); }

  double operator[](int64_t at) const { return data[at]; }

  const int64_t count;
  float* data;

 private:
  char* start_;
  size_t mapped_;
};

[[noreturn]] inline void Fail(const char* what, int64_t at = 0, double got = 0, double wanted = 0) {
  std::fprintf(stderr, "%s, seed %d: %s at %ld: %.9g, not %.9g\n", family, seed, what, at, got,
               wanted);
  std::exit(1);
}

struct Threads {
  ~Threads() {
    for (std::thread& thread : threads) thread.join();
  }
  void Schedule(std::function<void()> work) { threads.emplace_back(work); }
  std::vector<std::thread> threads;
};

// Runs `kernel` on one thread and on several, each time with `out` as it is now. The results must
// be the same, and within `tolerance` of `plain(index)`.
inline void Compare(const Tensor& out, double tolerance,
                    const std::function<void(const Processor&)>& kernel,
                    const std::function<double(int64_t)>& plain) {
  const std::vector<float> before(out.data, out.data + out.count);
  const auto run = [&](int count) {
    std::copy(before.begin(), before.end(), out.data);
    Threads threads;
    kernel({*form, Workers(count, &threads)});
    return std::vector<float>(out.data, out.data + out.count);  // Before the helpers have ended.
  };
  const std::vector<float> alone = run(1), shared = run(Draw(2, 5));
  std::copy(before.begin(), before.end(), out.data);
  const auto is_same = [](double a, double b) { return a == b || (a != a && b != b); };
  // Plain loops are slow, so they check a sample of a large result.
  for (int64_t at = 0, next = 0; at < out.count; ++at) {
    if (!is_same(alone[at], shared[at])) Fail("threads changed it", at, shared[at], alone[at]);
    if (at < next && at + 1 < out.count) continue;
    next += Draw(1, 1 + out.count / 1000);
    const double wanted = plain(at), error = std::abs(alone[at] - wanted);
    const bool is_near = std::isfinite(error) && error <= tolerance * (1 + std::abs(wanted));
    if (!is_near && !is_same(alone[at], wanted)) Fail("wrong", at, alone[at], wanted);
    ++compared;
  }
}

}  // namespace tfsmith
