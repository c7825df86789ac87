#include "body.h"

#include <numeric>

#include "native/fusion/formula.h"

namespace tfsmith {
namespace {

constexpr int kNoTerm = Term::kNone;

const tf::Node* ConstantAt(const tf::Edge* origin) {
  Nodes waits;  // Those outside the loop are found from its entrances.
  return ConstantInput(origin->dst(), origin->dst_input(), &waits);
}

bool IsLastAxis(int64_t axis) { return axis == 1 || axis == -1; }

// The columns that an output of a Split or a SplitV has.
std::optional<Range> SplitColumns(const tf::Node* node, int output, int64_t width) {
  const bool is_even = node->type_string() == "Split";
  const size_t parts = node->num_outputs();
  const Numbers axis = IntegersInLoop(node, is_even ? 0 : 2).value_or(Numbers());
  Numbers sizes =
      is_even ? Numbers(parts, width / parts) : IntegersInLoop(node, 1).value_or(Numbers());
  const auto is_wrong = [width](int64_t size) { return size < -1 || size > width; };
  if (axis.size() != 1 || !IsLastAxis(axis[0]) || sizes.size() != parts ||
      std::any_of(sizes.begin(), sizes.end(), is_wrong)) {
    return std::nullopt;
  }
  const auto sum = [&](size_t count) { return std::reduce(sizes.begin(), sizes.begin() + count); };
  if (const auto open = std::find(sizes.begin(), sizes.end(), -1); open != sizes.end()) {
    *open += width - sum(parts);
  }
  if (sum(parts) != width || *std::min_element(sizes.begin(), sizes.end()) < 0) return std::nullopt;
  return Range{sum(output), sum(output + 1)};
}

// Of x[:, begin:end] or x[..., begin:end].
std::optional<Range> SlicedColumns(const tf::Node* node, int64_t width) {
  const auto mask = [node](const char* name) { return AttrOr(node, name, 0); };
  const Numbers begin = IntegersInLoop(node, 1).value_or(Numbers());
  const Numbers end = IntegersInLoop(node, 2).value_or(Numbers());
  if (begin.size() != 2 || end.size() != 2 || IntegersInLoop(node, 3) != Numbers{1, 1} ||
      mask("new_axis_mask") || mask("shrink_axis_mask") || (mask("ellipsis_mask") & ~1) ||
      !((mask("ellipsis_mask") | (mask("begin_mask") & mask("end_mask"))) & 1)) {
    return std::nullopt;
  }
  const auto place = [width](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + width : at, 0, width);
  };
  return Range{mask("begin_mask") & 2 ? 0 : place(begin[1]),
               mask("end_mask") & 2 ? width : place(end[1])};
}

}  // namespace

std::optional<Numbers> IntegersInLoop(const tf::Node* node, int index) {
  const tf::Edge* origin = OriginOf(InputOf(node, index));
  Nodes waits;
  return IntegerInput(origin->dst(), origin->dst_input(), &waits);
}

bool Body::Read(const Nodes& states, const std::vector<const tf::Edge*>& roots) {
  constexpr int kMostReadings = 16;
  for (int reading = 0; reading < kMostReadings; ++reading) {
    cell = {}, leaves.clear(), factors.clear(), terms_.clear();
    has_widened_ = false, fits_ = true;
    for (const tf::Edge* root : roots) {
      cell.results.push_back(TermOf(root));
      if (cell.results.back() == kNoTerm) return false;
    }
    for (const tf::Node* state : states) {
      if (TermOf(NextOf(state)) == kNoTerm) return false;
    }
    for (const Leaf& leaf : leaves) {
      if (cell.terms[leaf.term].kind != Term::kState) continue;
      const tf::Edge* origin = OriginOf(NextOf(leaf.origin->src()));
      const int next = cell.terms[leaf.term].next = terms_[{origin->src(), origin->src_output()}];
      Widen(leaf.origin, WidthOf(next));
      fits_ &= WidthOf(next) == WidthOf(leaf.term);
    }
    if (!has_widened_) return fits_;
  }
  return false;
}

int Body::TermOf(const tf::Edge* edge) {
  const tf::Edge* origin = OriginOf(edge);
  const End end(origin->src(), origin->src_output());
  if (const auto found = terms_.find(end); found != terms_.end()) return found->second;
  const int term = ReadNew(origin);
  nodes.insert(origin->src());
  return terms_[end] = term;
}

