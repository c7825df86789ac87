#include "reading.h"

namespace tfsmith {
namespace {

bool IsSameTensor(const tf::Edge* a, const tf::Edge* b) {
  return a->src() == b->src() && a->src_output() == b->src_output();
}

// The node of a value that is computed in the loop, if its op is `op`.
const tf::Node* ComputedBy(const tf::Edge* edge, const char* op) {
  edge = OriginOf(edge);
  return !edge->dst()->IsEnter() && edge->src()->type_string() == op ? edge->src() : nullptr;
}

// Every variable of integers is held to be one.
bool IsCounter(const tf::Edge* edge) {
  const tf::Node* merge = ComputedBy(edge, "Merge");
  return merge && merge->output_type(0) == tf::DT_INT32;
}

// Follows a node that swaps a sequence's first two axes, or reverses its time.
bool Rearrange(const tf::Node* node, Layout* layout, Nodes* waits) {
  const std::string& op = node->type_string();
  if (op == "Transpose" && IntegerInput(node, 1, waits) == Numbers{1, 0, 2}) {
    layout->time_axis = 1 - layout->time_axis;
  } else if (op == "ReverseV2" && IntegerInput(node, 1, waits) == Numbers{layout->time_axis}) {
    layout->is_reversed = !layout->is_reversed;
  } else {
    return false;
  }
  return true;
}

bool HasControls(const tf::Node* node) {
  Nodes controls;
  return CollectControls(node, &controls);
}

// Merges a list's element shape into `shape`.
bool Narrow(const std::optional<Numbers>& given, Numbers* shape) {
  if (given == Numbers{-1}) return true;
  if (!given || given->size() != 2) return false;
  for (int axis : {0, 1}) {
    const int64_t size = (*given)[axis];
    if ((*shape)[axis] == -1) (*shape)[axis] = size;
    if (size < -1 || (size != -1 && size != (*shape)[axis])) return false;
  }
  return true;
}

}  // namespace

bool Reading::Read(tf::Node* condition) {
  const Nodes frame = members = FrameAround(condition);
  Nodes states;
  for (tf::Node* node : frame) {
    if (node->IsEnter()) entrances.push_back(node);
    if (node->IsExit() && !ReadExit(node)) return false;
    if (!node->IsMerge() || IsUnchanging(node)) continue;
    if (node->output_type(0) == tf::DT_FLOAT) states.push_back(node);
    if (node->output_type(0) == tf::DT_INT32 && !ReadCounter(node)) return false;
    // Nothing stacks this list, but the loop was not cut down to what it needs.
    const tf::Node* write = ComputedBy(NextOf(node), "TensorListSetItem");
    if (write && OriginOf(InputOf(write, 0))->src() == node) read_.insert(write);
  }
  if (roots_.empty() || !body_.Read(states, roots_) || body_.factors.empty() || !ReadLeaves() ||
      !ReadCondition(InputOf(condition, 0)) || !ReadResults() || !HasSettledShapes()) {
    return false;
  }
  for (const tf::Node* entrance : entrances) {
    CollectControls(entrance, &waits);
    if (read_.count(entrance) || ConstantInput(entrance, 0, &waits)) continue;
    waits.push_back(InputOf(entrance, 0)->src());
  }
  ThinWaits();
  return std::all_of(frame.begin(), frame.end(), [this](const tf::Node* node) {
    return IsPlumbing(node) || read_.count(node) || body_.nodes.count(node);
  });
}

Recurrence Reading::Finish() {
  for (const auto& [term, constant, packing] : body_.factors) {
    const HeldWeights& held = loop_.weights.emplace_back(site_, constant, packing);
    if (held.weights) body_.cell.terms[term].matrix = &held->matrix();
  }
  loop_.cell = std::move(body_.cell);
  loop_.cell.Plan();
  return std::move(loop_);
}

// An inlined function waits for all its inputs, which would keep lists and unpacked weights alive.
void Reading::ThinWaits() {
  Nodes pending = std::exchange(waits, {});
  std::set<const tf::Node*> seen = lists_;
  while (!pending.empty()) {
    tf::Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    if (node->num_inputs() == 0 && IsPlumbing(node)) {
      CollectControls(node, &pending);
    } else {
      waits.push_back(node);
    }
  }
}

void Reading::TakeList(const tf::Edge* entrance) {
  read_.insert(entrance->dst());
  lists_.insert(entrance->src());
  CollectControls(entrance->src(), &waits);
}

int Reading::InputFor(const tf::Edge* edge) {
  if (edge->dst()->IsEnter()) read_.insert(edge->dst());
  const auto result = std::find(earlier_.begin(), earlier_.end(), edge->src());
  if (result != earlier_.end()) return Recurrence::kEarlier + (result - earlier_.begin());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (IsSameTensor(inputs[index], edge)) return index;
  }
  inputs.push_back(edge);
  return inputs.size() - 1;
}

