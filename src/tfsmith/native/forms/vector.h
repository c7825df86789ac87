// A form's vector of floats, in the compiler's vector extensions. See loops.h.

using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));
// Several at once. A long chain of steps on a single vector would leave the multipliers idle.
constexpr int kWideLanes = kPanelVectors * kLanes;
using Wide = float __attribute__((vector_size(kWideLanes * sizeof(float))));
// `V` is one of those two.
template <class V>
using Integers = decltype(V{} < V{});

template <class V = Vector>
TFSMITH_INLINE V Load(const float* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
TFSMITH_INLINE void Store(float* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// Subtracting zero changes nothing, not even -0, so this is just a broadcast.
template <class V = Vector>
TFSMITH_INLINE V Splat(float value) {
  return value - V{};
}

// LoadFirst and StoreFirst touch only `count` floats, from 1 to kLanes. The other lanes load as 0.
#ifdef TFSMITH_HAS_MASKS
TFSMITH_INLINE Vector LoadFirst(const float* from, int count) {
  return _mm512_maskz_loadu_ps((1u << count) - 1, from);
}

TFSMITH_INLINE void StoreFirst(float* to, Vector value, int count) {
  _mm512_mask_storeu_ps(to, (1u << count) - 1, value);
}
#else
__attribute__((noinline, cold)) Vector LoadFew(const float* from, int count) {
  Vector value = {};
  TFSMITH_UNROLL
  for (int lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < count) value[lane] = from[lane];
  }
  return value;
}

__attribute__((noinline, cold)) void StoreFew(float* to, Vector value, int count) {
  TFSMITH_UNROLL
  for (int lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < count) to[lane] = value[lane];
  }
}

TFSMITH_INLINE Vector LoadFirst(const float* from, int count) {
  return count == kLanes ? Load(from) : LoadFew(from, count);
}

TFSMITH_INLINE void StoreFirst(float* to, Vector value, int count) {
  count == kLanes ? Store(to, value) : StoreFew(to, value, count);
}
#endif

// How many lanes of the vector that starts at `at` lie before `end`.
TFSMITH_INLINE int LanesBefore(int64_t end, int64_t at) {
  return end - at < kLanes ? end - at : kLanes;
}

// `value` in the first `count` lanes, and `rest` in the others.
TFSMITH_INLINE Vector First(Vector value, int count, float rest) {
  Integers<Vector> lanes;
  TFSMITH_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
  return lanes < count ? value : Splat(rest);
}

// Each gives `value` if either is NaN, and is one x86 instruction.
template <class V>
TFSMITH_INLINE V AtLeast(V low, V value) {
  return low > value ? low : value;
}
template <class V>
TFSMITH_INLINE V AtMost(V high, V value) {
  return high < value ? high : value;
}

template <class V>
TFSMITH_INLINE V Clamped(V value, Clamp clamp) {
  return AtMost(Splat<V>(clamp.high), AtLeast(Splat<V>(clamp.low), value));
}

TFSMITH_INLINE float SumOfLanes(Vector value) {
#pragma clang fp reassociate(on)
  float sum = value[0];
  TFSMITH_UNROLL
  for (int lane = 1; lane < kLanes; ++lane) sum += value[lane];
  return sum;
}
