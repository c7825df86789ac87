// Transposition of any rank. An edit puts it in place of Eigen's, which has code for each rank.
#ifndef TFSMITH_STOCK_TRANSPOSE_H_
#define TFSMITH_STOCK_TRANSPOSE_H_

#include "native/lean/moves.h"

namespace tfsmith::stock {

// The axis whose elements are neighbours, or -1 if there is only one element.
inline int Innermost(const View& view) {
  for (size_t axis = 0; axis < view.axes.size(); ++axis) {
    if (view.axes[axis].step == 1 && view.axes[axis].size > 1) return axis;
  }
  return -1;
}

// Walks `along` in `runs` runs from `start`. Each run is done at every place `across` before the
// next, so that the cache lines that it opens are used up.
inline View InRuns(View view, int along, int across, int64_t start, int64_t runs, int64_t length) {
  const int64_t step = view.axes[along].step;
  const View::Axis other = view.axes[across];
  view.offset += start * step;
  view.axes[along].size = view.axes[across].size = 1;
  view.axes.insert(view.axes.end(), {{runs, length * step}, other, {length, step}});
  return view;
}

template <typename T>
void Transpose(const Eigen::ThreadPoolDevice& device, const tensorflow::Tensor& in,
               absl::Span<const int32_t> order, tensorflow::Tensor* out) {
  if (in.NumElements() == 0) return;
  const View stored = ViewOf(in), to = ViewOf(*out);
  View from = stored;
  for (size_t axis = 0; axis < order.size(); ++axis) from.axes[axis] = stored.axes[order[axis]];
  int along = Innermost(to), across = Innermost(from);
  if (along == across) return Copy<T>(device, out->data(), to, in.data(), from);

  constexpr int64_t kRun = 64;
  if (to.axes[along].size < std::min(kRun, to.axes[across].size)) std::swap(along, across);
  const auto copy = [&](int64_t start, int64_t runs, int64_t length) {
    if (runs == 0 || length == 0) return;
    Copy<T>(device, out->data(), InRuns(to, along, across, start, runs, length), in.data(),
            InRuns(from, along, across, start, runs, length));
  };
  const int64_t size = to.axes[along].size;
  copy(0, size / kRun, kRun);
  copy(size - size % kRun, 1, size % kRun);
}

}  // namespace tfsmith::stock

#endif
