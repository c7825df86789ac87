#include "transposed.h"

#include "convolution.h"

namespace tfsmith {
namespace {

// The outputs along one axis that the taps `index`, `index + stride` and so on reach.
struct Phase {
  Phase(const Axis& forward, int64_t index) {
    first = ((index - forward.padding) % forward.stride + forward.stride) % forward.stride;
    axis.input = forward.output;
    axis.output = DivideUp(forward.input - first, forward.stride);
    axis.taps = DivideUp(forward.taps - index, forward.stride);
    axis.padding = axis.taps - 1 - (first + forward.padding - index) / forward.stride;
  }

  int64_t first;
  Axis axis;
};

// Puts the lines of one phase in their places, `stride` lines and pixels apart.
void Interleave(const Window& window, const Phase& y, const Phase& x, const float* from,
                Range lines, const Output& output) {
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const int64_t row = y.first + line % y.axis.output * window.y.stride;
    const int64_t pixel = (line / y.axis.output * window.y.input + row) * window.x.input + x.first;
    for (int64_t column = 0; column < x.axis.output; ++column) {
      std::copy_n(from + (line * x.axis.output + column) * output.columns, output.columns,
                  output.data + (pixel + column * window.x.stride) * output.columns);
    }
  }
}

}  // namespace

std::vector<int64_t> TapsByPhase(const Axis& y, const Axis& x) {
  std::vector<int64_t> taps;
  for (int64_t phase = 0; phase < y.stride * x.stride; ++phase) {
    const int64_t top = phase / x.stride, left = phase % x.stride;
    for (int64_t row = Phase(y, top).axis.taps - 1; row >= 0; --row) {
      for (int64_t column = Phase(x, left).axis.taps - 1; column >= 0; --column) {
        taps.push_back((top + row * y.stride) * x.taps + left + column * x.stride);
      }
    }
  }
  return taps;
}

void ConvolveTransposed(const Processor& processor, const Window& window, const Channels& input,
                        const PackedMatrix& weights, const Output& output) {
  const Buffer sums(window.batch * DivideUp(window.y.input, window.y.stride) *
                    DivideUp(window.x.input, window.x.stride) * output.columns);
  int64_t first_row = 0;
  for (int64_t phase = 0; phase < window.y.stride * window.x.stride; ++phase) {
    const Phase y(window.y, phase / window.x.stride), x(window.x, phase % window.x.stride);
    const Window part{window.batch, y.axis, x.axis};
    Convolve(processor, part, {input}, weights,
             {sums.data(), output.columns, output.bias, nullptr, output.clamp}, first_row);
    first_row += part.Taps() * input.count;
    processor.Share(part.OutputLines(), 2 * kWorkOfMove * part.OutputPixels() * output.columns,
                    [&](Range lines) { Interleave(window, y, x, sums.data(), lines, output); });
  }
  const int64_t pixels = window.batch * window.y.input * window.x.input;
  if (output.rest)
    processor.Share(pixels, output.Work(pixels), [&](Range rows) { output.Finish(rows); });
}

}  // namespace tfsmith
