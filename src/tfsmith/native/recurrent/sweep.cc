// Threads take different sweeps or different members, and so seldom wait for each other. Only if
// there are too few of both do they share large products. Each sum adds its terms in one order,
// however the work is cut.
#include "sweep.h"

#include <cstring>
#include <deque>

#include "native/kernels/convolution.h"

namespace tfsmith {
namespace {

// Of the hoisted terms: enough to repay reading their weights, whatever the sequence's length.
constexpr int64_t kHoistedRows = 128;
// One or two rows are summed in another order. Many would not stay in the caches.
constexpr int64_t kFewestMembers = 3, kMostMembers = 48;

struct NoPool {
  void Schedule(std::function<void()>) {}
};

Processor Alone(const Processor& processor) {
  static NoPool none;
  return {processor.form, Workers(1, &none)};
}

// A helper that comes late holds everything up, so a task has to be longer than most.
int64_t ThreadsFor(const Processor& processor, const std::vector<Sweep>& sweeps, double least) {
  double work = 0;
  for (const Sweep& sweep : sweeps) work += (sweep.members + 1.0) * sweep.steps * sweep.cell->work;
  return std::clamp<double>(work / least, 1, processor.workers.threads());
}

void CopyRow(Strip from, int64_t row, int64_t width, float* to) {
  const float* start = from.data + row * from.stride;
  if (from.is_spread) {
    std::fill_n(to, width, *start);
  } else {
    std::memcpy(to, start, width * sizeof(float));
  }
}

// Some of a sweep's members.
class alignas(Arena::kAlignment) Stepper {
 public:
  Stepper(const Processor& processor, const Sweep& sweep, Range members, int64_t block_steps)
      : processor_(processor),
        alone_(Alone(processor)),
        sweep_(sweep),
        cell_(*sweep.cell),
        members_(members),
        rows_(members.size()),
        block_steps_(block_steps),
        places_(cell_.terms.size()) {
    std::vector<int> stored = cell_.hoisted;
    stored.insert(stored.end(), cell_.stepped.begin(), cell_.stepped.end());
    for (const Track& input : sweep.inputs) stored.push_back(input.term);
    int64_t floats = 0;
    for (int index : stored) floats += FloatsFor(cell_.terms[index]);
    memory_ = Buffer(floats);
    float* free = memory_.data();
    for (int index : stored) {
      const Term& term = cell_.terms[index];
      places_[index] = {free, term.width, term.is_hoisted ? rows_ * term.width : 0};
      free += FloatsFor(term);
    }
    for (size_t index = 0; index < places_.size(); ++index) {
      const Term& term = cell_.terms[index];
      if (term.kind == Term::kRow) places_[index].data = const_cast<float*>(term.row.data());
    }
  }

  // The steps that follow those taken so far.
  void Take(Range block) {
    for (const Track& input : sweep_.inputs) {
      if (cell_.terms[input.term].kind == Term::kGiven) {
        Gather(input, block);
      } else if (block.begin == 0) {
        Gather(input, {0, 1});
      }
    }
    in_block_ = 0;
    for (int term : cell_.hoisted) Compute(term, block.size() * rows_);
    for (int64_t step = block.begin; step < block.end; ++step, ++in_block_) TakeStep(step);
  }

 private:
  // Fetching a sum from another core's cache takes as long as a shallower product does.
  static constexpr int64_t kDepthToShare = 256;

  struct Place {
    float* data;
    int64_t stride, step_stride;
  };

  int64_t FloatsFor(const Term& term) const {
    constexpr int64_t kLine = Arena::kAlignment / sizeof(float);
    return DivideUp((term.is_hoisted ? block_steps_ : 1) * rows_ * term.width, kLine) * kLine;
  }

  Strip ViewOf(int index) const {
    static constexpr float kOne = 1;
    if (index == Term::kNone) return {&kOne, 0, true};
    const Term* terms = cell_.terms.data();
    const bool is_spread = terms[index].width == 1;
    int64_t first = 0;
    for (; terms[index].kind == Term::kSlice; index = terms[index].a) first += terms[index].first;
    const Place& place = places_[index];
    return {place.data + in_block_ * place.step_stride + first, place.stride, is_spread};
  }

  void Gather(const Track& input, Range steps) const {
    const int64_t width = cell_.terms[input.term].width;
    float* to = places_[input.term].data;
    for (int64_t step = steps.begin; step < steps.end; ++step) {
      for (int64_t member = members_.begin; member < members_.end; ++member, to += width) {
        const int64_t at = step * input.step_stride + member * input.member_stride;
        if (input.is_mask) {
          *to = static_cast<const char*>(input.data)[at] != 0;
        } else {
          CopyRow({static_cast<const float*>(input.data) + at, 0, input.is_spread}, 0, width, to);
        }
      }
    }
  }

  void TakeStep(int64_t step) {
    const float* mask = cell_.mask == Term::kNone ? nullptr : ViewOf(cell_.mask).data;
    const bool is_masked = mask && std::count(mask, mask + rows_, 0.f) == rows_;
    for (int term : is_masked ? cell_.masked : cell_.stepped) Compute(term, rows_);
    for (const Track& result : sweep_.results) {
      if (result.is_last_only && step + 1 < sweep_.steps) continue;
      const Strip from = ViewOf(result.term);
      float* to = static_cast<float*>(result.data) + step * result.step_stride;
      for (int64_t row = 0; row < rows_; ++row) {
        CopyRow(from, row, cell_.terms[result.term].width,
                to + (members_.begin + row) * result.member_stride);
      }
    }
    for (int state : cell_.states) std::swap(places_[state], places_[cell_.terms[state].next]);
    is_odd_ = !is_odd_;
  }

