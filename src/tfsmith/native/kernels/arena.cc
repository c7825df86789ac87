#include "arena.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace tfsmith {
namespace {

constexpr size_t kSmallestBlock = 16 << 10, kHugePage = 2 << 20;

size_t RoundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

// The address sanitizer can only watch what malloc gives.
constexpr bool kIsWatched = __has_feature(address_sanitizer);

size_t SharedCapacity() {
  // Under `ulimit -v`, address space is as scarce as memory.
  rlimit limit;
  const bool is_free = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
  return is_free && !kIsWatched ? size_t{4} << 30 : 0;
}

// One thread's scratch, as a stack. While no part is in use, it grows to the most that was asked.
struct OwnBlock {
  static constexpr int64_t kMostFloats = 1 << 20;
  ~OwnBlock() { std::free(data); }

  float* data = nullptr;
  int64_t capacity = 0, top = 0, wanted = 0;
};
thread_local OwnBlock own_block;

}  // namespace

Arena::Arena(size_t capacity) {
  void* start = mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return;
  start_ = static_cast<char*>(start);
  capacity_ = gaps_[0] = capacity;
  // Far fewer faults before the first result. A small model is spared a whole huge page.
  if (capacity > kHugePage) madvise(start_ + kHugePage, capacity - kHugePage, MADV_HUGEPAGE);
}

Arena::~Arena() { munmap(start_, capacity_); }

Arena& Arena::Shared() {
  static Arena* const arena = new Arena(SharedCapacity());  // Tensors may outlive static objects.
  return *arena;
}

void* Arena::Allocate(size_t bytes) {
  const bool is_ours = bytes >= kSmallestBlock && bytes <= capacity_;
  void* block = is_ours ? TakeGap(RoundUp(bytes, kAlignment)) : nullptr;
  return block || posix_memalign(&block, kAlignment, bytes) == 0 ? block : nullptr;
}

void* Arena::TakeGap(size_t bytes) {
  const std::lock_guard lock(mutex_);
  auto gap = gaps_.begin();
  while (gap != gaps_.end() && gap->second < bytes) ++gap;
  if (gap == gaps_.end()) return nullptr;
  const auto [offset, size] = *gap;
  if (offset + bytes > usable_) {
    // Well ahead, because a huge page has to be writable as a whole when it is first touched.
    const size_t usable = std::min(RoundUp(offset + bytes, kHugePage) + kHugePage, capacity_);
    if (mprotect(start_ + usable_, usable - usable_, PROT_READ | PROT_WRITE) != 0) return nullptr;
    usable_ = usable;
  }
  gaps_.erase(gap);
  if (size > bytes) gaps_[offset + bytes] = size - bytes;
  blocks_[offset] = bytes;
  return start_ + offset;
}

void Arena::Free(void* block) {
  const size_t offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(start_);
  if (offset >= capacity_) return std::free(block);
  const std::lock_guard lock(mutex_);
  const auto gap = gaps_.insert(blocks_.extract(offset)).position;
  const auto join_next = [this](auto first) {
    const auto next = std::next(first);
    if (next == gaps_.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    gaps_.erase(next);
  };
  join_next(gap);
  if (gap != gaps_.begin()) join_next(std::prev(gap));
}

void Arena::Trim() {
  const std::lock_guard lock(mutex_);
  for (const auto& [offset, size] : gaps_) {
    if (offset < usable_) DropPages(start_ + offset, std::min(size, usable_ - offset));
  }
}

void DropPages(const void* start, size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE), address = reinterpret_cast<uintptr_t>(start);
  const size_t first = RoundUp(address, page), end = (address + bytes) / page * page;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
}

Buffer::Buffer(int64_t count) {
  if (count == 0) return;
  data_.reset(static_cast<float*>(Arena::Shared().Allocate(count * sizeof(float))));
  if (data_) return;
  std::fputs("TensorFlow has run out of memory\n", stderr);
  std::abort();
}

Buffer Buffer::Scratch(int64_t count) {
  OwnBlock& own = own_block;
  if (count == 0 || count > OwnBlock::kMostFloats || kIsWatched) return Buffer(count);
  count = RoundUp(count, Arena::kAlignment / sizeof(float));
  own.wanted = std::min(std::max(own.wanted, own.top + count), OwnBlock::kMostFloats);
  if (own.top == 0 && own.wanted > own.capacity) {
    std::free(own.data);
    own.data = static_cast<float*>(aligned_alloc(Arena::kAlignment, own.wanted * sizeof(float)));
    own.capacity = own.data ? own.wanted : 0;
  }
  if (own.top + count > own.capacity) return Buffer(count);
  Buffer buffer;
  buffer.data_ = {own.data + own.top, [](float* block) { own_block.top = block - own_block.data; }};
  own.top += count;
  return buffer;
}

}  // namespace tfsmith
