#include "sliding.h"

#include "arena.h"

namespace tfsmith {
namespace {

// Calls `compute(Line, row)` for some lines of the output. `source(line)` finds a line of the
// input, counted over all images. The padding points at a pixel of its own, so the edges need no
// code.
template <class Source, class Compute>
void SlideOver(Range lines, const Window& window, Source& source, float padding,
               const Output& output, const Compute& compute) {
  const Axis &y = window.y, &x = window.x;
  const int64_t channels = output.columns;
  const int64_t span =
      x.Source(DivideUp(x.output, kLineRun) * kLineRun - 1, x.taps - 1) + x.padding + 1;
  const int64_t inside = std::min(x.input, span - x.padding);
  const std::vector<float> outside(channels, padding);
  std::vector<const float*> table(y.taps * span, outside.data());
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const int64_t image = line / y.output, row = line % y.output;
    for (int64_t tap = 0; tap < y.taps; ++tap) {
      const bool is_inside = y.Holds(y.Source(row, tap));
      const float* pixels =
          is_inside ? source(image * y.input + y.Source(row, tap)) : outside.data();
      const int64_t step = is_inside ? channels : 0;
      for (int64_t column = 0; column < inside; ++column) {
        table[tap * span + x.padding + column] = pixels + column * step;
      }
    }
    compute(Line{table.data(), span, y.taps, x.taps, x.stride, x.dilation, x.output, channels,
                 output.data + line * x.output * channels},
            row);
    output.Finish({line * x.output, (line + 1) * x.output});
  }
}

template <class Compute>
void Slide(const Processor& processor, const Window& window, const Channels& input, float padding,
           const Output& output, const Compute& compute) {
  const int64_t pixels = window.OutputPixels();
  if (pixels == 0) return;
  const int64_t work = pixels * input.count * (window.Taps() + kWorkOfMove) + output.Work(pixels);
  const auto source = [&](int64_t line) {
    return input.data + line * window.x.input * input.count;
  };
  processor.Share(window.OutputLines(), work,
                  [&](Range lines) { SlideOver(lines, window, source, padding, output, compute); });
}

// The latest lines of a stream. Short ones are computed several at a time.
class Ring {
 public:
  // No line from `end` on is asked for.
  Ring(const Stream& stream, const Window& window, int64_t channels, int64_t end)
      : stream_(stream),
        width_(window.x.input),
        floats_(width_ * channels),
        together_(DivideUp(kFewestPixels, width_)),
        capacity_(together_ * (DivideUp(window.y.taps - 1, together_) + 1)),
        end_(end),
        lines_(Buffer::Scratch(capacity_ * floats_)) {}

  const float* operator()(int64_t line) {
    float* place = lines_.data() + line % capacity_ * floats_;
    if (line >= computed_) {
      computed_ = std::min((line / together_ + 1) * together_, end_);
      stream_.compute({line * width_, computed_ * width_}, place);
    }
    return place;
  }

 private:
  static constexpr int64_t kFewestPixels = 40;

  const Stream& stream_;
  const int64_t width_, floats_, together_, capacity_, end_;
  const Buffer lines_;
  int64_t computed_ = 0;
};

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

bool Stream::Suits(const Workers& workers, int64_t lines, int64_t width, int64_t channels) {
  // A product of fewer than three rows is summed in another order.
  constexpr int64_t kFewestFloats = 128 << 10, kFewestLines = 24, kNarrowest = 3;
  lines /= workers.threads();
  return lines >= kFewestLines && width >= kNarrowest && lines * width * channels >= kFewestFloats;
}

void ConvolveDepthwise(const Processor& processor, const Window& window, const Stream& input,
                       const float* weights, const Output& output) {
  // Each task starts by computing lines that the one before it did too.
  constexpr int64_t kLinesPerTask = 28, kTasksPerThread = 6;
  const Axis& y = window.y;
  const int64_t threads = processor.workers.threads(), total = window.OutputLines();
  const int64_t each =
      std::clamp<int64_t>(window.batch * y.input / threads / kLinesPerTask, 1, kTasksPerThread);
  const int64_t tasks = std::min(threads > 1 ? threads * each : 1, total);
  processor.workers.Run(tasks, [&](int64_t index) {
    const Range lines = Range::Part(total, tasks, index);
    const int64_t last = std::min(y.Source((lines.end - 1) % y.output, y.taps - 1), y.input - 1);
    Ring ring(input, window, output.columns,
              (lines.end - 1) / y.output * y.input + std::max<int64_t>(last + 1, 0));
    SlideOver(lines, window, ring, 0, output, [&](const Line& line, int64_t) {
      processor.form.depthwise(line, weights, output.bias, output.clamp);
    });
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
