// The fast inverse DCT, TensorFlow's default, in the 16-bit arithmetic of libjpeg-turbo's x86 code.
//
// That code needs an assembler, and the library's plain C computes in 32 bits. They part on sharp
// edges, as in scanned text, where 16 bits overflow. Models are trained on the 16-bit pixels.
#include <cstdint>
#include <cstdio>
#include <cstring>

extern "C" {
#include "jpeglib.h"
}

namespace {

typedef uint16_t Row __attribute__((vector_size(16)));  // Unsigned, so that it may wrap.
typedef int16_t Signed __attribute__((vector_size(16)));
typedef int32_t Wide __attribute__((vector_size(32)));
typedef uint8_t Pixels __attribute__((vector_size(8)));

// `x` times `factor` / 256. Scaling `x` by four first is what can overflow.
inline Row Times(Row x, int factor) {
  const Wide product = __builtin_convertvector((Signed)(x << 2), Wide) * (factor * 64);
  return __builtin_convertvector(product >> 16, Row);
}

// The transform of Arai, Agui and Nakajima down each column. The columns then become rows.
inline void Pass(Row (&x)[DCTSIZE]) {
  const Row sum04 = x[0] + x[4], rest04 = x[0] - x[4], sum26 = x[2] + x[6];
  const Row turned26 = Times(x[2] - x[6], 362) - sum26;
  const Row even[] = {sum04 + sum26, rest04 + turned26, rest04 - turned26, sum04 - sum26};

  const Row sum17 = x[1] + x[7], rest17 = x[1] - x[7], sum53 = x[5] + x[3], rest53 = x[5] - x[3];
  const Row shared = Times(rest17 + rest53, 473);
  Row odd[4] = {sum17 + sum53};
  odd[1] = Times(rest53, -413) - rest53 + shared - odd[0];
  odd[2] = Times(sum17 - sum53, 362) - odd[1];
  odd[3] = shared - Times(rest17, 277) - odd[2];

  for (int row = 0; row < 4; ++row) {
    x[row] = even[row] + odd[row];
    x[DCTSIZE - 1 - row] = even[row] - odd[row];
  }
  for (int round = 0; round < 3; ++round) {
    const Row was[] = {x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]};
    for (int row = 0; row < 4; ++row) {
      x[2 * row] = __builtin_shufflevector(was[row], was[row + 4], 0, 8, 1, 9, 2, 10, 3, 11);
      x[2 * row + 1] = __builtin_shufflevector(was[row], was[row + 4], 4, 12, 5, 13, 6, 14, 7, 15);
    }
  }
}

}  // namespace

extern "C" void jpeg_idct_ifast(j_decompress_ptr, jpeg_component_info* component, JCOEFPTR block,
                                JSAMPARRAY rows, JDIMENSION start) {
  Row x[DCTSIZE];
  std::memcpy(x, block, sizeof x);
  for (int row = 0; row < DCTSIZE; ++row) {
    Wide steps;
    std::memcpy(&steps, static_cast<const int*>(component->dct_table) + row * DCTSIZE,
                sizeof steps);
    x[row] *= __builtin_convertvector(steps, Row);
  }
  Pass(x);
  Pass(x);
  for (int row = 0; row < DCTSIZE; ++row) {
    const Signed value = ((Signed)x[row] >> 5) + CENTERJSAMPLE, darkest = {};
    const Signed lit = __builtin_elementwise_max(value, darkest);
    const Pixels pixels =
        __builtin_convertvector(__builtin_elementwise_min(lit, darkest + MAXJSAMPLE), Pixels);
    std::memcpy(rows[row] + start, &pixels, sizeof pixels);
  }
}
