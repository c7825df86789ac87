// The output is cut into squares of 4x4 pixels. A block of them is transformed into 36 planes, each
// plane is multiplied by its own weights, and the sums are transformed back.
#include "winograd.h"

#include <atomic>

namespace tfsmith {
namespace {

constexpr int kPlanes = 36;

// Squares are an odd number of cache lines apart, so that they fall in different sets.
int64_t SquareStride(int64_t floats) { return (DivideUp(floats, 16) | 1) * 16; }

// Each input is written in whole vectors, and the next over the excess.
int64_t PlaneFloats(const Inputs& inputs, int lanes) {
  const int64_t last = inputs.back().count;
  const bool is_whole =
      std::all_of(inputs.begin(), inputs.end() - 1,
                  [lanes](const Channels& input) { return input.count % lanes == 0; });
  return CountChannels(inputs) - last + DivideUp(last, lanes) * lanes + (is_whole ? 0 : lanes);
}

int64_t CountSquares(const Window& window) {
  return window.batch * DivideUp(window.y.output, 4) * DivideUp(window.x.output, 4);
}

// From three taps to six points, for `count` weights side by side.
void TransformTaps(const float* __restrict from, int64_t from_stride, float* __restrict to,
                   int64_t to_stride, int64_t count) {
  constexpr float a = kNearPoint, b = kFarPoint;
  constexpr float kZero = 1 / (a * a * b * b);
  constexpr float kNear = 1 / (2 * a * a * (a * a - b * b)),
                  kFar = 1 / (2 * b * b * (b * b - a * a));
#pragma clang loop vectorize(assume_safety)
  for (int64_t at = 0; at < count; ++at) {
    const float first = from[at], middle = from[from_stride + at],
                last = from[2 * from_stride + at];
    to[at] = first * kZero;
    to[to_stride + at] = (first + a * a * last + a * middle) * kNear;
    to[2 * to_stride + at] = (first + a * a * last - a * middle) * kNear;
    to[3 * to_stride + at] = (first + b * b * last + b * middle) * kFar;
    to[4 * to_stride + at] = (first + b * b * last - b * middle) * kFar;
    to[5 * to_stride + at] = last;
  }
}

class Blocks {
 public:
  Blocks(const Form& form, const Window& window, const Inputs& inputs, const PackedMatrix& weights,
         const Output& output, int64_t capacity)
      : form_(form),
        window_(window),
        inputs_(inputs),
        weights_(weights),
        output_(output),
        across_(DivideUp(window.x.output, 4)),
        down_(DivideUp(window.y.output, 4)),
        channels_(CountChannels(inputs)),
        plane_(PlaneFloats(inputs, form.lanes)),
        in_stride_(SquareStride(kPlanes * plane_)),
        sums_stride_(SquareStride(kPlanes * weights.panel(weights.panels() - 1).width)),
        zeros_(channels_),
        in_(Buffer::Scratch(capacity * in_stride_)),
        sums_(Buffer::Scratch(capacity * sums_stride_)) {}

  bool Compute(Range squares, Range panels) {
    const Corner first = CornerOf(squares.begin);
    Corner corner = first;
    for (int64_t at = 0; at < squares.size(); ++at, corner = Next(corner)) {
      TransformInput(corner, in_.data() + at * in_stride_);
    }
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      const PackedMatrix::Panel& panel = weights_.panel(index);
      Multiply(squares.size(), panel);
      corner = first;
      for (int64_t at = 0; at < squares.size(); ++at, corner = Next(corner)) {
        if (!TransformSums(corner, sums_.data() + at * sums_stride_, panel)) return false;
      }
    }
    if (output_.rest) Finish(squares, weights_.Columns(panels));
    return true;
  }

 private:
  struct Corner {
    int64_t image, y, x;
  };

  Corner CornerOf(int64_t square) const {
    return {square / across_ / down_, square / across_ % down_ * 4, square % across_ * 4};
  }

  Corner Next(Corner corner) const {
    if (corner.x + 4 < window_.x.output) return {corner.image, corner.y, corner.x + 4};
    if (corner.y + 4 < window_.y.output) return {corner.image, corner.y + 4, 0};
    return {corner.image + 1, 0, 0};
  }

  int64_t PixelOf(Corner corner) const {
    return (corner.image * window_.y.output + corner.y) * window_.x.output + corner.x;
  }

  void TransformInput(Corner corner, float* to) const {
    const int64_t top = corner.y - window_.y.padding, left = corner.x - window_.x.padding;
    const int64_t width = window_.x.input;
    const bool is_inside = top >= 0 && left >= 0 && top + 6 <= window_.y.input && left + 6 <= width;
    for (const Channels& input : inputs_) {
      const int64_t start = (corner.image * window_.y.input + top) * width + left;
      const float* pixels[kPlanes];
      const auto locate = [&](auto holds) {
#pragma clang loop unroll(full)
        for (int at = 0; at < kPlanes; ++at) {
          const int y = at / 6, x = at % 6;
          pixels[at] =
              holds(y, x) ? input.data + (start + y * width + x) * input.stride : zeros_.data();
        }
      };
      if (is_inside) {
        locate([](int, int) { return true; });
      } else {
        locate([&](int y, int x) { return window_.y.Holds(top + y) && window_.x.Holds(left + x); });
      }
      form_.winograd_in(pixels, input.count, to, plane_);
      to += input.count;
    }
  }

