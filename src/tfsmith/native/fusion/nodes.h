// Reading a graph's nodes.
#ifndef TFSMITH_FUSION_NODES_H_
#define TFSMITH_FUSION_NODES_H_

#include <optional>
#include <string>
#include <vector>

#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/graph/graph.h"

namespace tfsmith {

namespace tf = tensorflow;

using Nodes = std::vector<tf::Node*>;
using Numbers = std::vector<int64_t>;

template <class T>
T AttrOr(const tf::Node* node, const char* name, T fallback) {
  T value{};
  return tf::TryGetNodeAttr(node->attrs(), name, &value) ? value : fallback;
}

const tf::Edge* InputOf(const tf::Node* node, int index);

// A MatMul, BatchMatMul or Einsum of two float32 tensors.
bool IsProduct(const tf::Node* node);

// The edge to the only node that reads `node`, or null. A fetch is a reader too.
const tf::Edge* OnlyReader(const tf::Node* node);

// True if the node has control inputs, which are added to `controls`.
bool CollectControls(const tf::Node* node, Nodes* controls);

// The constant behind an input, or null. It may be outside the loop that `node` is in. Whatever
// takes its place has to wait for `controls`.
const tf::Node* ConstantInput(const tf::Node* node, int index, Nodes* controls);
tf::TensorShape ShapeOfConstant(const tf::Node* constant);

// The values of a small constant input.
std::optional<Numbers> IntegerInput(const tf::Node* node, int index, Nodes* controls);
std::optional<float> ScalarInput(const tf::Node* node, int index, Nodes* controls);

// The graph's nodes, each after its inputs, as if no loop went round.
class Order {
 public:
  explicit Order(const tf::Graph& graph);

  // The ids of those that depend on a feed, a loop or state. The rest may yet be folded into
  // constants, on a temporary device that does not have our layers.
  const std::vector<int>& varying() const { return varying_; }

  // Among those, or -1. A node that was added later has none.
  int PositionOf(const tf::Node* node) const {
    return node->id() < static_cast<int>(positions_.size()) ? positions_[node->id()] : -1;
  }

 private:
  std::vector<int> varying_, positions_;
};

}  // namespace tfsmith

#endif