int Body::ReadNew(const tf::Edge* origin) {
  const tf::Node* node = origin->src();
  const std::string& op = node->type_string();
  const tf::DataType type = node->output_type(origin->src_output());
  const bool is_outside = origin->dst()->IsEnter();
  if (type != tf::DT_FLOAT && (type != tf::DT_BOOL || is_outside)) return kNoTerm;
  if (op == "TensorListGetItem" && !is_outside) {
    const tf::Edge* list = OriginOf(InputOf(node, 0));
    if (!list->dst()->IsEnter() || list->src()->type_string() != "TensorListFromTensor" ||
        list->src()->input_type(0) != type) {
      return kNoTerm;
    }
    Nodes waits;
    const Numbers shape = IntegerInput(list->src(), 1, &waits).value_or(Numbers());
    const bool is_known = shape.size() == 2 && shape[0] >= -1 && shape[1] > 0;
    if (!is_known || (type == tf::DT_BOOL && shape[1] != 1)) return kNoTerm;
    return AddLeaf(Term::kGiven, shape[1], origin);
  }
  if (op == "Tile" && !is_outside) {
    return IntegersInLoop(node, 1) == Numbers{1, 1} ? InputTerm(node, 0) : kNoTerm;
  }
  if (type != tf::DT_FLOAT) return kNoTerm;

  if (const tf::Node* constant = ConstantAt(origin)) return ReadConstant(origin, constant);
  if (is_outside || node->IsMerge()) {
    const int64_t width = widths_.try_emplace({node, origin->src_output()}, 1).first->second;
    return AddLeaf(is_outside ? Term::kGiven : Term::kState, width, origin);
  }
  if (op == "MatMul") return ReadProduct(node);
  if (op == "Split" || op == "SplitV" || op == "StridedSlice") {
    return ReadColumns(node, origin->src_output());
  }
  if (op == "Fill" || op == "OnesLike" || op == "ZerosLike") return ReadFilled(node);
  if (op != "SelectV2") return ReadActivation(node);
  const int mask = InputTerm(node, 0), a = InputTerm(node, 1), b = InputTerm(node, 2);
  if (mask == kNoTerm || a == kNoTerm || b == kNoTerm) return kNoTerm;
  return AddBroadcast({Term::kSelect, 0, a, b, mask});
}

int Body::ReadConstant(const tf::Edge* origin, const tf::Node* node) {
  const tf::TensorShape shape = ShapeOfConstant(node);
  tf::core::RefCountPtr<Constant> constant;
  tf::Tensor values;
  if (shape.dims() > 2 || shape.num_elements() == 0 ||
      !Constant::Of(node, site_->resources, &constant).ok() || !constant->Values(&values).ok()) {
    return kNoTerm;
  }
  const int64_t width = shape.dims() > 0 ? shape.dim_size(shape.dims() - 1) : 1;
  if (width < shape.num_elements()) {
    const int term = AddLeaf(Term::kGiven, width, origin);
    leaves.back().constant = values;
    return term;
  }
  Term row{Term::kRow, width};
  row.row.assign(FloatsOf(values), FloatsOf(values) + width);
  return cell.Add(std::move(row));
}

int Body::ReadProduct(const tf::Node* node) {
  const tf::Node* constant = ConstantAt(OriginOf(InputOf(node, 1)));
  if (!constant || AttrOr(node, "transpose_a", false)) return kNoTerm;
  const tf::TensorShape shape = ShapeOfConstant(constant);
  const int a = InputTerm(node, 0);
  if (a == kNoTerm || shape.dims() != 2 || shape.num_elements() == 0) return kNoTerm;
  const bool is_transposed = AttrOr(node, "transpose_b", false);
  const int64_t depth = shape.dim_size(is_transposed);
  Suggest(a, depth);
  fits_ &= WidthOf(a) == depth;
  const int term = cell.Add({Term::kProduct, shape.dim_size(!is_transposed), a});
  factors.push_back({term, constant, {depth, is_transposed}});
  return term;
}

int Body::ReadColumns(const tf::Node* node, int output) {
  const int a = InputTerm(node, node->type_string() == "Split");
  if (a == kNoTerm) return kNoTerm;
  const std::optional<Range> columns = node->type_string() == "StridedSlice"
                                           ? SlicedColumns(node, WidthOf(a))
                                           : SplitColumns(node, output, WidthOf(a));
  if (!columns || columns->size() <= 0) return kNoTerm;
  Term slice{Term::kSlice, columns->size(), a};
  slice.first = columns->begin;
  return cell.Add(std::move(slice));
}

