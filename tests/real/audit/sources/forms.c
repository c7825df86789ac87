/* A trimmed runtime in small: one kernel in three forms, and a table that picks among them. */
#include <stdlib.h>

#define SUM(name, ...)                                                \
  __attribute__((noinline, __VA_ARGS__)) static int name(int count) { \
    static int values[4096];                                          \
    int total = 0;                                                    \
    for (int i = 0; i < count; i++) total += values[i] += i * i;      \
    return total;                                                     \
  }

SUM(plain, used);
SUM(avx2, target("avx2"), section("tfsmith_avx2"));
SUM(avx512, target("avx512f"), section("tfsmith_avx512"));
static int (*const forms[])(int) = {plain, avx2, avx512};

#ifdef LEAK
SUM(helper, target("avx2"));
#else
SUM(helper, used);
#endif
int (*volatile through_a_pointer)(int) = helper;

#ifdef CONSTRUCTOR
__attribute__((constructor, target("avx2"), section("tfsmith_avx2"))) static void fill(void) {
  avx2(1000 + rand() % 2);
}
#endif

int main(int argc, char** argv) {
  const int form = !!__builtin_cpu_supports("avx2") + !!__builtin_cpu_supports("avx512f");
  return forms[form](1000 * argc) + through_a_pointer(1000 * argc) == 1;
}