const tf::Edge* Reading::SourceOf(const tf::Edge* edge, Layout* layout) {
  while (!std::count(earlier_.begin(), earlier_.end(), edge->src()) &&
         Rearrange(edge->src(), layout, &waits)) {
    CollectControls(edge->src(), &waits);
    edge = InputOf(edge->src(), 0);
  }
  return edge;
}

// Of `shape(x)[0]`, where x is one of the sequences. Often it is a transposed copy, which nothing
// else would need.
std::optional<Recurrence::Count> Reading::SizeOf(const tf::Edge* edge) {
  const tf::Node* slice = edge->src();
  const auto is = [&](int index, int value) {
    return IntegerInput(slice, index, &waits) == Numbers{value};
  };
  if (slice->type_string() != "StridedSlice" || AttrOr(slice, "shrink_axis_mask", 0) != 1 ||
      AttrOr(slice, "ellipsis_mask", 0) || AttrOr(slice, "new_axis_mask", 0) || !is(1, 0) ||
      !is(2, 1) || !is(3, 1)) {
    return std::nullopt;
  }
  const tf::Node* shape = InputOf(slice, 0)->src();
  if (shape->type_string() != "Shape") return std::nullopt;
  Layout layout;
  const tf::Edge* source = SourceOf(InputOf(shape, 0), &layout);
  const auto is_it = [source](const tf::Edge* each) { return IsSameTensor(each, source); };
  if (std::none_of(sources.begin(), sources.end(), is_it)) return std::nullopt;
  CollectControls(slice, &waits), CollectControls(shape, &waits);
  return Count{0, InputFor(source), layout.time_axis};
}

Recurrence::Count Reading::CountOf(const tf::Edge* edge) {
  const std::optional<Count> size = SizeOf(edge);
  if (size) read_.insert(edge->dst());
  return size ? *size : Count{0, InputFor(edge)};
}

// Zeros for each member of a sequence are a constant row.
Recurrence::Matrix Reading::MatrixOf(int term, const tf::Edge* entrance) {
  const int64_t width = body_.cell.terms[term].width;
  const tf::Node* fill = entrance->src();
  const tf::Node* pack = fill->type_string() == "Fill" ? InputOf(fill, 0)->src() : nullptr;
  if (pack && pack->type_string() == "Pack" && pack->num_inputs() == 2 &&
      IntegerInput(pack, 1, &waits) == Numbers{width}) {
    const std::optional<float> value = ScalarInput(fill, 1, &waits);
    const std::optional<Count> rows = SizeOf(InputOf(pack, 0));
    for (const Recurrence::Sequence& each : loop_.sequences) {
      if (!value || !rows || rows->input != each.input || rows->axis == each.layout.time_axis) {
        continue;
      }
      CollectControls(fill, &waits), CollectControls(pack, &waits);
      read_.insert(entrance->dst());
      const tf::Tensor row(tf::DT_FLOAT, {1, width});
      std::fill_n(FloatsOf(row), width, *value);
      return {term, Recurrence::kNone, row};
    }
  }
  return {term, InputFor(entrance)};
}

bool Reading::ReadCounter(const tf::Node* merge) {
  const tf::Node* sum = ComputedBy(NextOf(merge), "AddV2");
  read_.insert(sum);
  return sum && IsCounter(InputOf(sum, 0)) && IntegersInLoop(sum, 1) == Numbers{1} &&
         IntegerInput(FirstOf(merge)->dst(), 0, &waits) == Numbers{0};
}

