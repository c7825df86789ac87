// Windows that slide over an image and leave the channels apart. See loops.h.

struct Filter {
  const float *weights, *bias;
  Clamp clamp;
};

// `kPixels` neighbours in one vector of channels. Where the filter's width and stride are known,
// each input is loaded once for all the pixels that it is under.
template <int kTaps, int kStride, int kPixels>
TFSMITH_INLINE void DepthwiseRun(const Line& line, const Filter& filter, int64_t pixel,
                                 int64_t channel, int lanes) {
  const int64_t channels = line.channels;
  const float* weights = filter.weights + channel;
  const float* const* sources = line.table + pixel * line.stride;
  const Vector bias = filter.bias ? LoadFirst(filter.bias + channel, lanes) : Vector{};
  Vector sums[kPixels];
  TFSMITH_UNROLL
  for (int p = 0; p < kPixels; ++p) sums[p] = bias;

  TFSMITH_NO_UNROLL
  for (int64_t y_tap = 0; y_tap < line.y_taps; ++y_tap, sources += line.span) {
    if constexpr (kTaps > 0) {
      Vector taps[kTaps];
      TFSMITH_UNROLL
      for (int tap = 0; tap < kTaps; ++tap, weights += channels) taps[tap] = Load(weights);
      TFSMITH_UNROLL
      for (int column = 0; column < (kPixels - 1) * kStride + kTaps; ++column) {
        const Vector value = Load(sources[column] + channel);
        TFSMITH_UNROLL
        for (int p = 0; p < kPixels; ++p) {
          const int tap = column - p * kStride;
          if (tap >= 0 && tap < kTaps) sums[p] += value * taps[tap];
        }
      }
    } else {
      TFSMITH_NO_UNROLL
      for (int64_t tap = 0; tap < line.x_taps; ++tap, weights += channels) {
        const Vector weight = LoadFirst(weights, lanes);
        TFSMITH_UNROLL
        for (int p = 0; p < kPixels; ++p) {
          const float* source = sources[p * line.stride + tap * line.dilation];
          sums[p] += LoadFirst(source + channel, lanes) * weight;
        }
      }
    }
  }
  TFSMITH_UNROLL
  for (int p = 0; p < kPixels; ++p) {
    if (pixel + p >= line.pixels) continue;
    StoreFirst(line.out + (pixel + p) * channels + channel, Clamped(sums[p], filter.clamp), lanes);
  }
}

template <int kTaps, int kStride, int kPixels>
TFSMITH_INLINE void DepthwisePixels(const Line& line, const Filter& filter, int64_t pixel) {
  const int lanes = kTaps > 0 ? kLanes : LanesBefore(line.channels, 0);
  // The last vector overlaps the one before it, rather than being short.
  const int64_t last = line.channels - lanes;
  for (int64_t channel = 0; channel < line.channels; channel += kLanes) {
    DepthwiseRun<kTaps, kStride, kPixels>(line, filter, pixel, channel < last ? channel : last,
                                          lanes);
  }
}

// Takes copies, so that no store can seem to change them.
template <int kTaps, int kStride>
void DepthwiseLine(const Line line, const Filter filter) {
  int64_t pixel = 0;
  for (; pixel + kLineRun / 2 < line.pixels; pixel += kLineRun) {
    DepthwisePixels<kTaps, kStride, kLineRun>(line, filter, pixel);
  }
  if (pixel < line.pixels) DepthwisePixels<kTaps, kStride, kLineRun / 2>(line, filter, pixel);
}

void Depthwise(const Line& line, const float* weights, const float* bias, Clamp clamp) {
  const Filter filter{weights, bias, clamp};
  if (line.dilation == 1 && line.channels >= kLanes) {
    if (line.x_taps == 3 && line.stride == 1) return DepthwiseLine<3, 1>(line, filter);
    if (line.x_taps == 3 && line.stride == 2) return DepthwiseLine<3, 2>(line, filter);
    if (line.x_taps == 5 && line.stride == 1) return DepthwiseLine<5, 1>(line, filter);
    if (line.x_taps == 5 && line.stride == 2) return DepthwiseLine<5, 2>(line, filter);
    if (line.x_taps == 7 && line.stride == 1) return DepthwiseLine<7, 1>(line, filter);
  }
  DepthwiseLine<0, 0>(line, filter);
}

// Without `counts` it takes the largest. As TensorFlow's does, that passes over NaN.
template <bool kAverages>
TFSMITH_INLINE void Pool(const Line line, const float* counts) {
  constexpr int kPixels = kLineRun / 2;
  for (int64_t pixel = 0; pixel < line.pixels; pixel += kPixels) {
    for (int64_t channel = 0; channel < line.channels; channel += kLanes) {
      const int lanes = LanesBefore(line.channels, channel);
      Vector results[kPixels];
      TFSMITH_UNROLL
      for (Vector& result : results) result = Splat(kAverages ? 0 : -__FLT_MAX__);
      for (int64_t y_tap = 0; y_tap < line.y_taps; ++y_tap) {
        const float* const* sources = line.table + y_tap * line.span + pixel * line.stride;
        TFSMITH_NO_UNROLL
        for (int64_t tap = 0; tap < line.x_taps; ++tap) {
          TFSMITH_UNROLL
          for (int p = 0; p < kPixels; ++p) {
            const Vector value = LoadFirst(sources[p * line.stride + tap] + channel, lanes);
            results[p] = kAverages ? results[p] + value : AtLeast(value, results[p]);
          }
        }
      }
      TFSMITH_UNROLL
      for (int p = 0; p < kPixels; ++p) {
        if (pixel + p >= line.pixels) continue;
        StoreFirst(line.out + (pixel + p) * line.channels + channel,
                   kAverages ? results[p] / counts[pixel + p] : results[p], lanes);
      }
    }
  }
}

void MaxPool(const Line& line) { Pool<false>(line, nullptr); }
void AveragePool(const Line& line, const float* counts) { Pool<true>(line, counts); }

TFSMITH_INLINE Vector Blend(Vector from, Vector to, float share) {
  return from + (to - from) * share;
}

void Resize(const float* top, const float* bottom, float share, const Between* columns,
            int64_t pixels, int64_t channels, float* out) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel, out += channels) {
    const Between x = columns[pixel];
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      const int lanes = LanesBefore(channels, channel);
      const auto across = [&](const float* line) TFSMITH_LAMBDA {
        return Blend(LoadFirst(line + x.left + channel, lanes),
                     LoadFirst(line + x.right + channel, lanes), x.share);
      };
      StoreFirst(out + channel, Blend(across(top), across(bottom), share), lanes);
    }
  }
}

void SumColumns(const float* from, int64_t rows, int64_t columns, float divisor, float* out) {
  constexpr int kParts = 4;
  for (int64_t column = 0; column < columns; column += kLanes) {
    const int lanes = LanesBefore(columns, column);
    const float* next = from + column;
    Vector sums[kParts] = {};
    for (int64_t left = rows / kParts; left > 0; --left) {
      TFSMITH_UNROLL
      for (Vector& sum : sums) sum += LoadFirst(next, lanes), next += columns;
    }
    TFSMITH_NO_UNROLL
    for (int64_t left = rows % kParts; left > 0; --left, next += columns) {
      sums[0] += LoadFirst(next, lanes);
    }
    StoreFirst(out + column, (sums[0] + sums[1] + (sums[2] + sums[3])) / divisor, lanes);
  }
}
