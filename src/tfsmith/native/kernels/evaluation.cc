#include "evaluation.h"

#include <functional>
#include <numeric>
#include <utility>

namespace tfsmith {
namespace {

constexpr int64_t kStripFloats = 1024, kFloatsPerLine = 16;

int64_t FromBack(const Dims& dims, size_t back) {
  return back < dims.size() ? dims[dims.size() - 1 - back] : 1;
}

int64_t WorkOf(Function function) {
  const bool is_elementary = function >= Function::kExp && function <= Function::kSoftplus;
  return is_elementary || function == Function::kSoftmax ? 16 : kWorkOfMove;
}

}  // namespace

int64_t Elements(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
}

void BytesToFloats(const uint8_t* from, int64_t count, float* to) { std::copy_n(from, count, to); }

bool Broadcast(const Dims& other, Dims* dims) {
  if (other.size() > dims->size()) dims->insert(dims->begin(), other.size() - dims->size(), 1);
  for (size_t back = 0; back < other.size(); ++back) {
    int64_t& size = (*dims)[dims->size() - 1 - back];
    if (size == 1) size = FromBack(other, back);
    if (FromBack(other, back) != size && FromBack(other, back) != 1) return false;
  }
  return true;
}

std::optional<int> InferDims(const Program& program, std::vector<Value>* values) {
  values->resize(program.values());
  for (int value = program.inputs; value < program.values(); ++value) {
    const Step& step = program.StepOf(value);
    Dims& dims = (*values)[value].dims = (*values)[step.a].dims;
    const int rank = dims.size();
    if (TakesRow(step.function) && (step.axis >= rank || step.axis < -rank)) return value;
    if (Reduces(step.function)) dims[(step.axis + rank) % rank] = 1;
    if (step.b == Step::kNone) continue;
    const Dims& other = (*values)[step.b].dims;
    if (step.function == Function::kBiasAdd &&
        (dims.size() < 2 || other.size() != 1 || other[0] != dims.back())) {
      return value;
    }
    if (!Broadcast(other, &dims)) return value;
  }
  return std::nullopt;
}

Evaluation::Evaluation(const Form& form, const Program& program, const std::vector<Value>& values,
                       int result)
    : Evaluation(form, program, values, result, kNoValue, kAnyColumns) {}

std::optional<Evaluation> Evaluation::InPlace(const Form& form, const Program& program,
                                              const std::vector<Value>& values, int resident,
                                              int64_t columns) {
  if (values[resident].dims != values.back().dims) return std::nullopt;
  Evaluation made(form, program, values, program.result(), resident, columns);
  if (!made.is_arranged_) return std::nullopt;
  return made;
}

Evaluation::Evaluation(const Form& form, const Program& program, const std::vector<Value>& values,
                       int result, int resident, int64_t columns)
    : form_(&form) {
  bool is_needed[Program::kMostValues] = {};
  is_needed[result] = true;
  slots_.reserve(result + 1);
  for (int value = result; value >= 0; --value) {
    if (!is_needed[value]) continue;
    const bool is_given = value < program.inputs || value == resident || values[value].data;
    const Step* step = is_given ? nullptr : &program.StepOf(value);
    slots_.push_back({value, step, value == resident ? nullptr : values[value].data, 1});
    if (!step) continue;
    is_needed[step->a] = true;
    if (step->b != Step::kNone) is_needed[step->b] = true;
    takes_rows_ |= TakesRow(step->function);
    work_ += WorkOf(step->function);
    ++steps_;
  }
  std::reverse(slots_.begin(), slots_.end());
  Arrange(values, values[result].dims, columns);
  if (columns == kAnyColumns && !takes_rows_) JoinShortRows();
}

void Evaluation::Arrange(const std::vector<Value>& values, const Dims& dims, int64_t columns) {
  // From the last axis on: its size, and the slots that are broadcast along it.
  std::vector<std::pair<int64_t, uint64_t>> axes;
  const auto add_axis = [&](size_t back, bool may_join) {
    uint64_t spread = 0;
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      spread |= uint64_t{FromBack(values[slots_[slot].value].dims, back) == 1} << slot;
    }
    if (may_join && axes.back().second == spread) {
      axes.back().first *= FromBack(dims, back);
    } else {
      axes.emplace_back(FromBack(dims, back), spread);
    }
  };
  size_t back = 0;
  if (takes_rows_) add_axis(back++, false);
  for (; back < dims.size(); ++back) {
    if (FromBack(dims, back) == 1) continue;
    const bool ends_columns = axes.size() == 1 && (takes_rows_ || axes[0].first == columns);
    add_axis(back, !axes.empty() && !ends_columns);
  }
  if (axes.empty()) axes.emplace_back(1, 0);
  columns_ = axes[0].first;
  is_arranged_ = columns == kAnyColumns || columns == columns_;
  is_flat_ = !takes_rows_ && axes.size() == 2 && axes[0].second == axes[1].second;
  if (axes.size() == 1) axes.emplace_back(1, 0);

