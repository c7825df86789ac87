#include "unchanging.h"

#include "frame.h"
#include "native/fusion/layer.h"

namespace tfsmith {
namespace {

// Nodes of variables that stay. What waited for a settled variable waits for these.
struct Anchors {
  tf::Node* pivot = nullptr;  // It runs only if the body does.
  tf::Node *turn = nullptr, *merge = nullptr, *exit = nullptr;
};

// The Merge that a Switch reads, if it changes.
tf::Node* ChangingMerge(const tf::Node* turn) {
  tf::Node* merge = turn->IsSwitch() ? InputOf(turn, 0)->src() : nullptr;
  return merge && merge->IsMerge() && !IsUnchanging(merge) ? merge : nullptr;
}

Anchors AnchorsOf(const Nodes& frame) {
  Anchors anchors;
  for (tf::Node* node : frame) {
    if (!node->IsExit() && !node->IsIdentity()) continue;
    tf::Node* turn = InputOf(node, 0)->src();
    tf::Node* merge = ChangingMerge(turn);
    if (merge && node->IsExit()) {
      anchors.exit = node;
    } else if (Nodes waits; merge && !CollectControls(node, &waits)) {
      anchors = {node, turn, merge, anchors.exit};
    }
  }
  return anchors;
}

void Settle(tf::Graph* graph, tf::Node* merge, const Anchors& anchors) {
  tf::Node* entrance = FirstOf(merge)->dst();
  tf::Node* next = NextOf(merge)->dst();
  if (!OnlyReader(entrance) || !OnlyReader(next)) return;
  Nodes members = {merge, next};
  for (size_t index = 0; index < members.size(); ++index) {
    for (const tf::Edge* edge : members[index]->out_edges()) {
      if (edge->IsControlEdge()) continue;
      if (members[index]->IsExit()) return;
      if (edge->dst()->IsSwitch() || edge->dst()->IsExit()) members.push_back(edge->dst());
    }
  }

  entrance->ClearAttr("is_constant");
  entrance->AddAttr("is_constant", true);
  for (const tf::Node* member : members) {
    tf::Node* anchor = member->IsExit()     ? anchors.exit
                       : member->IsSwitch() ? anchors.turn
                                            : anchors.merge;
    for (const tf::Edge* edge : member->out_edges()) {
      tf::Node* reader = edge->dst();
      if (std::count(members.begin(), members.end(), reader)) continue;
      if (edge->IsControlEdge()) {
        graph->AddControlEdge(anchor, reader);
      } else {
        graph->AddEdge(entrance, 0, reader, edge->dst_input());
        if (member->IsSwitch()) graph->AddControlEdge(anchors.pivot, reader);
      }
    }
  }
  RemoveWithInputs(graph, members);
}

}  // namespace

void SettleUnchanging(tf::Graph* graph, tf::Node* condition) {
  const Nodes frame = FrameAround(condition);
  const Anchors anchors = AnchorsOf(frame);
  Nodes merges;
  for (tf::Node* node : frame) {
    // Any variable may be what puts one step's side effects before the next one's.
    if (node->op_def().is_stateful()) return;
    if (node->IsMerge() && IsUnchanging(node)) merges.push_back(node);
  }
  if (!anchors.pivot || !anchors.exit) return;
  // Or it would go with the last variable that waits for it.
  graph->AddControlEdge(anchors.pivot, NextOf(anchors.merge)->dst());
  for (tf::Node* merge : merges) Settle(graph, merge, anchors);
}

}  // namespace tfsmith
