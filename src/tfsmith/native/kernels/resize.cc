#include "resize.h"

#include <cmath>

namespace tfsmith {
namespace {

// In float32 and with no fused multiply-add, as upstream, or a position could fall on another
// pixel.
std::vector<Between> Positions(const Axis& axis, Resizing how, int64_t stride) {
#pragma clang fp contract(off)
  const int64_t ends = how.align_corners && axis.output > 1;
  const float scale = (axis.input - ends) / static_cast<float>(axis.output - ends);
  const auto offset = [&](float source) {
    return stride * std::clamp<int64_t>(source, 0, axis.input - 1);
  };
  std::vector<Between> positions;
  for (int64_t index = 0; index < axis.output; ++index) {
    float source = (index + (how.half_pixel_centers ? 0.5f : 0)) * scale;
    if (how.is_bilinear) {
      if (how.half_pixel_centers) source -= 0.5f;
      const float below = std::floor(source);
      positions.push_back({offset(below), offset(std::ceil(source)), source - below});
    } else {
      positions.push_back({offset(how.align_corners ? std::round(source) : source), 0, 0});
    }
  }
  return positions;
}

}  // namespace

void Resize(const Processor& processor, const Window& window, const Channels& input, Resizing how,
            const Output& output) {
  const int64_t width = window.x.output, channels = input.count,
                line_floats = window.x.input * channels;
  const auto rows = Positions(window.y, how, line_floats),
             columns = Positions(window.x, how, channels);
  // Upstream copies images that keep their size. Blending would turn infinity into NaN.
  const bool blends =
      how.is_bilinear && (window.y.input != window.y.output || window.x.input != width);
  processor.Share(window.OutputLines(), 2 * output.Work(window.OutputPixels()), [&](Range lines) {
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const float* image = input.Line(window, line / window.y.output, 0);
      const Between y = rows[line % window.y.output];
      float* to = output.data + line * width * channels;
      if (blends) {
        processor.form.resize(image + y.left, image + y.right, y.share, columns.data(), width,
                              channels, to);
      } else {
        for (const Between& x : columns) to = std::copy_n(image + y.left + x.left, channels, to);
      }
      output.Finish({line * width, (line + 1) * width});
    }
  });
}

}  // namespace tfsmith
