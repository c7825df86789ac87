// Tensors come from the arena.
#include "native/kernels/arena.h"
#include "tensorflow/tsl/framework/allocator_registry.h"

namespace tfsmith {
namespace {

class ArenaAllocator : public tsl::Allocator {
 public:
  std::string Name() override { return "cpu"; }
  // TensorFlow asks for 64 bytes' alignment, or less.
  void* AllocateRaw(size_t, size_t bytes) override { return Arena::Shared().Allocate(bytes); }
  void DeallocateRaw(void* block) override { Arena::Shared().Free(block); }
  tsl::AllocatorMemoryType GetMemoryType() const override {
    return tsl::AllocatorMemoryType::kHostPageable;
  }
};

class ArenaFactory : public tsl::AllocatorFactory {
 public:
  tsl::Allocator* CreateAllocator() override { return new ArenaAllocator; }
  // Only NUMA and the GPU's pool ask for one, and the runtime has neither.
  tsl::SubAllocator* CreateSubAllocator(int) override { return nullptr; }
};

// Upstream's has a priority of 100.
const tsl::AllocatorFactoryRegistration kArenaFactory(__FILE__, __LINE__, "Arena", 150,
                                                      new ArenaFactory);

}  // namespace
}  // namespace tfsmith
