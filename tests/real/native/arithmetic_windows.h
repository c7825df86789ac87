// The kernels that slide a window over images, against plain loops.
#pragma once

#include <cfloat>
#include <deque>
#include <numeric>

#include "arithmetic.h"
#include "native/kernels/convolution.h"
#include "native/kernels/resize.h"
#include "native/kernels/sliding.h"
#include "native/kernels/transposed.h"
#include "native/kernels/winograd.h"

namespace tfsmith {

inline Axis MakeAxis(int64_t input, int64_t taps, int64_t stride = 1, int64_t dilation = 1,
                     int64_t most_padding = 3) {
  Axis axis{input, 0, taps, stride, dilation, Draw(0, most_padding)};
  const int64_t padded = input + axis.padding + Draw(0, most_padding);
  const int64_t reach = (taps - 1) * dilation + 1;
  axis.output = padded < reach ? 0 : (padded - reach) / stride + 1;
  return axis;
}

inline Axis AnyAxis(int64_t most_taps = 4) {
  const int64_t input = Draw(0, OneIn(4) ? 40 : 12), taps = Draw(1, most_taps), stride = Draw(1, 3);
  return MakeAxis(input, taps, stride, OneIn(4) ? 2 : 1);
}

inline int64_t InputPixels(const Window& w) { return w.batch * w.y.input * w.x.input; }

// The input pixel under a tap, or -1 in the padding.
inline int64_t Under(const Window& window, int64_t pixel, int64_t tap) {
  const Axis &y = window.y, &x = window.x;
  const int64_t line = pixel / x.output;
  const int64_t row = line % y.output * y.stride + tap / x.taps * y.dilation - y.padding;
  const int64_t column = pixel % x.output * x.stride + tap % x.taps * x.dilation - x.padding;
  const bool is_inside = row >= 0 && row < y.input && column >= 0 && column < x.input;
  return is_inside ? (line / y.output * y.input + row) * x.input + column : -1;
}

// An output with a random choice of what may follow the sums.
struct Result {
  enum Takes { kNothing, kBiasAndClamp, kResidual, kResidualInPlace };

  Result(int64_t rows, int64_t columns, Takes takes)
      : out(rows * columns), bias(columns), residual(out.count), gate(columns) {
    output = {out.data, columns};
    if (takes >= kBiasAndClamp && OneIn(2)) output.bias = bias.data;
    if (takes >= kBiasAndClamp && OneIn(3)) output.clamp = {0, 1};
    if (takes >= kResidual && OneIn(2)) {
      output.residual = takes == kResidualInPlace ? out.data : residual.data;
    }
    if (out.count == 0 || OneIn(2)) return;
    const Dims dims = {rows, columns};
    rest =
        Evaluation::InPlace(*form, program, {{dims}, {{columns}, gate.data}, {dims}}, 0, columns);
    if (rest) output.rest = &*rest;
  }

  double Finished(double sum, int64_t at) const {
    if (output.bias) sum += bias[at % output.columns];
    if (output.residual) sum += output.residual[at];
    sum = std::clamp<double>(sum, output.clamp.low, output.clamp.high);
    return rest ? sum - gate[at % output.columns] : sum;
  }

