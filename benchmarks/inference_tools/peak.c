// Prints the float32 GFLOP/s of one core that does nothing but multiply and add in registers.
// Compile it with -march=native -ffp-contract=fast.
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { kBytes = 64 };
#elif defined(__AVX__)
enum { kBytes = 32 };
#else
enum { kBytes = 16 };
#endif
// Enough sums to hide the latency, and few enough for sixteen registers.
enum { kSums = kBytes == 32 ? 12 : 14, kSteps = 1 << 22, kRounds = 10 };

typedef float Vector __attribute__((vector_size(kBytes)));

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static volatile Vector opaque;

// Without the attribute, Clang splits 512-bit vectors in two for Intel's processors.
__attribute__((min_vector_width(8 * kBytes))) int main(void) {
  const double start = now();
  for (int round = 0; round < kRounds; ++round) {
    const Vector factor = opaque;
    Vector sums[kSums];
    for (int index = 0; index < kSums; ++index) sums[index] = opaque;
    for (int step = 0; step < kSteps; ++step) {
#pragma unroll
      for (int index = 0; index < kSums; ++index) sums[index] += sums[index] * factor;
    }
    for (int index = 0; index < kSums; ++index) opaque = sums[index];
  }
  printf("%f\n", 2.0 * kRounds * kSteps * kSums * (kBytes / 4) / (now() - start) / 1e9);
}
