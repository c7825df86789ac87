// One step of an element-wise program, over a rectangle. See loops.h.

template <class Operation>
__attribute__((noinline)) void Map(Strip a, Strip b, const Rectangle out, Operation operation) {
  alignas(Vector) float spread[2][kWideLanes];
  // An offset into a spread row always comes to 0.
  const int64_t a_mask = a.is_spread ? 0 : -1, b_mask = b.is_spread ? 0 : -1;
  for (int64_t row = 0; row < out.rows; ++row) {
    const float *x = a.data + row * a.stride, *y = b.data + row * b.stride;
    if (a.is_spread && (row == 0 || a.stride != 0)) Store(spread[0], Splat<Wide>(*x));
    if (b.is_spread && (row == 0 || b.stride != 0)) Store(spread[1], Splat<Wide>(*y));
    if (a.is_spread) x = spread[0];
    if (b.is_spread) y = spread[1];
    float* to = out.data + row * out.stride;
    int64_t at = 0;
    TFSMITH_NO_UNROLL
    for (; at + kWideLanes <= out.columns; at += kWideLanes) {
      Store(to + at, operation(Load<Wide>(x + (at & a_mask)), Load<Wide>(y + (at & b_mask))));
    }
    TFSMITH_NO_UNROLL
    for (; at < out.columns; at += kLanes) {
      const int lanes = LanesBefore(out.columns, at);
      StoreFirst(
          to + at,
          operation(LoadFirst(x + (at & a_mask), lanes), LoadFirst(y + (at & b_mask), lanes)),
          lanes);
    }
  }
}

float SumOfRow(const float* row, int64_t columns) {
  constexpr int kParts = 4;
  // By halves, or a long row's sum would drift.
  if (const int64_t half = columns / 2; half > 128 * kParts * kLanes) {
    return SumOfRow(row, half) + SumOfRow(row + half, columns - half);
  }
  Vector sums[kParts] = {};
  int64_t column = 0;
  TFSMITH_NO_UNROLL
  while (column + kParts * kLanes <= columns) {
    TFSMITH_UNROLL
    for (Vector& sum : sums) sum += Load(row + column), column += kLanes;
  }
  TFSMITH_NO_UNROLL
  for (; column < columns; column += kLanes) {
    sums[0] += LoadFirst(row + column, LanesBefore(columns, column));
  }
  return SumOfLanes(sums[0] + sums[1] + (sums[2] + sums[3]));
}

void SumRows(Strip a, const Rectangle& out, float divisor) {
  for (int64_t row = 0; row < out.rows; ++row) {
    out.data[row * out.stride] = SumOfRow(a.data + row * a.stride, out.columns) / divisor;
  }
}

float LargestOfRow(const float* row, int64_t columns) {
  Vector largest = Splat(-kInfinity);
  int64_t column = 0;
  TFSMITH_NO_UNROLL
  for (; column + kLanes <= columns; column += kLanes)
    largest = AtLeast(Load(row + column), largest);
  if (const int rest = columns - column) {
    largest = AtLeast(First(LoadFirst(row + column, rest), rest, -kInfinity), largest);
  }
  return __builtin_reduce_max(largest);
}

// Each stage takes several rows, so that one row's latency hides behind another's.
void Softmax(Strip a, Rectangle out) {
  constexpr int64_t kRows = 16;
  float scalars[kRows];
  const Strip each_row{scalars, 1, true};
  for (int64_t left = out.rows; left > 0; left -= kRows) {
    out.rows = left < kRows ? left : kRows;
    for (int64_t r = 0; r < out.rows; ++r) {
      scalars[r] = LargestOfRow(a.data + r * a.stride, out.columns);
    }
    Map(a, each_row, out, [](auto x, auto top) TFSMITH_LAMBDA { return ModerateExp(x - top); });
    for (int64_t r = 0; r < out.rows; ++r) {
      scalars[r] = 1 / SumOfRow(out.data + r * out.stride, out.columns);
    }
    Map({out.data, out.stride, false}, each_row, out,
        [](auto x, auto scale) TFSMITH_LAMBDA { return x * scale; });
    if (left > kRows) a.data += kRows * a.stride, out.data += kRows * out.stride;
  }
}

void RunStep(const Step& step, Strip a, Strip b, const Rectangle& out) {
  const Affine before = step.before, after = step.after;
  const Clamp clamp = step.clamp;
  const float constant = step.constant;
#define TFSMITH_OF_TWO(name, value) \
  case Function::name: return Map(a, b, out, [=](auto x, auto y) TFSMITH_LAMBDA { return value; })
#define TFSMITH_OF_ONE(name, value)                               \
  case Function::name:                                            \
    return Map(a, b, out, [=](auto x, auto gate) TFSMITH_LAMBDA { \
      x = x * before.scale + before.shift;                        \
      return ((value) * after.scale + after.shift) * gate;        \
    })
  switch (step.function) {
    TFSMITH_OF_ONE(kIdentity, x);
    TFSMITH_OF_ONE(kClamp, Clamped(x, clamp));
    TFSMITH_OF_ONE(kLeakyRelu, x > 0 ? x : x * constant);
    TFSMITH_OF_ONE(kAbs, Abs(x));
    TFSMITH_OF_ONE(kSquare, x * x);
    TFSMITH_OF_ONE(kCube, x * x * x);
    TFSMITH_OF_ONE(kSqrt, __builtin_elementwise_sqrt(x));
    TFSMITH_OF_ONE(kRsqrt, 1 / __builtin_elementwise_sqrt(x));
    TFSMITH_OF_ONE(kReciprocal, 1 / x);
    TFSMITH_OF_ONE(kExp, Exp(x));
    TFSMITH_OF_ONE(kSigmoid, Sigmoid(x));
    TFSMITH_OF_ONE(kTanh, Tanh(x));
    TFSMITH_OF_ONE(kErf, Erf(x));
    TFSMITH_OF_ONE(kErfc, Erfc(x));
    TFSMITH_OF_ONE(kElu, x < 0 ? SmallExpm1(x) : x);
    TFSMITH_OF_ONE(kSoftplus, Softplus(x));
    case Function::kBiasAdd:
      TFSMITH_OF_TWO(kAdd, x + y);
      TFSMITH_OF_TWO(kSub, x - y);
      TFSMITH_OF_TWO(kMul, x * y);
      TFSMITH_OF_TWO(kDiv, x / y);
      TFSMITH_OF_TWO(kMaximum, y != y ? y : AtLeast(y, x));
      TFSMITH_OF_TWO(kMinimum, y != y ? y : AtMost(y, x));
      TFSMITH_OF_TWO(kSquaredDifference, (x - y) * (x - y));
      TFSMITH_OF_TWO(kKeep, y != 0 ? x : Splat<decltype(x)>(constant));
      TFSMITH_OF_TWO(kDrop, y == 0 ? x : Splat<decltype(x)>(constant));
    case Function::kSum: return SumRows(a, out, 1);
    case Function::kMean: return SumRows(a, out, out.columns);
    case Function::kSoftmax: return Softmax(a, out);
  }
#undef TFSMITH_OF_ONE
#undef TFSMITH_OF_TWO
}