int Body::ReadFilled(const tf::Node* node) {
  constexpr int64_t kWidest = 1 << 20;
  std::optional<float> value = node->type_string() == "OnesLike";
  Numbers dims;
  if (node->type_string() == "Fill") {
    Nodes waits;
    value = ScalarInput(node, 1, &waits);
    dims = IntegersInLoop(node, 0).value_or(Numbers());
    if (dims.size() != 2) {
      const tf::Edge* shape = OriginOf(InputOf(node, 0));
      if (shape->dst()->IsEnter() || shape->src()->type_string() != "Shape") return kNoTerm;
      nodes.insert(node = shape->src());
    }
  }
  if (dims.size() != 2) {
    const int like = InputTerm(node, 0);
    dims = {1, like == kNoTerm ? 0 : WidthOf(like)};
  }
  if (!value || dims[0] < 1 || dims[1] < 1 || dims[1] > kWidest) return kNoTerm;
  Term row{Term::kRow, dims[1]};
  row.row.assign(row.width, *value);
  return cell.Add(std::move(row));
}

int Body::ReadActivation(const tf::Node* node) {
  using F = Function;
  const auto step_of = [](Function function, Affine after = {}, Clamp clamp = {}) {
    return Step{function, 0, Step::kNone, {}, after, clamp};
  };
  if (const std::string& op = node->type_string(); op == "Softsign" || op == "Selu") {
    constexpr float kScale = 1.05070099f, kScaleOfNegative = 1.75809934f;
    const int x = InputTerm(node, 0);
    if (x == kNoTerm) return kNoTerm;
    if (op == "Softsign") return AddStep(step_of(F::kDiv), x, AddStep(step_of(F::kAbs, {1, 1}), x));
    const int above = AddStep(step_of(F::kClamp, {kScale}, {0, kInfinity}), x);
    const int below = AddStep(step_of(F::kClamp, {}, {-kInfinity, 0}), x);
    return AddStep(step_of(F::kAdd), above, AddStep(step_of(F::kElu, {kScaleOfNegative}), below));
  }
  Nodes waits;
  const std::optional<NodeStep> found = StepOfNode(node, &waits);
  if (!found || !IsLastAxis(found->step.axis)) return kNoTerm;
  const int a = TermOf(found->a), b = found->b ? TermOf(found->b) : kNoTerm;
  if (a == kNoTerm || (found->b && b == kNoTerm)) return kNoTerm;
  if (found->step.function == F::kBiasAdd) {
    const tf::Node* bias = ConstantAt(OriginOf(found->b));
    fits_ &= bias && ShapeOfConstant(bias).dims() == 1 && WidthOf(a) == WidthOf(b);
  }
  return found->IsCopy() ? a : AddStep(found->step, a, b);
}

int Body::AddLeaf(Term::Kind kind, int64_t width, const tf::Edge* origin) {
  return leaves.emplace_back(Leaf{cell.Add({kind, width}), origin}).term;
}

int Body::AddStep(const Step& step, int a, int b) {
  Term term{Term::kStep, Reduces(step.function) ? 1 : WidthOf(a), a, b};
  term.step = step;
  return b == kNoTerm ? cell.Add(std::move(term)) : AddBroadcast(std::move(term));
}

int Body::AddBroadcast(Term term) {
  term.width = std::max(WidthOf(term.a), WidthOf(term.b));
  for (int operand : {term.a, term.b}) {
    Suggest(operand, term.width);
    fits_ &= WidthOf(operand) == 1 || WidthOf(operand) == term.width;
  }
  return cell.Add(std::move(term));
}

void Body::Suggest(int term, int64_t width) {
  for (const Leaf& leaf : leaves) {
    if (leaf.term == term && leaf.origin->dst()->IsEnter()) Widen(leaf.origin, width);
  }
}

void Body::Widen(const tf::Edge* origin, int64_t width) {
  const auto found = widths_.find({origin->src(), origin->src_output()});
  if (found == widths_.end() || found->second >= width) return;
  found->second = width;
  has_widened_ = true;
}

}  // namespace tfsmith
