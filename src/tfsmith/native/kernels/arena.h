// Memory for tensors, packed weights and scratch.
#ifndef TFSMITH_KERNELS_ARENA_H_
#define TFSMITH_KERNELS_ARENA_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace tfsmith {

// glibc gives large blocks back to the system, so each inference would fault its tensors in again.
// This keeps them. It takes the lowest gap that fits, which packs a model's tensors about as a plan
// would, whatever their shapes, and reuses the addresses that are still in the caches.
class Arena {
 public:
  static constexpr size_t kAlignment = 64;

  // `capacity` is only address space. What does not fit, or is small, comes from malloc.
  explicit Arena(size_t capacity);
  ~Arena();
  static Arena& Shared();

  void* Allocate(size_t bytes);  // Null if memory has run out.
  void Free(void* block);
  // Gives the unused pages back to the system.
  void Trim();

 private:
  void* TakeGap(size_t bytes);

  char* start_ = nullptr;
  size_t capacity_ = 0;
  std::mutex mutex_;
  size_t usable_ = 0;
  std::map<size_t, size_t> blocks_, gaps_;  // Sizes by offset.
};

// Lets the system have the whole pages within a range. They read as zeros, or as their file.
void DropPages(const void* start, size_t bytes);

// Floats that start with no value.
class Buffer {
 public:
  explicit Buffer(int64_t count = 0);
  // For one task, which releases the newest first. Each thread keeps a block for these, since
  // writing where another core wrote last can take ten times as long.
  static Buffer Scratch(int64_t count);

  float* data() const { return data_.get(); }

 private:
  static void Release(float* block) { Arena::Shared().Free(block); }
  std::unique_ptr<float, void (*)(float*)> data_{nullptr, Release};
};

}  // namespace tfsmith

#endif
