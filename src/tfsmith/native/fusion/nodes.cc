#include "nodes.h"

#include "constant.h"
#include "tensorflow/core/graph/algorithm.h"

namespace tfsmith {
namespace {

std::optional<tf::Tensor> SmallInput(const tf::Node* node, int index, Nodes* controls) {
  constexpr int64_t kMostElements = 64;
  const tf::Node* constant = ConstantInput(node, index, controls);
  tf::Tensor tensor;
  if (!constant || !constant->IsConstant() ||
      ShapeOfConstant(constant).num_elements() > kMostElements ||
      !tensor.FromProto(constant->attrs().Find("value")->tensor())) {
    return std::nullopt;
  }
  return tensor;
}

}  // namespace

const tf::Edge* InputOf(const tf::Node* node, int index) {
  const tf::Edge* edge = nullptr;
  node->input_edge(index, &edge).IgnoreError();  // The graph's constructor checked the count.
  return edge;
}

bool IsProduct(const tf::Node* node) {
  const std::string& op = node->type_string();
  return (op == "MatMul" || op == "BatchMatMulV2" || op == "BatchMatMulV3" || op == "Einsum") &&
         node->input_types() == tf::DataTypeVector(2, tf::DT_FLOAT) &&
         node->output_type(0) == tf::DT_FLOAT;
}

const tf::Edge* OnlyReader(const tf::Node* node) {
  const tf::Edge* found = nullptr;
  for (const tf::Edge* edge : node->out_edges()) {
    if (edge->dst()->IsSink()) continue;
    if (found || edge->IsControlEdge()) return nullptr;
    found = edge;
  }
  const bool is_near =
      found && found->dst()->assigned_device_name() == node->assigned_device_name();
  return is_near ? found : nullptr;
}

bool CollectControls(const tf::Node* node, Nodes* controls) {
  const size_t before = controls->size();
  for (const tf::Edge* edge : node->in_edges()) {
    if (edge->IsControlEdge() && edge->src()->IsOp()) controls->push_back(edge->src());
  }
  return controls->size() > before;
}

const tf::Node* ConstantInput(const tf::Node* node, int index, Nodes* controls) {
  Nodes found;
  for (bool in_other_frame = false;; index = 0) {
    node = InputOf(node, index)->src();
    in_other_frame |= node->IsEnter();
    if (CollectControls(node, &found) && in_other_frame) return nullptr;
    if (node->IsConstant() || node->type_string() == kConstantOp) break;
    if (!node->IsIdentity() && !(node->IsEnter() && AttrOr(node, "is_constant", false))) {
      return nullptr;
    }
  }
  const tf::TensorProto& value = node->attrs().Find("value")->tensor();
  if (value.dtype() != node->output_type(0) || !tf::TensorShape::IsValid(value.tensor_shape())) {
    return nullptr;
  }
  controls->insert(controls->end(), found.begin(), found.end());
  return node;
}

tf::TensorShape ShapeOfConstant(const tf::Node* constant) {
  return tf::TensorShape(constant->attrs().Find("value")->tensor().tensor_shape());
}

std::optional<Numbers> IntegerInput(const tf::Node* node, int index, Nodes* controls) {
  const std::optional<tf::Tensor> tensor = SmallInput(node, index, controls);
  if (!tensor) return std::nullopt;
  const int64_t count = tensor->NumElements();
  if (const auto* data = static_cast<const int32_t*>(tensor->data());
      tensor->dtype() == tf::DT_INT32) {
    return Numbers(data, data + count);
  }
  if (const auto* data = static_cast<const int64_t*>(tensor->data());
      tensor->dtype() == tf::DT_INT64) {
    return Numbers(data, data + count);
  }
  return std::nullopt;
}

std::optional<float> ScalarInput(const tf::Node* node, int index, Nodes* controls) {
  const std::optional<tf::Tensor> tensor = SmallInput(node, index, controls);
  if (!tensor || tensor->dtype() != tf::DT_FLOAT || tensor->dims() > 0) return std::nullopt;
  return *static_cast<const float*>(tensor->data());
}

Order::Order(const tf::Graph& graph) : positions_(graph.num_node_ids(), -1) {
  Nodes nodes;
  tf::GetReversePostOrder(graph, &nodes, tf::NodeComparatorID(),
                          [](const tf::Edge& edge) { return !edge.src()->IsNextIteration(); });
  for (const tf::Node* node : nodes) {
    bool varies = node->IsControlFlow() || node->op_def().is_stateful();
    for (const tf::Edge* edge : node->in_edges()) {
      varies |= !edge->IsControlEdge() && PositionOf(edge->src()) >= 0;
    }
    if (!varies) continue;
    positions_[node->id()] = varying_.size();
    varying_.push_back(node->id());
  }
}

}  // namespace tfsmith
