// Cuts the work into blocks that fit the caches, and shares it among threads. Each sum adds its
// terms in one order, however the work is cut.
#include "convolution.h"

#include "patches.h"

namespace tfsmith {
namespace {

// A pass takes so many rows of the weights that a panel of them fits the second cache twice over.
constexpr int64_t kPassDepth = 1152;

// A block is the output pixels that pass over one panel before the next panel is touched. Its input
// should stay in the second cache, but a short one would read all the weights for little work.
int64_t BlockRows(int64_t channels) {
  constexpr int64_t kBlockFloats = 64 << 10, kUnit = 24;  // Whole tiles, of six rows or eight.
  return kUnit * std::clamp<int64_t>(kBlockFloats / kUnit / std::min(channels, kPassDepth), 3, 9);
}

struct Convolution {
  const Window& window;
  const Inputs& inputs;
  const PackedMatrix& weights;
  const Output& output;
  int64_t first_row, first_column;

  void Compute(Range pixels, Range panels) const {
    const int64_t most = BlockRows(CountChannels(inputs)), blocks = DivideUp(pixels.size(), most);
    const Range columns = weights.Columns(panels);
    Patches patches(window, inputs, std::min(most, pixels.size()));
    for (int64_t index = 0; index < blocks; ++index) {
      const Range block = Range::Part(pixels.size(), blocks, index).After(pixels.begin);
      MultiplyBlock(&patches, block, panels);
      output.Finish(block, columns.After(first_column));
    }
  }

  void MultiplyBlock(Patches* patches, Range block, Range panels) const {
    const int64_t corner = (block.begin - output.first_row) * output.columns + first_column;
    const int64_t segment_rows = CountChannels(inputs) * patches->taps_per_segment();
    Product pass;
    pass.rows = block.size();
    pass.start = output.bias ? output.bias + first_column : nullptr;
    pass.out = output.data + corner;
    pass.out_stride = output.columns;

    int64_t row = first_row, rows_left = segment_rows * patches->segments();
    for (const Channels& input : inputs) {
      const float* const* table = window.IsPointwise() ? nullptr : patches->Locate(input, block);
      if (!table) pass.left = input.data + block.begin * input.stride;
      pass.left_stride = input.stride;
      // A pass is several whole segments, or a piece of one.
      const int64_t depth = input.count * patches->taps_per_segment();
      const int64_t pieces = DivideUp(depth, kPassDepth);
      const int64_t together = std::max<int64_t>(kPassDepth / depth, 1);
      for (int64_t segment = 0; segment < patches->segments(); segment += together) {
        pass.segments = std::min(together, patches->segments() - segment);
        pass.pointers = table ? table + segment * block.size() : nullptr;
        for (int64_t piece = 0; piece < pieces; ++piece) {
          const Range part = Range::Part(depth, pieces, piece);
          pass.first = part.begin;
          pass.depth = part.size();
          if ((rows_left -= pass.segments * pass.depth) == 0) {
            pass.residual = output.residual ? output.residual + corner : nullptr;
            pass.clamp = output.clamp;
          }
          weights.Multiply(pass, panels, row + segment * segment_rows + part.begin, segment_rows);
          pass.start = pass.out;
          pass.start_stride = pass.out_stride;
        }
      }
      row += depth;
    }
  }
};

// Threads take runs of the tasks, so the outer parts are what they divide among themselves.
struct Grid {
  int64_t row_parts, column_parts;
  bool rows_are_outer;
};

// Threads take different pixels, which their caches hold from the layer before. Only where few
// pixels meet many weights do they take different columns.
Grid Cut(int64_t pixels, int64_t panels, bool weights_are_larger, int64_t tasks, int64_t threads) {
  // Fewer would read the weights for little work, and one or two are summed in another order.
  constexpr int64_t kFewestRows = 12, kAmpleRows = 48;
  const int64_t most_row_parts = std::max<int64_t>(pixels / kFewestRows, 1);
  if (tasks == 1) return {1, 1, true};
  if (pixels >= threads * (weights_are_larger ? kAmpleRows : kFewestRows)) {
    const int64_t each =
        std::max<int64_t>(pixels / threads / (weights_are_larger ? 2 * kAmpleRows : kAmpleRows), 1);
    const int64_t row_parts = std::min(tasks, threads * each);
    return {row_parts, weights_are_larger ? std::min(tasks / row_parts, panels) : 1, true};
  }
  if (panels > 2 * tasks) return {1, tasks, false};
  return {panels % threads == 0 ? 1 : std::min(threads, most_row_parts), panels, false};
}

}  // namespace

void Convolve(const Processor& processor, const Window& window, const Inputs& inputs,
              const PackedMatrix& weights, const Output& output, int64_t first_row) {
  const int64_t pixels = window.OutputPixels(), depth = window.Taps() * CountChannels(inputs);
  if (pixels == 0) return;
  const int64_t work = (pixels + kWorkOfMove) * depth * weights.columns() + output.Work(pixels);
  const Grid grid = Cut(pixels, weights.panels(), weights.columns() * window.Taps() > pixels,
                        processor.workers.TasksFor(work), processor.workers.threads());
  const int64_t row_parts = grid.row_parts, column_parts = grid.column_parts;
  const Convolution convolution{window, inputs, weights, output, first_row, 0};
  processor.workers.Run(row_parts * column_parts, [&](int64_t index) {
    const int64_t row = grid.rows_are_outer ? index / column_parts : index % row_parts;
    const int64_t column = grid.rows_are_outer ? index % column_parts : index / row_parts;
    convolution.Compute(Range::Part(pixels, row_parts, row),
                        Range::Part(weights.panels(), column_parts, column));
  });
}

void ConvolvePixels(const Window& window, const Inputs& inputs, const PackedMatrix& weights,
                    const Output& output, Range pixels) {
  Convolution{window, inputs, weights, output, 0, 0}.Compute(pixels, {0, weights.panels()});
}

void ConvolveGroups(const Processor& processor, const Window& window, const Channels& input,
                    const std::vector<PackedMatrix>& groups, const Output& output) {
  const int64_t pixels = window.OutputPixels(), count = input.count / groups.size();
  const int64_t blocks = DivideUp(pixels, BlockRows(input.count));
  const int64_t work = pixels * groups[0].depth() * output.columns + output.Work(pixels);
  processor.Share(blocks * groups.size(), work, [&](Range share) {
    for (int64_t index = share.begin; index < share.end; ++index) {
      const int64_t group = index % groups.size();
      const PackedMatrix& weights = groups[group];
      const Inputs inputs = {{input.data + group * count, count, input.stride}};
      Convolution{window, inputs, weights, output, 0, group * weights.columns()}.Compute(
          Range::Part(pixels, blocks, index / groups.size()), {0, weights.panels()});
    }
  });
}

std::vector<PackedMatrix> SplitIntoGroups(const Form& form, const PackedMatrix& weights,
                                          int64_t groups) {
  const Range rows{0, weights.depth()};
  const Strides strides{weights.columns(), 1};
  const int64_t width = weights.columns() / groups;
  const Buffer values(weights.depth() * weights.columns());
  weights.Extract(rows, values.data(), strides);
  std::vector<PackedMatrix> parts;
  for (int64_t group = 0; group < groups; ++group) {
    parts.emplace_back(form, weights.depth(), width)
        .Fill(rows, values.data() + group * width, strides);
  }
  return parts;
}

bool MayOverwriteResidual(const Inputs& inputs, const PackedMatrix& weights) {
  return inputs.size() == 1 && weights.depth() <= kPassDepth;
}

}  // namespace tfsmith
