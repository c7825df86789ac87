// The section tells `tfsmith audit` that this code runs only where the CPU has been asked.
#ifdef __x86_64__
#include "form.h"

namespace tfsmith {
namespace {

constexpr char kName[] = "avx2";
constexpr int kLanes = 8, kPanelVectors = 2;

#pragma clang attribute push(__attribute__((target("avx2,fma"), section("tfsmith_avx2"))), \
                             apply_to = function)
#include "loops.h"
#pragma clang attribute pop

}  // namespace

extern const Form kAvx2Form = kForm;

}  // namespace tfsmith
#endif