bool Reading::ReadCondition(const tf::Edge* edge) {
  // TensorFlow adds one if it does not know that the limit is a scalar.
  if (const tf::Node* squeeze = ComputedBy(edge, "Squeeze")) {
    read_.insert(squeeze);
    return ReadCondition(InputOf(squeeze, 0));
  }
  if (const tf::Node* both = ComputedBy(edge, "LogicalAnd")) {
    return !read_.insert(both).second ||
           (ReadCondition(InputOf(both, 0)) && ReadCondition(InputOf(both, 1)));
  }
  const tf::Node* less = ComputedBy(edge, "Less");
  if (!less || !IsCounter(InputOf(less, 0))) return false;
  read_.insert(less);
  if (const Numbers limit = IntegersInLoop(less, 1).value_or(Numbers()); limit.size() == 1) {
    loop_.limits.push_back({limit[0]});
    return true;
  }
  const tf::Edge* limit = OriginOf(InputOf(less, 1));
  if (!limit->dst()->IsEnter()) return false;
  loop_.limits.push_back(CountOf(limit));
  return true;
}

bool Reading::ReadExit(tf::Node* exit) {
  const tf::Node* merge = ComputedBy(InputOf(exit, 0), "Merge");
  Nodes readers;
  for (const tf::Edge* edge : exit->out_edges()) {
    if (!edge->IsControlEdge()) readers.push_back(edge->dst());
  }
  if (readers.empty()) return true;
  if (!merge) return false;
  if (exit->output_type(0) != tf::DT_FLOAT) {
    tf::Node* reader = readers[0];
    for (; reader->IsIdentity() && OnlyReader(reader); reader = OnlyReader(reader)->dst()) {
      if (HasControls(reader)) return false;
      members.push_back(reader);
    }
    return readers.size() == 1 && ReadList(merge, reader);
  }
  loop_.results.push_back({Term::kNone, InputFor(FirstOf(merge))});
  roots_.push_back(NextOf(merge));
  pending_.push_back({});
  ends.push_back(exit);
  return true;
}

bool Reading::ReadList(const tf::Node* merge, tf::Node* stack) {
  const tf::Node* reserve = FirstOf(merge)->src();
  const tf::Node* write = ComputedBy(NextOf(merge), "TensorListSetItem");
  if (stack->type_string() != "TensorListStack" || HasControls(stack) ||
      stack->output_type(0) != tf::DT_FLOAT || reserve->type_string() != "TensorListReserve" ||
      AttrOr(reserve, "element_dtype", tf::DT_INVALID) != tf::DT_FLOAT || !write ||
      write->input_type(2) != tf::DT_FLOAT || OriginOf(InputOf(write, 0))->src() != merge ||
      AttrOr(write, "resize_if_index_out_of_bounds", false)) {
    return false;
  }
  Recurrence::Result list{Term::kNone};
  list.is_overwritten = IntegersInLoop(write, 1) == Numbers{0};
  list.wanted_size = AttrOr<int64_t>(stack, "num_elements", -1);
  Nodes later;  // Constants after the loop may wait for it.
  Numbers shape = {-1, -1};
  if ((!list.is_overwritten && !IsCounter(InputOf(write, 1))) ||
      !Narrow(IntegerInput(reserve, 0, &waits), &shape) ||
      !Narrow(IntegerInput(stack, 1, &later), &shape) || shape[1] == -1) {
    return false;
  }
  list.members = shape[0];
  members.push_back(stack);
  while (const tf::Edge* edge = OnlyReader(members.back())) {
    if (HasControls(edge->dst()) || !Rearrange(edge->dst(), &list.layout, &later)) break;
    members.push_back(edge->dst());
  }
  TakeList(FirstOf(merge));
  loop_.results.push_back(list);
  roots_.push_back(InputOf(write, 2));
  pending_.push_back({InputOf(reserve, 1), shape[1]});
  ends.push_back(members.back());
  return true;
}