  const Tensor out, bias, residual, gate;
  const Program program = {2, {{Function::kSub, 0, 1}}};
  std::optional<Evaluation> rest;
  Output output;
};

// Packs from rows or from columns, and checks that the same values come out again.
inline PackedMatrix Pack(const Tensor& weights, int64_t rows, int64_t columns) {
  const Strides strides = OneIn(2) ? Strides{columns, 1} : Strides{1, rows};
  const Tensor stored(weights.count);
  for (int64_t at = 0; at < weights.count; ++at) {
    stored.data[at / columns * strides.row + at % columns * strides.column] = weights.data[at];
  }
  PackedMatrix packed(*form, rows, columns);
  packed.Fill({0, rows}, stored.data, strides);
  packed.Extract({0, rows}, stored.data, {columns, 1});
  if (!std::equal(stored.data, stored.data + stored.count, weights.data)) Fail("packing lost some");
  return packed;
}

// `parts` are the channels of each input.
inline void CheckConvolution(const Window& window, const Dims& parts, int64_t groups, int64_t width,
                             bool by_winograd = false) {
  std::deque<Tensor> images;
  Inputs inputs;
  for (int64_t count : parts) {
    inputs.push_back({images.emplace_back(InputPixels(window) * count, true).data, count, count});
  }
  const int64_t depth = CountChannels(inputs) / groups, columns = groups * width;
  const int64_t rows = window.Taps() * depth;
  const Tensor weights(rows * columns);
  const PackedMatrix packed = Pack(weights, rows, columns);
  const bool overwrites = !by_winograd && MayOverwriteResidual(inputs, packed) && OneIn(2);
  const Result result(window.OutputPixels(), columns,
                      overwrites ? Result::kResidualInPlace : Result::kResidual);

  const auto kernel = [&](const Processor& processor) {
    const Output& output = result.output;
    if (groups > 1) {
      const auto split = SplitIntoGroups(*form, packed, groups);
      return ConvolveGroups(processor, window, inputs[0], split, output);
    }
    if (by_winograd) {
      const PackedMatrix transformed = TransformForWinograd(*form, packed);
      if (ConvolveByWinograd(processor, window, inputs, transformed, output)) return;
      const auto is_finite = [](const Tensor& image) {
        return std::all_of(image.data, image.data + image.count,
                           [](float x) { return x * 0 == 0; });
      };
      if (std::all_of(images.begin(), images.end(), is_finite)) Fail("it fell back for nothing");
    }
    Convolve(processor, window, inputs, packed, output);
  };
  Compare(result.out, (by_winograd ? 4e-6 : 1e-6) * std::sqrt(rows), kernel, [&](int64_t at) {
    double sum = 0;
    const float* weight = weights.data + at % columns;
    for (int64_t tap = 0; tap < window.Taps(); ++tap) {
      const int64_t pixel = Under(window, at / columns, tap);
      for (const Channels& input : inputs) {
        const int64_t count = input.count / groups, first = at % columns / width * count;
        for (int64_t k = 0; k < count; ++k, weight += columns) {
          if (pixel >= 0) sum += double(input.data[pixel * input.count + first + k]) * *weight;
        }
      }
    }
    return result.Finished(sum, at);
  });
}

inline Dims AnyParts(int64_t fewest, int64_t most) {
  Dims parts(OneIn(3) ? Draw(2, 3) : 1);
  for (int64_t& count : parts) count = Draw(fewest, most);
  return parts;
}

inline void Convolutions() {
  const Window window{Draw(1, 2), AnyAxis(), AnyAxis()};
  const int64_t groups = Draw(2, 4), width = Draw(1, 70);
  if (OneIn(4)) return CheckConvolution(window, {groups * Draw(1, 20)}, groups, width);
  CheckConvolution(window, AnyParts(1, 24), 1, width);
}

// Some are large enough for several blocks, passes and threads.
inline void Products() {
  const int kind = seed % 8;
  const int64_t columns = Draw(1, kind == 0 ? 400 : 140);
  if (kind == 1) {
    const Window window{1, MakeAxis(Draw(1, 5), 3), MakeAxis(Draw(1, 5), 3)};
    return CheckConvolution(window, {Draw(120, 400)}, 1, columns / 2 + 1);
  }
  const Window window{kind == 2 ? Draw(200, 500) : Draw(0, 30)};
  CheckConvolution(window, kind == 3 ? Dims{Draw(1100, 2400)} : AnyParts(1, 90), 1, columns);
}

inline void Winograd() {
  Window window;
  Dims parts;
  int64_t columns;
  do {
    window = {Draw(1, 3), MakeAxis(Draw(1, 30), 3), MakeAxis(Draw(1, 30), 3)};
    parts = AnyParts(1, 24);
    columns = Draw(1, OneIn(4) ? 140 : 40);
  } while (!SuitsWinograd(window, std::accumulate(parts.begin(), parts.end(), 0), columns));
  CheckConvolution(window, parts, 1, columns, true);
}

inline void Depthwise() {
  const Window window{Draw(1, 2), AnyAxis(), AnyAxis(7)};
  const int64_t depth = Draw(1, 70), multiplier = OneIn(4) ? Draw(2, 3) : 1;
  const int64_t columns = depth * multiplier;
  const Tensor image(InputPixels(window) * depth, true), weights(window.Taps() * columns);
  const Result result(window.OutputPixels(), columns, Result::kBiasAndClamp);
  const Stream stream{[&](Range pixels, float* to) {
    std::copy(image.data + pixels.begin * depth, image.data + pixels.end * depth, to);
  }};
  const bool streams = multiplier == 1 && window.y.dilation * window.x.dilation == 1 &&
                       image.count > 0 && result.out.count > 0 && OneIn(2);
  const auto kernel = [&](const Processor& processor) {
    if (streams) return ConvolveDepthwise(processor, window, stream, weights.data, result.output);
    ConvolveDepthwise(processor, window, {image.data, depth, depth}, weights.data, result.output);
  };
  Compare(result.out, 2e-6, kernel, [&](int64_t at) {
    double sum = 0;
    for (int64_t tap = 0, column = at % columns; tap < window.Taps(); ++tap) {
      const int64_t pixel = Under(window, at / columns, tap);
      if (pixel < 0) continue;
      sum += image[pixel * depth + column / multiplier] * weights[tap * columns + column];
    }
    return result.Finished(sum, at);
  });
}

inline void Transposed() {
  const auto any_axis = [] {
    const int64_t stride = Draw(1, 3), taps = stride + Draw(0, 3);
    return MakeAxis(Draw(1, 24), taps, stride);
  };
  const Window window{Draw(1, 2), any_axis(), any_axis()};
  const int64_t depth = Draw(1, 40), columns = Draw(1, 40), block = depth * columns;
  const Tensor image(window.OutputPixels() * depth, true), weights(window.Taps() * block);
  PackedMatrix packed(*form, window.Taps() * depth, columns);
  Range rows{0, depth};
  for (int64_t tap : TapsByPhase(window.y, window.x)) {
    packed.Fill(rows, weights.data + tap * block, {1, depth});
    rows = rows.After(depth);
  }
  // For each pixel out, the pixels in and the taps that reach it.
  std::vector<std::vector<std::pair<int64_t, int64_t>>> sources(InputPixels(window));
  for (int64_t pixel = 0; pixel < window.OutputPixels(); ++pixel) {
    for (int64_t tap = 0; tap < window.Taps(); ++tap) {
      if (const int64_t to = Under(window, pixel, tap); to >= 0)
        sources[to].emplace_back(pixel, tap);
    }
  }
  const Result result(InputPixels(window), columns, Result::kBiasAndClamp);
  const auto kernel = [&](const Processor& processor) {
    ConvolveTransposed(processor, window, {image.data, depth, depth}, packed, result.output);
  };
  Compare(result.out, 2e-5, kernel, [&](int64_t at) {
    double sum = 0;
    for (const auto& [pixel, tap] : sources[at / columns]) {
      for (int64_t k = 0; k < depth; ++k) {
        sum += image[pixel * depth + k] * weights[tap * block + at % columns * depth + k];
      }
    }
    return result.Finished(sum, at);
  });
}

inline void Pooling() {
  const auto any_axis = [] {
    const int64_t input = Draw(1, 30), taps = Draw(1, 5);
    return MakeAxis(input, taps, Draw(1, 3), 1, taps - 1);
  };
  const Window window{Draw(1, 2), any_axis(), any_axis()};
  const int64_t depth = Draw(1, 70);
  const bool averages = OneIn(2);
  const float padding = OneIn(2) ? 0 : -kInfinity;
  const Tensor image(InputPixels(window) * depth, true);
  const Result result(window.OutputPixels(), depth, Result::kNothing);
  const auto kernel = [&](const Processor& processor) {
    const Channels input{image.data, depth, depth};
    averages ? PoolAverage(processor, window, input, result.output)
             : PoolMaximum(processor, window, input, padding, result.output);
  };
  Compare(result.out, 1e-6, kernel, [&](int64_t at) {
    double sum = 0, count = 0, largest = -FLT_MAX;
    for (int64_t tap = 0; tap < window.Taps(); ++tap) {
      const int64_t pixel = Under(window, at / depth, tap);
      const double value = pixel < 0 ? padding : image[pixel * depth + at % depth];
      if (value > largest) largest = value;
      if (pixel >= 0) sum += value, ++count;
    }
    return result.Finished(averages ? sum / count : largest, at);
  });
}

// Bilinear, between the corners. fusion_cases.py holds the other positions to TensorFlow's.
inline void Resizes() {
  const Window window{Draw(1, 2), {Draw(2, 12), Draw(2, 40)}, {Draw(2, 12), Draw(2, 40)}};
  const Axis &y = window.y, &x = window.x;
  const int64_t depth = Draw(1, 40);
  const Tensor image(InputPixels(window) * depth);
  const Result result(window.OutputPixels(), depth, Result::kNothing);
  const auto kernel = [&](const Processor& processor) {
    Resize(processor, window, {image.data, depth, depth}, {true, true, false}, result.output);
  };
  const auto share = [](const Axis& axis, int64_t position, int64_t source) {
    return std::max(1 - std::abs(position * (axis.input - 1.) / (axis.output - 1) - source), 0.);
  };
  Compare(result.out, 5e-6, kernel, [&](int64_t at) {
    const int64_t pixel = at / depth, line = pixel / x.output;
    double sum = 0;
    for (int64_t row = 0; row < y.input; ++row) {
      const double of_row = share(y, line % y.output, row);
      for (int64_t column = 0; of_row > 0 && column < x.input; ++column) {
        const int64_t source = (line / y.output * y.input + row) * x.input + column;
        sum += of_row * share(x, pixel % x.output, column) * image[source * depth + at % depth];
      }
    }
    return result.Finished(sum, at);
  });
}

inline void Means() {
  const int64_t outer = Draw(1, 3), rows = Draw(0, OneIn(3) ? 3000 : 50), columns = Draw(2, 70);
  const Tensor from(outer * rows * columns, true), out(outer * columns);
  const auto kernel = [&](const Processor& processor) {
    SumMiddle(processor, from.data, outer, rows, columns, rows, out.data);
  };
  Compare(out, 2e-7, kernel, [&](int64_t at) {
    double sum = 0;
    for (int64_t row = 0; row < rows; ++row) {
      sum += from[(at / columns * rows + row) * columns + at % columns];
    }
    return sum / rows;
  });
}

}  // namespace tfsmith
