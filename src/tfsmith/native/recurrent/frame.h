// Reading a loop that has been lowered to Enter, Merge, Switch, NextIteration and Exit.
#ifndef TFSMITH_RECURRENT_FRAME_H_
#define TFSMITH_RECURRENT_FRAME_H_

#include <set>

#include "native/fusion/nodes.h"

namespace tfsmith {

// All the nodes of the loop that has this LoopCond. Empty if it holds another loop or a branch, is
// spread over devices, or is far larger than any cell.
Nodes FrameAround(tf::Node* condition);

// Whether a node of a frame only hands values on, or is waited for.
bool IsPlumbing(const tf::Node* node);

// A Merge is a variable of the loop. These edges bring it its first value, from outside the loop,
// and each later one.
const tf::Edge* FirstOf(const tf::Node* merge);
const tf::Edge* NextOf(const tf::Node* merge);
bool IsUnchanging(const tf::Node* merge);

// Where a value in the loop comes from: an op, a constant, a variable that changes, or else
// something outside, and then the edge ends in an Enter.
const tf::Edge* OriginOf(const tf::Edge* edge);

// The ends of branches and loops that lead to `nodes`, as an id and an output.
std::set<std::pair<int, int>> SwitchesBefore(const tf::Graph& graph, Nodes nodes);

}  // namespace tfsmith

#endif
