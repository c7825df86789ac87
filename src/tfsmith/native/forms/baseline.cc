// The form that every CPU of the architecture runs, and the choice among forms.
#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "form.h"

namespace tfsmith {
namespace {

constexpr int kLanes = 4;
#ifdef __aarch64__
constexpr char kName[] = "neon";
constexpr int kPanelVectors = 4;
#else
constexpr char kName[] = "sse";
constexpr int kPanelVectors = 2;
#endif
#include "loops.h"

#ifdef __x86_64__
struct Offer {
  bool avx2, avx512;
};

// Not __builtin_cpu_supports: libgcc keeps its answer in a common symbol, which the archive could
// not make local.
Offer AskCpu() {
  constexpr unsigned kBasics = bit_OSXSAVE | bit_AVX | bit_FMA;
  constexpr unsigned kYmm = 0x06, kZmm = 0xe6;  // The registers that the system must save.
  unsigned a, b, c, d, saved;
  if (!__get_cpuid(1, &a, &b, &c, &d) || (c & kBasics) != kBasics) return {};
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2)) return {};
  return {(saved & kYmm) == kYmm, (b & bit_AVX512F) && (saved & kZmm) == kZmm};
}
#endif

}  // namespace

extern const Form kAvx2Form, kAvx512Form;

const Form* FindForm(const char* name) {
  const auto is_wanted = [name](const Form& form) {
    return !name || !*name || std::strcmp(name, form.name) == 0;
  };
#ifdef __x86_64__
  const Offer offer = AskCpu();
  if (offer.avx512 && is_wanted(kAvx512Form)) return &kAvx512Form;
  if (offer.avx2 && is_wanted(kAvx2Form)) return &kAvx2Form;
#endif
  return is_wanted(kForm) ? &kForm : nullptr;
}

}  // namespace tfsmith