  void Compute(int index, int64_t rows) const {
    const Term& term = cell_.terms[index];
    const Strip a = ViewOf(term.a), b = ViewOf(term.b);
    float* out = places_[index].data;
    if (term.kind == Term::kStep) {
      const int64_t columns = Reduces(term.step.function) ? cell_.terms[term.a].width : term.width;
      processor_.form.step(term.step, a, b, {out, term.width, rows, columns});
    } else if (term.kind == Term::kSelect) {
      const float* mask = ViewOf(term.mask).data;
      for (int64_t row = 0; row < rows; ++row) {
        CopyRow(mask[row] != 0 ? a : b, row, term.width, out + row * term.width);
      }
    } else if (term.is_hoisted) {
      const int64_t depth = term.matrix->depth();
      Convolve(depth < kDepthToShare ? alone_ : processor_, Window{rows},
               {{a.data, depth, a.stride}}, *term.matrix,
               {out, term.width, term.b == Term::kNone ? nullptr : b.data});
    } else {
      Product product;
      product.rows = rows, product.depth = term.matrix->depth();
      product.left = a.data, product.left_stride = a.stride;
      if (term.b != Term::kNone) product.start = b.data, product.start_stride = b.stride;
      product.out = out, product.out_stride = term.width;
      Multiply(product, *term.matrix);
    }
  }

  void Multiply(const Product& product, const PackedMatrix& matrix) const {
    // A few rows spend their time reading the weights. Every other step starts with those that
    // were read last, which a cache still has.
    constexpr int64_t kFewRows = 6;
    const auto multiply = [&](Range panels) {
      if (!is_odd_ || rows_ > kFewRows) return matrix.Multiply(product, panels);
      for (int64_t end = panels.end; end > panels.begin; --end) {
        matrix.Multiply(product, {end - 1, end});
      }
    };
    // One task for a thread, so that its weights stay in its own cache from step to step.
    const int64_t tasks =
        std::min<int64_t>({matrix.depth() / kDepthToShare * matrix.columns() / kDepthToShare,
                           processor_.workers.threads(), matrix.panels()});
    if (tasks <= 1) return multiply({0, matrix.panels()});
    processor_.workers.Run(
        tasks, [&](int64_t task) { multiply(Range::Part(matrix.panels(), tasks, task)); });
  }

  const Processor processor_, alone_;
  const Sweep& sweep_;
  const Cell& cell_;
  const Range members_;
  const int64_t rows_, block_steps_;
  std::vector<Place> places_;  // Of each term but the slices.
  Buffer memory_;
  int64_t in_block_ = 0;  // The step.
  bool is_odd_ = false;
};

}  // namespace

void RunSweeps(const Processor& processor, const std::vector<Sweep>& sweeps,
               const std::function<bool()>& is_cancelled) {
  const int64_t threads = ThreadsFor(processor, sweeps, 1 << 19);
  std::vector<std::pair<const Sweep*, Range>> tasks;
  for (const Sweep& sweep : sweeps) {
    const int64_t shares = DivideUp(threads, sweeps.size());
    const int64_t parts = std::min(shares * DivideUp(sweep.members, shares * kMostMembers),
                                   std::max<int64_t>(sweep.members / kFewestMembers, 1));
    for (int64_t part = 0; part < parts; ++part) {
      tasks.emplace_back(&sweep, Range::Part(sweep.members, parts, part));
    }
  }
  const Processor alone = Alone(processor);
  (threads > 1 ? processor : alone).workers.Run(tasks.size(), [&](int64_t index) {
    const auto [sweep, members] = tasks[index];
    const int64_t blocks = DivideUp(sweep->steps, DivideUp(kHoistedRows, members.size()));
    Stepper stepper(tasks.size() == 1 ? processor : alone, *sweep, members,
                    DivideUp(sweep->steps, blocks));
    for (int64_t block = 0; block < blocks && !is_cancelled(); ++block) {
      stepper.Take(Range::Part(sweep->steps, blocks, block));
    }
  });
}

// With too few members to share, each layer has a thread, and runs a block behind the one before.
void RunStack(const Processor& processor, const std::vector<Sweep>& sweeps,
              const std::function<bool()>& is_cancelled) {
  // Short blocks let the last layer start early, and long ones read fewer weights.
  constexpr int64_t kFewestSteps = 8, kAmpleBlocks = 12;
  // Larger layers do better to share each product, and so keep half its weights in each cache.
  constexpr int64_t kMostWork = 1 << 20;
  const auto is_fit = [&](const Sweep& sweep) {
    return sweep.members < 2 * kFewestMembers && sweep.steps == sweeps[0].steps &&
           sweep.steps >= 3 * kFewestSteps && sweep.cell->work <= kMostWork;
  };
  if (sweeps.size() < 2 || !std::all_of(sweeps.begin(), sweeps.end(), is_fit) ||
      ThreadsFor(processor, sweeps, 1 << 22) == 1) {
    for (const Sweep& sweep : sweeps) RunSweeps(processor, {sweep}, is_cancelled);
    return;
  }
  const int64_t steps = sweeps[0].steps, layers = sweeps.size();
  const int64_t blocks =
      std::max(std::min(steps / kFewestSteps, kAmpleBlocks), DivideUp(steps, kHoistedRows));
  std::deque<Stepper> steppers;
  for (const Sweep& sweep : sweeps) {
    steppers.emplace_back(Alone(processor), sweep, Range{0, sweep.members},
                          DivideUp(steps, blocks));
  }
  for (int64_t wave = 0; wave < blocks + layers - 1 && !is_cancelled(); ++wave) {
    processor.workers.Run(layers, [&](int64_t layer) {
      const int64_t block = wave - layer;
      if (block >= 0 && block < blocks) steppers[layer].Take(Range::Part(steps, blocks, block));
    });
  }
}

}  // namespace tfsmith
