// The left matrix of a convolution, as pointers into the images instead of an im2col copy.
#ifndef TFSMITH_KERNELS_PATCHES_H_
#define TFSMITH_KERNELS_PATCHES_H_

#include <algorithm>
#include <vector>

#include "arena.h"
#include "native/threads/workers.h"
#include "window.h"

namespace tfsmith {

// Holds the patches of up to `capacity` output pixels at a time.
class Patches {
 public:
  Patches(const Window& window, const Inputs& inputs, int64_t capacity)
      : window_(window),
        by_rows_(window.x.taps > 1 && window.x.dilation == 1 && inputs.size() == 1 &&
                 inputs[0].count == inputs[0].stride && inputs[0].count < kShortSegment),
        pointers_(window.IsPointwise() ? 0 : capacity * segments()),
        zeros_(window.IsPointwise() ? 0 : CountChannels(inputs) * taps_per_segment()),
        borders_(Buffer::Scratch(by_rows_ ? pointers_.size() * zeros_.size() : 0)) {}

  int64_t taps_per_segment() const { return by_rows_ ? window_.x.taps : 1; }
  int64_t segments() const { return window_.Taps() / taps_per_segment(); }

  // Returns [segment][pixel], valid until the next call.
  const float* const* Locate(const Channels& input, Range pixels) {
    const Axis &y = window_.y, &x = window_.x;
    next_border_ = borders_.data();
    for (int64_t pixel = pixels.begin, count; pixel < pixels.end; pixel += count) {
      const int64_t line = pixel / x.output, column = pixel % x.output;
      count = std::min(x.output - column, pixels.end - pixel);
      const float** to = &pointers_[pixel - pixels.begin];
      for (int64_t y_tap = 0; y_tap < y.taps; ++y_tap) {
        const float* source =
            input.Line(window_, line / y.output, y.Source(line % y.output, y_tap));
        for (int64_t x_tap = 0; x_tap < x.taps; x_tap += taps_per_segment(), to += pixels.size()) {
          LocateRun(source, input.stride, x.Source(column, x_tap), count, to);
        }
      }
    }
    return pointers_.data();
  }

 private:
  // With fewer channels, as in a first layer, a segment is a whole row of the filter.
  static constexpr int64_t kShortSegment = 16;

  void LocateRun(const float* line, int64_t stride, int64_t column, int64_t count,
                 const float** to) {
    if (!line) return void(std::fill_n(to, count, zeros_.data()));
    const int64_t last = window_.x.input - taps_per_segment(), step = window_.x.stride;
    int64_t begin = 0, end = count;
    for (; begin < end && column + begin * step < 0; ++begin) {
      to[begin] = Border(line, stride, column + begin * step);
    }
    for (; begin < end && column + (end - 1) * step > last; --end) {
      to[end - 1] = Border(line, stride, column + (end - 1) * step);
    }
    for (int64_t at = begin; at < end; ++at) to[at] = line + (column + at * step) * stride;
  }

  // Only a row of the filter that crosses the image's left or right edge is copied.
  __attribute__((noinline)) const float* Border(const float* line, int64_t stride, int64_t column) {
    if (!by_rows_) return zeros_.data();
    const float* start = next_border_;
    for (int64_t at = column; at < column + window_.x.taps; ++at) {
      const float* pixel = window_.x.Holds(at) ? line + at * stride : zeros_.data();
      next_border_ = std::copy_n(pixel, stride, next_border_);
    }
    return start;
  }

  const Window window_;
  const bool by_rows_;
  std::vector<const float*> pointers_;
  const std::vector<float> zeros_;
  const Buffer borders_;
  float* next_border_ = nullptr;
};

}  // namespace tfsmith

#endif
