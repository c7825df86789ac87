// The form that every CPU of the architecture runs, and the choice among forms.
#include <cstring>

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

}  // namespace

extern const Form kAvx2Form, kAvx512Form;

const Form* FindForm(const char* name) {
  const auto is_wanted = [name](const Form& form) {
    return !name || !*name || std::strcmp(name, form.name) == 0;
  };
#ifdef __x86_64__
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (has_avx2 && __builtin_cpu_supports("avx512f") && is_wanted(kAvx512Form)) return &kAvx512Form;
  if (has_avx2 && is_wanted(kAvx2Form)) return &kAvx2Form;
#endif
  return is_wanted(kForm) ? &kForm : nullptr;
}

}  // namespace tfsmith