  void Multiply(int64_t rows, const PackedMatrix::Panel& panel) const {
    Product product;
    product.rows = rows;
    product.columns = panel.width;
    product.out_stride = sums_stride_;
    product.depth = channels_;
    product.left_stride = in_stride_;
    for (int plane = 0; plane < kPlanes; ++plane) {
      product.left = in_.data() + plane * plane_;
      product.weights = panel.data + plane * channels_ * panel.width;
      product.next_weights = product.weights + channels_ * panel.width;
      product.out = sums_.data() + plane * panel.width;
      form_.multiply(product);
    }
  }

  bool TransformSums(Corner corner, const float* sums, const PackedMatrix::Panel& panel) const {
    const int64_t at = PixelOf(corner) * output_.columns + panel.first_column;
    return form_.winograd_out({sums, panel.width, panel.columns,
                               static_cast<int>(std::min<int64_t>(4, window_.y.output - corner.y)),
                               static_cast<int>(std::min<int64_t>(4, window_.x.output - corner.x)),
                               output_.bias ? output_.bias + panel.first_column : nullptr,
                               output_.residual ? output_.residual + at : nullptr,
                               output_.data + at, window_.x.output * output_.columns,
                               output_.columns, output_.clamp});
  }

  void Finish(Range squares, Range columns) const {
    for (int64_t square = squares.begin, count; square < squares.end; square += count) {
      count = std::min(squares.end - square, across_ - square % across_);
      Corner corner = CornerOf(square);
      const Range run{0, std::min(4 * count, window_.x.output - corner.x)};
      for (int y = 0; y < 4 && corner.y < window_.y.output; ++y, ++corner.y) {
        output_.Finish(run.After(PixelOf(corner)), columns);
      }
    }
  }

  const Form& form_;
  const Window window_;
  const Inputs& inputs_;
  const PackedMatrix& weights_;
  const Output& output_;
  const int64_t across_, down_, channels_, plane_, in_stride_, sums_stride_;
  const std::vector<float> zeros_;
  const Buffer in_, sums_;
};

}  // namespace

bool SuitsWinograd(const Window& window, int64_t channels, int64_t columns) {
  // With fewer squares, reading the larger weights takes the time that was saved. The bound on the
  // weights keeps them under 10 MB for a layer.
  constexpr int64_t kFewestChannels = 8, kFewestSquares = 16, kMostWeights = 256 * 256;
  const auto is_plain = [](const Axis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const int64_t squares = CountSquares(window);
  return is_plain(window.y) && is_plain(window.x) &&
         std::min(channels, columns) >= kFewestChannels && channels * columns <= kMostWeights &&
         squares >= kFewestSquares && window.OutputPixels() >= 8 * squares;
}

PackedMatrix TransformForWinograd(const Form& form, const PackedMatrix& weights) {
  const int64_t channels = weights.depth() / 9;
  PackedMatrix transformed(form, kPlanes * channels, weights.columns());
  constexpr int64_t kRun = 256;
  float halfway[3][6][kRun];
  for (int64_t index = 0; index < weights.panels(); ++index) {
    const int64_t tap = channels * weights.panel(index).width;
    for (int64_t at = 0; at < tap; at += kRun) {
      const int64_t count = std::min(kRun, tap - at);
      for (int y = 0; y < 3; ++y) {
        TransformTaps(weights.panel(index).data + 3 * y * tap + at, tap, halfway[y][0], kRun,
                      count);
      }
      for (int x = 0; x < 6; ++x) {
        TransformTaps(&halfway[0][0][0] + x * kRun, 6 * kRun,
                      transformed.panel(index).data + x * tap + at, 6 * tap, count);
      }
    }
  }
  return transformed;
}

bool ConvolveByWinograd(const Processor& processor, const Window& window, const Inputs& inputs,
                        const PackedMatrix& transformed, const Output& output) {
  // A block's planes should stay in the second cache, and be worth reading the weights for.
  constexpr int64_t kBlockFloats = 64 << 10, kUnit = 24;
  const int64_t squares = CountSquares(window), threads = processor.workers.threads();
  const int64_t floats = kPlanes * (CountChannels(inputs) + transformed.panel(0).width);
  const int64_t most = kUnit * std::clamp<int64_t>(kBlockFloats / kUnit / floats, 1, 2);
  int64_t blocks = (squares + most / 2) / most;
  // With a block or two, threads share the columns, and each transforms the input for itself.
  const bool by_columns = blocks < 2 * threads && transformed.panels() % threads == 0;
  const int64_t column_parts = by_columns ? threads : 1;
  if (!by_columns)
    blocks = std::min(threads * DivideUp(std::max<int64_t>(blocks, 1), threads), squares / 3);
  blocks = std::max<int64_t>(blocks, 1);

  std::atomic<bool> is_finite{true};
  const int64_t work = squares * transformed.depth() * transformed.columns();
  processor.Share(blocks * column_parts, work, [&](Range share) {
    Blocks scratch(processor.form, window, inputs, transformed, output, DivideUp(squares, blocks));
    for (int64_t index = share.begin; index < share.end && is_finite; ++index) {
      const Range panels = Range::Part(transformed.panels(), column_parts, index / blocks);
      if (!scratch.Compute(Range::Part(squares, blocks, index % blocks), panels)) is_finite = false;
    }
  });
  return is_finite;
}

}  // namespace tfsmith
