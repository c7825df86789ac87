#include "sliding.h"

#include "arena.h"

namespace tfsmith {
namespace {

// Calls `compute(Line, row)` for each line of the output. The padding points at a pixel of its
// own, so the edges need no code.
template <class Compute>
void Slide(const Processor& processor, const Window& window, const Channels& input, float padding,
           const Output& output, const Compute& compute) {
  const Axis &y = window.y, &x = window.x;
  const int64_t pixels = window.OutputPixels();
  if (pixels == 0) return;
  const int64_t span =
      x.Source(DivideUp(x.output, kLineRun) * kLineRun - 1, x.taps - 1) + x.padding + 1;
  const int64_t work = pixels * input.count * (window.Taps() + kWorkOfMove) + output.Work(pixels);
  processor.Share(window.OutputLines(), work, [&](Range lines) {
    const std::vector<float> outside(input.count, padding);
    std::vector<const float*> table(y.taps * span, outside.data());
    const int64_t inside = std::min(x.input, span - x.padding);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      for (int64_t tap = 0; tap < y.taps; ++tap) {
        const float* source = input.Line(window, line / y.output, y.Source(line % y.output, tap));
        const int64_t step = source ? input.stride : 0;
        if (!source) source = outside.data();
        for (int64_t column = 0; column < inside; ++column) {
          table[tap * span + x.padding + column] = source + column * step;
        }
      }
      compute(Line{table.data(), span, y.taps, x.taps, x.stride, x.dilation, x.output, input.count,
                   output.data + line * x.output * output.columns},
              line % y.output);
      output.Finish({line * x.output, (line + 1) * x.output});
    }
  });
}

int64_t TapsInside(const Axis& axis, int64_t position) {
  const int64_t first = axis.Source(position, 0);
  return std::min(first + axis.taps, axis.input) - std::max<int64_t>(first, 0);
}

}  // namespace

void ConvolveDepthwise(const Processor& processor, const Window& window, const Channels& input,
                       const float* weights, const Output& output) {
  if (const int64_t multiplier = output.columns / input.count; multiplier > 1) {
    const int64_t count = window.batch * window.y.input * window.x.input * input.count;
    const Buffer repeated(count * multiplier);
    processor.Share(count, 4 * kWorkOfMove * count * multiplier, [&](Range part) {
      for (int64_t copy = 0; copy < multiplier; ++copy) {
        float* to = repeated.data() + copy;
        for (int64_t at = part.begin; at < part.end; ++at) to[at * multiplier] = input.data[at];
      }
    });
    const Channels wide{repeated.data(), output.columns, output.columns};
    return ConvolveDepthwise(processor, window, wide, weights, output);
  }
  Slide(processor, window, input, 0, output, [&](const Line& line, int64_t) {
    processor.form.depthwise(line, weights, output.bias, output.clamp);
  });
}

void PoolMaximum(const Processor& processor, const Window& window, const Channels& input,
                 float padding, const Output& output) {
  Slide(processor, window, input, padding, output,
        [&](const Line& line, int64_t) { processor.form.max_pool(line); });
}

void PoolAverage(const Processor& processor, const Window& window, const Channels& input,
                 const Output& output) {
  std::vector<float> counts(window.y.output * window.x.output);
  for (int64_t y = 0; y < window.y.output; ++y) {
    for (int64_t x = 0; x < window.x.output; ++x) {
      counts[y * window.x.output + x] = TapsInside(window.y, y) * TapsInside(window.x, x);
    }
  }
  Slide(processor, window, input, 0, output, [&](const Line& line, int64_t row) {
    processor.form.average_pool(line, &counts[row * window.x.output]);
  });
}

void SumMiddle(const Processor& processor, const float* from, int64_t outer, int64_t rows,
               int64_t columns, float divisor, float* out) {
  // Bands that fit the first cache are summed, and then their sums, which also rounds less.
  constexpr int64_t kBandFloats = 8 << 10, kFewestRows = 16;
  const int64_t bands =
      std::max<int64_t>(DivideUp(rows, std::max(kBandFloats / columns, kFewestRows)), 1);
  const Buffer partial(bands > 1 ? outer * bands * columns : 0);
  float* to = bands > 1 ? partial.data() : out;
  processor.Share(outer * bands, kWorkOfMove * outer * rows * columns, [&](Range share) {
    for (int64_t index = share.begin; index < share.end; ++index) {
      const Range band = Range::Part(rows, bands, index % bands).After(index / bands * rows);
      processor.form.sum_columns(from + band.begin * columns, band.size(), columns,
                                 bands > 1 ? 1 : divisor, to + index * columns);
    }
  });
  if (bands > 1) SumMiddle(processor, to, outer, bands, columns, divisor, out);
}

}  // namespace tfsmith