bool Reading::ReadLeaves() {
  std::vector<std::pair<int, const tf::Edge*>> entering;
  for (const auto& [term, origin, constant] : body_.leaves) {
    const tf::Node* node = origin->src();
    if (constant.NumElements() > 0) {
      loop_.matrices.push_back({term, Recurrence::kNone, constant});
    } else if (origin->dst()->IsEnter() || node->IsMerge()) {
      entering.emplace_back(term, origin->dst()->IsEnter() ? origin : FirstOf(node));
    } else {
      if (!IsCounter(InputOf(node, 1))) return false;
      const tf::Edge* list = OriginOf(InputOf(node, 0));
      TakeList(list);
      Layout layout;
      sources.push_back(SourceOf(InputOf(list->src(), 0), &layout));
      const int64_t members = (*IntegerInput(list->src(), 1, &waits))[0];
      loop_.sequences.push_back({term, InputFor(sources.back()), layout, members});
    }
  }
  for (const auto& [term, entrance] : entering) loop_.matrices.push_back(MatrixOf(term, entrance));
  // A loop on constants would be folded, on a temporary device that does not have our layers.
  return std::any_of(sources.begin(), sources.end(), [this](const tf::Edge* edge) {
    return site_->order.PositionOf(edge->src()) >= 0 || edge->src()->type_string() == kRecurrentOp;
  });
}

bool Reading::ReadResults() {
  for (size_t index = 0; index < pending_.size(); ++index) {
    Recurrence::Result& result = loop_.results[index];
    result.term = body_.cell.results[index];
    if (!pending_[index].size) continue;
    if (body_.cell.terms[result.term].width != pending_[index].width) return false;
    result.size = CountOf(pending_[index].size);
  }
  return true;
}

// A cell's terms have set widths, and one number of rows. That has to follow from the graph: any
// other shapes must be such as broadcast to those, or such as TensorFlow would refuse too.
bool Reading::HasSettledShapes() {
  const std::vector<Term>& terms = body_.cell.terms;
  const int count = terms.size();
  std::vector<uint64_t> sequences(count);  // Those that a term depends on.
  std::vector<char> is_needed(count), is_bounded(count), is_exact(count);
  if (loop_.sequences.size() >= 64) return false;
  uint64_t all = 0;
  for (const auto& each : loop_.sequences) all |= sequences[each.term] = all + 1;
  for (size_t index = 0; index < pending_.size(); ++index) {
    is_needed[loop_.results[index].term] = true;
    is_bounded[loop_.results[index].term] |= pending_[index].size != nullptr;
  }
  // What is known crosses one state in each round.
  for (size_t round = 0; round <= loop_.matrices.size(); ++round) {
    for (int forward = 0, back = count - 1; forward < count; ++forward, --back) {
      const Term &early = terms[forward], &term = terms[back];
      for (int read : {early.a, early.b, early.mask, early.next}) {
        if (read != Term::kNone) sequences[forward] |= sequences[read];
      }
      const bool is_product = term.kind == Term::kProduct;
      const bool takes_row = term.kind == Term::kSlice || TakesRow(term.step.function);
      for (int read : {term.a, term.b, term.next}) {
        if (read == Term::kNone) continue;
        const bool shows_width = terms[read].width > 1 || (term.width == 1 && !takes_row);
        is_needed[read] |= is_needed[back];
        is_bounded[read] |= is_product || (is_bounded[back] && shows_width);
        is_exact[read] |=
            is_product || takes_row || (is_exact[back] && read == term.a && term.b == Term::kNone);
      }
    }
  }
  std::vector<Recurrence::Matrix>& matrices = loop_.matrices;
  const auto is_idle = [&](const Recurrence::Matrix& matrix) { return !is_needed[matrix.term]; };
  matrices.erase(std::remove_if(matrices.begin(), matrices.end(), is_idle), matrices.end());
  for (Recurrence::Matrix& matrix : matrices) {
    if (!is_bounded[matrix.term] && matrix.input != Recurrence::kNone) return false;
    matrix.may_spread = !is_exact[matrix.term];
  }
  return std::all_of(loop_.results.begin(), loop_.results.end(),
                     [&](const auto& result) { return sequences[result.term] == all; });
}

}  // namespace tfsmith
