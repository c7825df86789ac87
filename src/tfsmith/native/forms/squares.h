// Winograd's transforms of the input and of the sums. See loops.h, and kernels/winograd.cc.

constexpr float kA = kNearPoint, kA2 = kA * kA, kB = kFarPoint, kB2 = kB * kB;

TFSMITH_INLINE void TransformSix(const Vector (&d)[6], Vector (&to)[6]) {
  const Vector near_even = d[4] - kB2 * d[2], near_odd = d[3] - kB2 * d[1];
  const Vector far_even = d[4] - kA2 * d[2], far_odd = d[3] - kA2 * d[1];
  to[0] = near_even - kA2 * (d[2] - kB2 * d[0]);
  to[1] = near_even + kA * near_odd;
  to[2] = near_even - kA * near_odd;
  to[3] = far_even + kB * far_odd;
  to[4] = far_even - kB * far_odd;
  to[5] = d[5] - kB2 * d[3] - kA2 * near_odd;
}

void WinogradIn(const float* const* pixels, int64_t channels, float* to, int64_t stride) {
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    const int lanes = LanesBefore(channels, channel);
    Vector lines[6][6], six[6], done[6];
    TFSMITH_NO_UNROLL
    for (int y = 0; y < 6; ++y) {
      TFSMITH_UNROLL
      for (int x = 0; x < 6; ++x) six[x] = LoadFirst(pixels[y * 6 + x] + channel, lanes);
      TransformSix(six, lines[y]);
    }
    TFSMITH_NO_UNROLL
    for (int x = 0; x < 6; ++x) {
      TFSMITH_UNROLL
      for (int y = 0; y < 6; ++y) six[y] = lines[y][x];
      TransformSix(six, done);
      TFSMITH_UNROLL
      for (int y = 0; y < 6; ++y) Store(to + (y * 6 + x) * stride + channel, done[y]);
    }
  }
}

TFSMITH_INLINE void GatherFour(const Vector (&m)[6], Vector (&to)[4]) {
  const Vector near_even = m[1] + m[2], near_odd = m[1] - m[2];
  const Vector far_even = m[3] + m[4], far_odd = m[3] - m[4];
  to[0] = m[0] + (near_even + far_even);
  to[1] = kA * near_odd + kB * far_odd;
  to[2] = kA2 * near_even + kB2 * far_even;
  to[3] = m[5] + kA * kA2 * near_odd + kB * kB2 * far_odd;
}

bool WinogradOut(const Square& given) {
  const Square s = given;  // No store can seem to change a copy.
  Vector zero_or_nan = {};
  for (int column = 0; column < s.columns; column += kLanes) {
    const int lanes = LanesBefore(s.columns, column);
    Vector columns[6][4], six[6], done[4];
    TFSMITH_NO_UNROLL
    for (int x = 0; x < 6; ++x) {
      TFSMITH_UNROLL
      for (int y = 0; y < 6; ++y) {
        six[y] = LoadFirst(s.sums + (y * 6 + x) * s.plane_stride + column, lanes);
      }
      GatherFour(six, columns[x]);
    }
    const Vector bias = s.bias ? LoadFirst(s.bias + column, lanes) : Vector{};
    TFSMITH_NO_UNROLL
    for (int y = 0; y < s.height; ++y) {
      TFSMITH_UNROLL
      for (int x = 0; x < 6; ++x) six[x] = columns[x][y];
      GatherFour(six, done);
      zero_or_nan += (done[0] + done[3]) * 0;  // These two hold all six between them.
      TFSMITH_UNROLL
      for (int x = 0; x < 4; ++x) {
        if (x >= s.width) continue;
        const int64_t at = y * s.line_stride + x * s.pixel_stride + column;
        Vector value = done[x] + bias;
        if (s.residual) value += LoadFirst(s.residual + at, lanes);
        StoreFirst(s.out + at, Clamped(value, s.clamp), lanes);
      }
    }
  }
  return SumOfLanes(zero_or_nan) == 0;
}
