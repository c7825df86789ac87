// The kernels against plain loops, without TensorFlow. Usage: PROGRAM SEEDS [FORM]
// Prints the form, how many results of each family were right, and each function's worst error.
#include "arithmetic_formulas.h"
#include "arithmetic_windows.h"

namespace tfsmith {
extern const Form kAvx512Form;
}

int main(int argc, char** argv) {
  using namespace tfsmith;
  const int seeds = std::atoi(argv[1]);
  const char* name = argc > 2 ? argv[2] : nullptr;
  form = FindForm(name);
#ifdef __x86_64__
  // Built with TFSMITH_AVX512_ON_SSE, it needs nothing of the CPU.
  if (name && std::strcmp(name, "avx512-on-sse") == 0) form = &kAvx512Form;
#endif
  std::printf("form %s\n", form ? form->name : "none");
  if (!form) return 0;

  const std::pair<const char*, void (*)()> families[] = {
      {"convolutions", Convolutions}, {"products", Products},     {"winograd", Winograd},
      {"depthwise", Depthwise},       {"transposed", Transposed}, {"pooling", Pooling},
      {"resizes", Resizes},           {"means", Means},           {"programs", Programs},
      {"attention", Attention}};
  for (const auto& [each, check] : families) {
    family = each, compared = 0;
    for (seed = 0; seed < seeds; ++seed) generator.seed(seed), check();
    std::printf("%s %ld\n", family, compared);
  }

  using F = Function;
  const std::pair<const char*, F> functions[] = {
      {"sqrt", F::kSqrt}, {"rsqrt", F::kRsqrt},      {"reciprocal", F::kReciprocal},
      {"cube", F::kCube}, {"exp", F::kExp},          {"sigmoid", F::kSigmoid},
      {"tanh", F::kTanh}, {"erf", F::kErf},          {"erfc", F::kErfc},
      {"elu", F::kElu},   {"softplus", F::kSoftplus}};
  for (const auto& [each, function] : functions) {
    family = each;
    std::printf("%s %.2f\n", family, WorstError(function, 1001 * seeds));
  }
}
