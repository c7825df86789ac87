#include "frame.h"

#include "native/fusion/constant.h"

namespace tfsmith {
namespace {

const tf::Edge* PastCopies(const tf::Edge* edge) {
  while (edge->src()->IsIdentity() || edge->src()->IsSwitch()) edge = InputOf(edge->src(), 0);
  return edge;
}

const tf::Edge* InputThrough(const tf::Node* merge, const char* op) {
  for (int index : {0, 1}) {
    const tf::Node* source = InputOf(merge, index)->src();
    if (source->type_string() == op) return InputOf(source, 0);
  }
  return nullptr;
}

bool IsInShape(const tf::Node* node, const tf::Node* condition) {
  if (node->IsMerge()) return node->num_inputs() == 2 && FirstOf(node) && NextOf(node);
  if (node->IsSwitch()) {
    return node->type_string() == "Switch" && InputOf(node, 1)->src() == condition;
  }
  if (node->IsExit()) return InputOf(node, 0)->src()->IsSwitch();
  return node == condition || !node->IsLoopCond();
}

// Only an Exit reads what a Switch gives at the end, and nothing reads a Merge's index.
bool IsInShape(const tf::Edge* edge) {
  const tf::Node *from = edge->src(), *to = edge->dst();
  if (from->IsExit() || to->IsEnter()) return false;
  if (edge->IsControlEdge()) return true;
  if (from->IsSwitch()) return to->IsExit() == (edge->src_output() == 0);
  return !from->IsMerge() || edge->src_output() == 0;
}

}  // namespace

Nodes FrameAround(tf::Node* condition) {
  constexpr size_t kMostFrameNodes = 1000;
  Nodes nodes = {condition};
  std::set<const tf::Node*> seen = {condition};
  const auto follow = [&](const tf::EdgeSet& edges) {
    for (const tf::Edge* edge : edges) {
      if (!edge->src()->IsOp() || !edge->dst()->IsOp()) continue;
      if (!IsInShape(edge)) return false;
      for (tf::Node* end : {edge->src(), edge->dst()}) {
        if (seen.insert(end).second) nodes.push_back(end);
      }
    }
    return true;
  };
  for (size_t index = 0; index < nodes.size(); ++index) {
    const tf::Node* node = nodes[index];
    if (index == kMostFrameNodes || !IsInShape(node, condition) ||
        node->assigned_device_name() != condition->assigned_device_name() ||
        (!node->IsEnter() && !follow(node->in_edges())) ||
        (!node->IsExit() && !follow(node->out_edges()))) {
      return {};
    }
  }
  return nodes;
}

bool IsPlumbing(const tf::Node* node) {
  const std::string& op = node->type_string();
  return node->IsControlFlow() || node->IsLoopCond() || node->IsIdentity() || node->IsConstant() ||
         op == kConstantOp || op == "NoOp";
}

const tf::Edge* FirstOf(const tf::Node* merge) { return InputThrough(merge, "Enter"); }

const tf::Edge* NextOf(const tf::Node* merge) { return InputThrough(merge, "NextIteration"); }

bool IsUnchanging(const tf::Node* merge) { return PastCopies(NextOf(merge))->src() == merge; }

const tf::Edge* OriginOf(const tf::Edge* edge) {
  edge = PastCopies(edge);
  const tf::Node* node = edge->src();
  if (node->IsEnter()) return InputOf(node, 0);
  return node->IsMerge() && IsUnchanging(node) ? FirstOf(node) : edge;
}

std::set<std::pair<int, int>> SwitchesBefore(const tf::Graph& graph, Nodes nodes) {
  std::set<std::pair<int, int>> switches;
  std::vector<bool> is_seen(graph.num_node_ids());
  while (!nodes.empty()) {
    const tf::Node* node = nodes.back();
    nodes.pop_back();
    for (const tf::Edge* edge : node->in_edges()) {
      tf::Node* source = edge->src();
      if (source->IsSwitch()) switches.emplace(source->id(), edge->src_output());
      if (!is_seen[source->id()]) nodes.push_back(source);
      is_seen[source->id()] = true;
    }
  }
  return switches;
}

}  // namespace tfsmith
