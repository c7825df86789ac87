// The small parts under the kernels. Usage: PROGRAM loop|crowding|arena, or PROGRAM quota ROOT
#include <sys/mman.h>
#include <unistd.h>

#include <cassert>
#include <future>
#include <random>

#include "native/kernels/arena.h"
#include "native/threads/cores.h"
#include "native/threads/workers.h"

namespace {

using namespace tfsmith;
using std::chrono::milliseconds;
using Order = std::vector<int64_t>;

// The tasks that one thread takes, if no other comes.
Order TakenBy(size_t thread, int threads, int64_t tasks) {
  Order taken;
  const std::function<void(int64_t)> task = [&](int64_t index) { taken.push_back(index); };
  Loop loop(nullptr, threads, tasks, &task);
  loop.Work(thread);
  loop.Work(thread);
  return taken;
}

void CheckLoop() {
  assert((TakenBy(0, 3, 7) == Order{0, 1, 2, 3, 4, 5, 6}));
  assert((TakenBy(2, 3, 7) == Order{4, 5, 6, 0, 1, 2, 3}));
  assert((TakenBy(3, 3, 7) == Order{}));
  assert((TakenBy(0, 4, 1) == Order{0}));

  // An owner that goes to sleep at once is woken by whoever ends the last task.
  for (int round = 0; round < 200; ++round) {
    int done[2] = {};  // Plain memory, for the thread sanitizer to watch.
    std::promise<void> begun, may_end;
    const std::function<void(int64_t)> task = [&](int64_t index) {
      if (index == 1) begun.set_value(), may_end.get_future().wait();
      ++done[index];
    };
    Loop loop(nullptr, 2, 2, &task);
    std::thread helper([&] { loop.Work(1); });
    begun.get_future().wait();
    loop.Work(0);
    may_end.set_value();
    loop.Wait({});
    assert(done[0] == 1 && done[1] == 1);
    helper.join();
  }
}

// When threads first rest, in a second in which a stall ends every `period`. -1 if they never do.
int FirstRest(int stall, int period) {
  Crowding crowding;
  const Clock::time_point start{std::chrono::hours(1)};
  for (int at = period; at <= 1000; at += period) {
    const Clock::time_point now = start + milliseconds(at);
    assert(!crowding.IsCrowded(now));
    crowding.NoteStall(now, milliseconds(stall));
    if (!crowding.IsCrowded(now)) continue;
    const Clock::time_point rested = now + Crowding::kRest;
    assert(crowding.IsCrowded(rested - milliseconds(1)) && !crowding.IsCrowded(rested));
    crowding.NoteStall(rested, milliseconds(1));  // The old stalls are forgotten.
    assert(!crowding.IsCrowded(rested));
    return at;
  }
  return -1;
}

void CheckCrowding() {
  assert(FirstRest(1, 5) == -1 && FirstRest(4, 20) == -1 && FirstRest(8, 500) == -1);
  assert(FirstRest(50, 100) == 100);
  const int by_half = FirstRest(4, 8), by_a_third = FirstRest(4, 12);
  assert(8 < by_half && by_half < by_a_third && by_a_third < 200);

  Crowding crowding;
  Clock::time_point now{std::chrono::hours(1)};
  const auto rest_after = [&](int quiet) {
    now += milliseconds(quiet);
    crowding.NoteStall(now, milliseconds(20));
    int rest = 0;
    for (; crowding.IsCrowded(now); now += milliseconds(1)) ++rest;
    return rest;
  };
  for (int expected : {60, 120, 240, 480, 960, 1920, 2000, 2000})
    assert(rest_after(20) == expected);
  assert(rest_after(1000) == 60);
}

constexpr size_t kBlock = 64 << 10;

size_t ResidentBytes(void* start, size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  std::vector<unsigned char> pages(bytes / page);
  assert(mincore(start, bytes, pages.data()) == 0);
  return page * std::count_if(pages.begin(), pages.end(), [](int flags) { return flags & 1; });
}

void CheckPlacement() {
  Arena arena(8 * kBlock);
  const auto take = [&](size_t bytes) { return static_cast<char*>(arena.Allocate(bytes)); };
  char *a = take(kBlock), *b = take(kBlock - 1), *c = take(kBlock), *d = take(kBlock);
  assert(b == a + kBlock && c == b + kBlock && d == c + kBlock);
  // What is small, or finds no gap, comes from elsewhere.
  for (size_t bytes : {size_t{1}, 4 * kBlock + 1, 9 * kBlock}) {
    char* other = take(bytes);
    assert(other && (other < a || other >= a + 8 * kBlock));
    arena.Free(other);
  }
  arena.Free(nullptr);

  arena.Free(c), arena.Free(a);
  assert(take(kBlock) == a);  // The lowest gap.
  arena.Free(a), arena.Free(b);
  assert(take(3 * kBlock) == a);  // Gaps join on both sides.

  std::memset(a, 1, 4 * kBlock);
  arena.Free(a);
  assert(ResidentBytes(a, 3 * kBlock) == 3 * kBlock);
  arena.Trim();
  assert(ResidentBytes(a, 3 * kBlock) == 0 && d[0] == 1 && d[kBlock - 1] == 1);
  arena.Free(d);
  assert(take(8 * kBlock) == a);
}

// Threads fill their blocks, and find them unchanged when they free them.
void CheckSharing(size_t capacity) {
  Arena arena(capacity);
  const auto churn = [&arena](int seed) {
    std::mt19937 random(seed);
    std::vector<char> copies[8];
    char* blocks[8] = {};
    for (int round = 0; round < 400; ++round) {
      const int slot = random() % 8;
      assert(std::equal(copies[slot].begin(), copies[slot].end(), blocks[slot]));
      arena.Free(blocks[slot]);
      copies[slot].assign(1 + random() % (2 * kBlock), 1 + random() % 100);
      blocks[slot] = static_cast<char*>(arena.Allocate(copies[slot].size()));
      assert(reinterpret_cast<uintptr_t>(blocks[slot]) % Arena::kAlignment == 0);
      std::copy(copies[slot].begin(), copies[slot].end(), blocks[slot]);
      if (round % 16 == 0) arena.Trim();
    }
    for (char* block : blocks) arena.Free(block);
  };
  std::thread threads[] = {std::thread(churn, 1), std::thread(churn, 2), std::thread(churn, 3)};
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int, char** argv) {
  const std::string part = argv[1];
  if (part == "quota") return std::printf("%d\n", QuotaInCores(argv[2])) < 0;
  if (part == "loop") {
    CheckLoop();
  } else if (part == "crowding") {
    CheckCrowding();
  } else if (part == "arena") {
    CheckPlacement();
    for (size_t blocks : {0, 16, 1024}) CheckSharing(blocks * kBlock);
  } else {
    return 2;
  }
  std::puts("sound");
}
