// The section tells `tfsmith audit` that this code runs only where the CPU has been asked.
#ifdef __x86_64__
#include <immintrin.h>

#include "form.h"

namespace tfsmith {
namespace {

constexpr char kName[] = "avx512";
constexpr int kLanes = 16, kPanelVectors = 4;

// qemu has no AVX-512. Where the CPU has none either, a test builds these loops for SSE.
#ifdef TFSMITH_AVX512_ON_SSE
#include "loops.h"
#else
#define TFSMITH_HAS_MASKS
#pragma clang attribute push(__attribute__((target("avx512f,fma"), section("tfsmith_avx512"))), \
                             apply_to = function)
#include "loops.h"
#pragma clang attribute pop
#endif

}  // namespace

extern const Form kAvx512Form = kForm;

}  // namespace tfsmith
#endif
