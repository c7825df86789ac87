// The matrix product: a few rows by one panel at a time, summed in registers. See loops.h.

// Which rows to compute next, and which of the next panel's weights to fetch meanwhile.
struct Progress {
  int64_t row;
  const char* ahead;
  int64_t ahead_step;
};
constexpr int kDepthPerPrefetch = 2;

template <int kRows, int kVectors>
TFSMITH_INLINE void Accumulate(Vector (&sums)[kRows][kVectors], const float* const (&rows)[kRows],
                               int64_t k, const float* weights) {
  TFSMITH_UNROLL
  for (int r = 0; r < kRows; ++r) {
    const Vector value = Splat(rows[r][k]);
    TFSMITH_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[r][v] += value * Load(weights + v * kLanes);
  }
}

// Calls `action(sum, row, column, lanes)` for each of a tile's vectors.
template <int kRows, int kVectors, class Action>
TFSMITH_INLINE void ForEach(Vector (&sums)[kRows][kVectors], int last_lanes, Action action) {
  TFSMITH_UNROLL
  for (int r = 0; r < kRows; ++r) {
    TFSMITH_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      action(sums[r][v], r, v * kLanes, v + 1 < kVectors ? kLanes : last_lanes);
    }
  }
}

template <int kRows, int kVectors>
void MultiplyTiles(const Product& p, int64_t tiles, Progress* progress) {
  // One or two rows have too few sums to keep the multipliers busy, so each is kept in parts.
  constexpr int kParts = kRows > 2 ? 1 : kRows * kVectors > 2 ? 2 : 4;
  constexpr int kUnrolled = kParts > kDepthPerPrefetch ? kParts : kDepthPerPrefetch;
  constexpr int kWidth = kVectors * kLanes;
  const int last_lanes = p.columns - (kWidth - kLanes);
  const int64_t depth = p.depth, ahead_step = progress->ahead_step;
  const char* ahead = progress->ahead;

  for (; tiles > 0; --tiles, progress->row += kRows) {
    const int64_t row = progress->row;
    Vector parts[kParts][kRows][kVectors] = {};
    auto& sums = parts[0];
    if (const float* start = p.start) {
      const int64_t stride = p.start_stride;
      ForEach(sums, last_lanes, [&](Vector& sum, int r, int column, int lanes) TFSMITH_LAMBDA {
        sum = LoadFirst(start + (row + r) * stride + column, lanes);
      });
    }

    for (int64_t segment = 0; segment < p.segments; ++segment) {
      const float* rows[kRows];
      TFSMITH_UNROLL
      for (int r = 0; r < kRows; ++r) {
        rows[r] = p.first + (p.pointers ? p.pointers[segment * p.rows + row + r]
                                        : p.left + (row + r) * p.left_stride);
      }
      const float* weights = p.weights + segment * p.segment_stride;
      int64_t k = 0;
      TFSMITH_NO_UNROLL
      for (; k + kUnrolled <= depth; k += kUnrolled, weights += kUnrolled * kWidth) {
        __builtin_prefetch(ahead, /*write=*/0, /*locality=*/2);
        ahead += ahead_step;
        TFSMITH_UNROLL
        for (int i = 0; i < kUnrolled; ++i) {
          Accumulate(parts[i % kParts], rows, k + i, weights + i * kWidth);
        }
      }
      TFSMITH_NO_UNROLL
      for (; k < depth; ++k, weights += kWidth) Accumulate(sums, rows, k, weights);
    }
    TFSMITH_UNROLL
    for (int part = 1; part < kParts; ++part) {
      ForEach(sums, last_lanes, [&](Vector& sum, int r, int column, int) TFSMITH_LAMBDA {
        sum += parts[part][r][column / kLanes];
      });
    }

    const int64_t stride = p.out_stride;
    if (p.residual) {
      const float* residual = p.residual + row * stride;
      ForEach(sums, last_lanes, [&](Vector& sum, int r, int column, int lanes) TFSMITH_LAMBDA {
        sum += LoadFirst(residual + r * stride + column, lanes);
      });
    }
    float* out = p.out + row * stride;
    const Clamp clamp = p.clamp;
    ForEach(sums, last_lanes, [&](Vector& sum, int r, int column, int lanes) TFSMITH_LAMBDA {
      StoreFirst(out + r * stride + column, Clamped(sum, clamp), lanes);
    });
  }
  progress->ahead = ahead;
}

template <int kRows, int kVectors>
TFSMITH_INLINE void MultiplyTilesOf(int rows, const Product& p, int64_t tiles, Progress* progress) {
  if (rows == kRows) return MultiplyTiles<kRows, kVectors>(p, tiles, progress);
  if constexpr (kRows > 1) MultiplyTilesOf<kRows - 1, kVectors>(rows, p, tiles, progress);
}

template <int kVectors = kPanelVectors>
void Multiply(const Product& p) {
  if constexpr (kVectors > 1) {
    if (p.columns <= (kVectors - 1) * kLanes) return Multiply<kVectors - 1>(p);
  }
  // Three quarters of the registers hold sums. More than eight rows would run out of pointers.
  constexpr int kMostRows = kVectors == kPanelVectors ? 6 : 8;
  // Tiles of nearly equal height: a short last one would leave the multipliers idle.
  const int64_t tiles = DivideUp(p.rows, kMostRows);
  const int64_t height = p.rows / tiles, taller = p.rows % tiles;
  // Between them, the tiles fetch the next panel. Too few could only skip through it.
  const bool fetches = p.next_weights && tiles > 1;
  const int64_t step = DivideUp(kDepthPerPrefetch * kVectors * sizeof(Vector), tiles);
  Progress progress{0, reinterpret_cast<const char*>(fetches ? p.next_weights : p.weights),
                    fetches ? step : 0};
  if (taller > 0) MultiplyTilesOf<kMostRows, kVectors>(height + 1, p, taller, &progress);
  MultiplyTilesOf<kMostRows, kVectors>(height, p, tiles - taller, &progress);
}
