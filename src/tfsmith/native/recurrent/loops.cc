#include "loops.h"

#include <list>

#include "reading.h"
#include "unchanging.h"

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

// As stacked layers do. `next` has one sequence, which `last` writes in the order that it is read.
// It needs nothing else that `last` does not, so it needs nothing that follows `last`.
bool MayFollow(const Reading& last, const Reading& next) {
  const Recurrence& loop = next.recurrence();
  const auto end = std::find(last.ends.begin(), last.ends.end(), next.sources[0]->src());
  if (loop.sequences.size() != 1 || end == last.ends.end()) return false;
  const Recurrence::Result& list = last.recurrence().results[end - last.ends.begin()];
  const Layout read = loop.sequences[0].layout;
  const auto is_result = [](const auto& matrix) { return matrix.input >= Recurrence::kEarlier; };
  const auto is_awaited = [&](const tf::Node* node) {
    return std::count(last.waits.begin(), last.waits.end(), node) > 0;
  };
  const auto is_ready = [](const tf::Edge* edge) {
    Nodes waits;
    return edge->src()->num_inputs() == 0 && !CollectControls(edge->src(), &waits);
  };
  return list.first_state == Recurrence::kNone && !list.is_overwritten &&
         list.layout.time_axis == read.time_axis && list.layout.is_reversed == read.is_reversed &&
         std::none_of(loop.matrices.begin(), loop.matrices.end(), is_result) &&
         std::all_of(next.waits.begin(), next.waits.end(), is_awaited) &&
         std::all_of(next.inputs.begin() + last.inputs.size(), next.inputs.end(), is_ready);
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
  if (!loops.emplace_back(site, std::vector<const tf::Edge*>(), Nodes()).Read(condition)) {
    SettleUnchanging(graph, condition);
    return tf::OkStatus();
  }
  Nodes ends = loops.front().ends;
  bool is_stack = false;
  for (int id : site->order.varying()) {
    tf::Node* other = graph->FindNodeId(id);
    if (!other || !other->IsLoopCond() || other == condition ||
        other->assigned_device_name() != condition->assigned_device_name()) {
      continue;
    }
    Reading loop(site, loops.back().inputs, ends);
    if (!loop.Read(other)) continue;
    if ((is_stack || loops.size() == 1) && MayFollow(loops.back(), loop)) {
      is_stack = true;
    } else if (is_stack || !MayRunTogether(*graph, loops.front(), loop)) {
      continue;
    }
    ends.insert(ends.end(), loop.ends.begin(), loop.ends.end());
    loops.push_back(std::move(loop));
  }

  const std::vector<const tf::Edge*>& inputs = loops.back().inputs;
  tf::DataTypeVector input_types, output_types(ends.size(), tf::DT_FLOAT);
  for (const tf::Edge* edge : inputs) {
    input_types.push_back(edge->dst()->input_type(edge->dst_input()));
  }
  std::vector<Recurrence> recurrences;
  Nodes members;
  for (Reading& loop : loops) {
    recurrences.push_back(loop.Finish());
    members.insert(members.end(), loop.members.begin(), loop.members.end());
  }
  TF_ASSIGN_OR_RETURN(
      tf::Node * fused,
      AddLayer(graph, *site, kRecurrentOp, NewRecurrentLayer(std::move(recurrences), is_stack),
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
