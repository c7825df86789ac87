// Dies before main on a CPU without AVX2, as TensorFlow's registrations would.
__attribute__((constructor(101))) static void use_avx2(void) {
  __asm__ volatile("vpaddd %%ymm0, %%ymm0, %%ymm0" : : : "xmm0");
}

int main(void) { return 0; }