  for (size_t axis = 1; axis < axes.size(); ++axis) row_dims_.push_back(axes[axis].first);
  for (size_t index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    const auto is_spread = [&](size_t axis) { return axes[axis].second >> index & 1; };
    slot.width = takes_rows_ ? FromBack(values[slot.value].dims, 0) : is_spread(0) ? 1 : columns_;
    widest_ = std::max(widest_, slot.width);
    for (int64_t axis = 1, stride = slot.width; !slot.step && axis < int64_t(axes.size()); ++axis) {
      slot.strides.push_back(is_spread(axis) ? 0 : stride);
      if (!is_spread(axis)) stride *= axes[axis].first;
    }
  }
}

// Rows such as a pixel's three colours would each take a vector, or a whole loop.
void Evaluation::JoinShortRows() {
  constexpr int64_t kShort = 32, kMostJoined = 64;
  const int64_t joined = std::gcd(row_dims_[0], kMostJoined);
  const auto can_join = [this](const Slot& slot) {
    const bool is_one_row =
        std::all_of(slot.strides.begin(), slot.strides.end(), std::logical_not<>());
    return is_one_row || (slot.width == columns_ && slot.strides[0] == columns_);
  };
  if (columns_ > kShort || joined == 1 || !std::all_of(slots_.begin(), slots_.end(), can_join))
    return;
  repeated_ = Buffer(slots_.size() * joined * columns_);
  float* next = repeated_.data();
  for (Slot& slot : slots_) {
    if (slot.width == 1) continue;
    if (!slot.step && slot.strides[0] == 0) {
      const float* row = std::exchange(slot.data, next);
      for (int64_t copy = 0; copy < joined; ++copy) next = std::copy_n(row, columns_, next);
    }
    slot.width *= joined;
    if (!slot.step) slot.strides[0] *= joined;
  }
  row_dims_[0] /= joined;
  widest_ = columns_ *= joined;
}

void Evaluation::Run(Range rows, Range columns, float* out, int64_t out_stride) const {
  if (is_flat_ && columns.size() == columns_ && out_stride == columns_) {
    columns = {rows.begin * columns_, rows.end * columns_};
    rows = {0, 1};
  }
  // A single step keeps nothing, so it has no need of strips.
  const int64_t strip = steps_ == 1 && !takes_rows_ ? INT32_MAX : kStripFloats;
  const int64_t width = takes_rows_ ? widest_ : std::min(columns.size(), strip);
  const int64_t padded = DivideUp(width, kFloatsPerLine) * kFloatsPerLine;
  const int64_t height = std::clamp<int64_t>(strip / padded, 1, rows.size());

  const Buffer scratch = Buffer::Scratch((steps_ - 1) * height * padded);

  for (int64_t row = rows.begin, count; row < rows.end; row += count) {
    count = std::min({height, rows.end - row, row_dims_[0] - row % row_dims_[0]});
    for (int64_t column = columns.begin; column < columns.end; column += width) {
      float* corner = out + (row - rows.begin) * out_stride + column - columns.begin;
      RunStrip(row, column, {corner, out_stride, count, std::min(width, columns.end - column)},
               scratch.data(), padded);
    }
  }
}

void Evaluation::RunStrip(int64_t row, int64_t column, const Rectangle& out, float* scratch,
                          int64_t scratch_stride) const {
  static constexpr float kOne = 1;
  Strip views[Program::kMostValues];
  int64_t widths[Program::kMostValues];
  for (const Slot& slot : slots_) {
    const bool is_spread = slot.width == 1;
    const int64_t width = widths[slot.value] = takes_rows_ || is_spread ? slot.width : out.columns;
    Strip& view = views[slot.value];
    if (slot.step) {
      const Step& step = *slot.step;
      Rectangle to{scratch, is_spread ? 1 : scratch_stride, out.rows,
                   Reduces(step.function) ? widths[step.a] : width};
      if (&slot == &slots_.back()) {
        to.data = out.data, to.stride = out.stride;
      } else {
        scratch += out.rows * scratch_stride;
      }
      form_->step(step, views[step.a],
                  step.b == Step::kNone ? Strip{&kOne, 0, true} : views[step.b], to);
      view = {to.data, to.stride, is_spread};
    } else if (slot.data) {
      int64_t offset = is_spread ? 0 : column;
      for (int64_t axis = 0, rest = row; rest > 0; rest /= row_dims_[axis++]) {
        offset += rest % row_dims_[axis] * slot.strides[axis];
      }
      view = {slot.data + offset, slot.strides[0], is_spread};
    } else {
      view = {out.data, out.stride, is_spread};
    }
  }
}

void Evaluation::RunAll(const Workers& workers, float* out) const {
  const int64_t rows = Elements(row_dims_);
  const int64_t tasks = workers.TasksFor(rows * widest_ * (work_ + kWorkOfMove));
  const int64_t lines = DivideUp(columns_, kFloatsPerLine), row_parts = std::min(tasks, rows);
  const int64_t column_parts = takes_rows_ ? 1 : std::min(tasks / row_parts, lines);
  workers.Run(row_parts * column_parts, [&](int64_t index) {
    const Range share = Range::Part(rows, row_parts, index / column_parts);
    const Range part = Range::Part(lines, column_parts, index % column_parts);
    const Range columns{part.begin * kFloatsPerLine, std::min(part.end * kFloatsPerLine, columns_)};
    Run(share, columns, out + share.begin * columns_ + columns.begin, columns_);
  });
}

}  // namespace tfsmith
