// Elementary functions of a vector, to a few units in the last place. See loops.h.
// The coefficients are minimax fits for relative error, each on the range that it names.

template <class V, int kCount>
TFSMITH_INLINE V Polynomial(V x, const float (&coefficients)[kCount]) {
  V sum = Splat<V>(coefficients[kCount - 1]);
  TFSMITH_UNROLL
  for (int power = kCount - 2; power >= 0; --power) sum = sum * x + coefficients[power];
  return sum;
}

template <class V>
TFSMITH_INLINE V Abs(V x) {
  return __builtin_elementwise_abs(x);
}

// exp(x) = 2^power * (1 + excess)
template <class V>
struct Exponential {
  Integers<V> power;
  V excess;
};

template <class V>
TFSMITH_INLINE Exponential<V> SplitExp(V x) {
  constexpr float kRounder = 0x1.8p23f;  // Adding it leaves a whole number in the low bits.
  const V shifted = x * 1.44269504f + kRounder, whole = shifted - kRounder;
  const V r = x - whole * 0.693359375f + whole * 2.12194440e-4f;  // ln 2, in two parts.
  // (exp(r) - 1 - r) / r^2, for |r| <= ln(2) / 2
  const V rest =
      Polynomial(r, {0.499999982f, 0.166665435f, 0.0416672004f, 0.00836654149f, 0.00138825263f});
  return {(Integers<V>(shifted) & 0x7fffff) - 0x400000, r * r * rest + r};
}

// 0 at a power of -127, and infinity at 128.
template <class V>
TFSMITH_INLINE V TwoToThe(Integers<V> power) {
  return V((power + 127) << 23);
}

template <class V>
TFSMITH_INLINE V Exp(V x) {
  const auto [power, excess] = SplitExp(Clamped(x, {-104, 89}));
  const Integers<V> half = power >> 1;
  return (excess + 1) * TwoToThe<V>(half) * TwoToThe<V>(power - half);
}

// Quicker, and the same but near underflow. It stops short of overflow.
template <class V>
TFSMITH_INLINE V ModerateExp(V x) {
  const auto [power, excess] = SplitExp(Clamped(x, {-88, 88.3f}));
  const V scale = TwoToThe<V>(power);
  return excess * scale + scale;
}

// exp(x) - 1, for x up to 20.
template <class V>
TFSMITH_INLINE V SmallExpm1(V x) {
  const auto [power, excess] = SplitExp(Clamped(x, {-20, 20}));
  const V scale = TwoToThe<V>(power);
  return scale * excess + (scale - 1);
}

template <class V>
TFSMITH_INLINE V Sigmoid(V x) {
  const auto [power, excess] = SplitExp(Clamped(-x, {-88, 88.7f}));
  return 1 / ((excess + 1) * TwoToThe<V>(power) + 1);
}

template <class V>
TFSMITH_INLINE V Tanh(V x) {
  const V excess = SmallExpm1(x + x);
  return excess / (excess + 2);
}

template <class V>
TFSMITH_INLINE V Erf(V x) {
  x = Clamped(x, {-4.5f, 4.5f});
  // erf(x) / x in x^2, for |x| <= 4. Past that it rises above 1, where it is cut off.
  const V above = Polynomial(x * x, {1.12837914f, 0.193547172f, 0.0531020081f, 0.00388343053f,
                                     0.000284567161f, 1.98675681e-06f});
  const V below = Polynomial(
      x * x, {1, 0.504859271f, 0.115350857f, 0.0152074241f, 0.0011855909f, 3.74199769e-05f});
  return Clamped(x * above / below, {-1, 1});
}

template <class V>
TFSMITH_INLINE V Erfc(V x) {
  const V t = 2 / (2 + Abs(x));
  // erfc(x) exp(x^2) / t, for 0 <= x <= 10
  const V tail =
      ModerateExp(-x * x) * t *
      Polynomial(t, {0.282086421f, 0.282375232f, 0.243104445f, 0.20268364f, -0.0266166874f,
                     0.278052064f, -0.487184826f, 0.284566752f, -0.0590670826f});
  return x < 0 ? 2 - tail : tail;
}

// max(x, 0) + log(1 + u), where u = exp(-|x|), and log(1 + u) = 2 atanh(u / (2 + u)).
template <class V>
TFSMITH_INLINE V Softplus(V x) {
  const V u = ModerateExp(-Abs(x)), s = u / (2 + u);
  const V series = Polynomial(s * s, {2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9, 2.f / 11, 2.f / 13});
  return s * series + AtLeast(V{}, x);
}
