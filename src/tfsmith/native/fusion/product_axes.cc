#include "product_axes.h"

#include <numeric>

#include "absl/strings/str_split.h"

namespace tfsmith {
namespace {

Numbers Ascending(size_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Empty unless `node` is a Transpose that can go with `axes`.
Numbers PermutationOf(const tf::Node* node, const MatrixAxes& axes, Nodes* controls) {
  if (node->type_string() != "Transpose") return {};
  const Numbers permutation = IntegerInput(node, 1, controls).value_or(Numbers());
  Numbers sorted = permutation;
  std::sort(sorted.begin(), sorted.end());
  const bool fits = axes.order.empty() ? sorted.size() >= 2 : sorted.size() == axes.Rank();
  return fits && sorted == Ascending(sorted.size()) ? permutation : Numbers();
}

void Renumber(const Numbers& numbers, MatrixAxes* axes) {
  if (axes->order.empty()) axes->order = Ascending(numbers.size());
  for (int64_t& axis : axes->order) axis = axis == MatrixAxes::kAbsent ? axis : numbers[axis];
}

bool Has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

MatrixAxes AxesOf(const std::string& labels, const std::string& wanted) {
  MatrixAxes axes;
  axes.broadcasts = false;
  for (char label : wanted) axes.order.push_back(labels.find(label));  // npos is kAbsent.
  return axes;
}

// It has one summed label, and its result's last label is in one operand alone: the right.
std::optional<ProductAxes> OfEinsum(const tf::Node* node, bool in_order_of_result) {
  const std::vector<std::string> terms =
      absl::StrSplit(AttrOr<std::string>(node, "equation", ""), absl::ByAnyChar(",->"));
  if (terms.size() != 4 || !terms[2].empty() || terms[3].empty()) return std::nullopt;
  const std::string& result = terms[3];
  const char column = result.back();
  const int right_index = Has(terms[1], column);
  const std::string &left = terms[1 - right_index], &right = terms[right_index];
  std::string summed;
  for (const std::string& term : terms) {
    for (char label : term) {
      const int uses = Has(left, label) + Has(right, label) + Has(result, label);
      if (!absl::ascii_isalpha(label) || term.find(label) != term.rfind(label) || uses < 2)
        return std::nullopt;
      if (&term == &left && !Has(result, label)) summed += label;
    }
  }
  if (summed.size() != 1 || Has(left, column)) return std::nullopt;

  std::string batch;
  char row = '?';
  for (char label : in_order_of_result ? result : left + result) {
    if (label == column || label == summed[0] || Has(batch, label)) continue;
    batch += label;
    if (!Has(right, label)) row = label;
  }
  batch.erase(std::remove(batch.begin(), batch.end(), row), batch.end());
  return ProductAxes{InputOf(node, 1 - right_index), InputOf(node, right_index),
                     AxesOf(left, batch + row + summed), AxesOf(right, batch + summed + column),
                     AxesOf(result, batch + row + column)};
}

}  // namespace

bool MatrixAxes::IsPlain() const { return !is_transposed && order == Ascending(order.size()); }

size_t MatrixAxes::Rank() const {
  return order.size() - std::count(order.begin(), order.end(), kAbsent);
}

std::optional<ProductAxes> ProductAxes::Of(const tf::Node* node, bool in_order_of_result) {
  if (!IsProduct(node)) return std::nullopt;
  if (node->type_string() == "Einsum") return OfEinsum(node, in_order_of_result);
  const bool is_single = node->type_string() == "MatMul";
  const Numbers order = Ascending(is_single ? 2 : 0);
  return ProductAxes{InputOf(node, 0),
                     InputOf(node, 1),
                     {order, AttrOr(node, is_single ? "transpose_a" : "adj_x", false)},
                     {order, AttrOr(node, is_single ? "transpose_b" : "adj_y", false)},
                     {order}};
}

void ProductAxes::AbsorbTransposes(const tf::Edge** edge, MatrixAxes* axes, Nodes* controls) {
  for (Numbers permutation;
       !(permutation = PermutationOf((*edge)->src(), *axes, controls)).empty();) {
    Renumber(permutation, axes);
    CollectControls((*edge)->src(), controls);
    *edge = InputOf((*edge)->src(), 0);
  }
}

void ProductAxes::AbsorbFollowingTransposes(Nodes* members, Nodes* controls) {
  while (const tf::Edge* edge = OnlyReader(members->back())) {
    const Numbers permutation = PermutationOf(edge->dst(), result, controls);
    // The kernel writes whole rows.
    if (permutation.empty() || permutation.back() + 1 != static_cast<int64_t>(permutation.size()))
      return;
    Numbers inverse(permutation.size());
    for (size_t axis = 0; axis < permutation.size(); ++axis) inverse[permutation[axis]] = axis;
    Renumber(inverse, &result);
    members->push_back(edge->dst());
  }
}

}  // namespace tfsmith
