#include "loops.h"

#include <list>

#include "reading.h"

namespace tfsmith {
namespace {

// As the two halves of a bidirectional layer do. If the same branches and loops lead to both, then
// neither needs the other, and neither can be dead alone.
bool MayRunTogether(const tf::Graph& graph, const Reading& first, const Reading& second) {
  const auto is_shared = [](const tf::Edge* a, const tf::Edge* b) { return a->src() == b->src(); };
  return std::find_first_of(first.sources.begin(), first.sources.end(), second.sources.begin(),
                            second.sources.end(), is_shared) != first.sources.end() &&
         SwitchesBefore(graph, first.entrances) == SwitchesBefore(graph, second.entrances);
}

// Gives the readers of a loop's results, and whatever waits for it, to `fused`.
void HandOver(tf::Graph* graph, const Reading& loop, tf::Node* fused, int* output) {
  const std::set<const tf::Node*> members(loop.members.begin(), loop.members.end());
  for (const tf::Node* end : loop.ends) {
    for (const tf::Edge* edge : end->out_edges()) {
      if (!edge->IsControlEdge()) graph->AddEdge(fused, *output, edge->dst(), edge->dst_input());
    }
    ++*output;
  }
  for (const tf::Node* member : loop.members) {
    for (const tf::Edge* edge : member->out_edges()) {
      if (!edge->IsControlEdge() || members.count(edge->dst())) continue;
      graph->AddEdge(fused, tf::Graph::kControlSlot, edge->dst(), tf::Graph::kControlSlot);
    }
  }
  for (tf::Node* wait : loop.waits) graph->AddControlEdge(wait, fused);
}

}  // namespace

tf::Status ReplaceLoop(tf::Graph* graph, Site* site, tf::Node* condition) {
  std::list<Reading> loops;
  if (!loops.emplace_back(site, std::vector<const tf::Edge*>()).Read(condition)) {
    return tf::OkStatus();
  }
  for (tf::Node* other : graph->op_nodes()) {
    if (!other->IsLoopCond() || other == condition ||
        other->assigned_device_name() != condition->assigned_device_name()) {
      continue;
    }
    Reading& loop = loops.emplace_back(site, loops.back().inputs);
    if (!loop.Read(other) || !MayRunTogether(*graph, loops.front(), loop)) loops.pop_back();
  }

  const std::vector<const tf::Edge*>& inputs = loops.back().inputs;
  tf::DataTypeVector input_types, output_types;
  for (const tf::Edge* edge : inputs) {
    input_types.push_back(edge->dst()->input_type(edge->dst_input()));
  }
  std::vector<Recurrence> recurrences;
  Nodes members;
  for (Reading& loop : loops) {
    recurrences.push_back(loop.Finish());
    output_types.resize(output_types.size() + loop.ends.size(), tf::DT_FLOAT);
    members.insert(members.end(), loop.members.begin(), loop.members.end());
  }
  TF_ASSIGN_OR_RETURN(tf::Node * fused, AddLayer(graph, *site, kRecurrentOp,
                                                 NewRecurrentLayer(std::move(recurrences)),
                                                 condition, input_types, output_types));
  int input = 0, output = 0;
  for (const tf::Edge* edge : inputs) {
    graph->AddEdge(edge->src(), edge->src_output(), fused, input++);
  }
  for (const Reading& loop : loops) HandOver(graph, loop, fused, &output);
  RemoveWithInputs(graph, members);
  return tf::OkStatus();
}

}  // namespace tfsmith
