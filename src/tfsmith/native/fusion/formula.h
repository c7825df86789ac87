// Finds groups of element-wise nodes, and writes each as a program. It knows ops and not patterns,
// so swish, GELU or a layer norm is found however its exporter spelt it.
#ifndef TFSMITH_FUSION_FORMULA_H_
#define TFSMITH_FUSION_FORMULA_H_

#include "layer.h"

namespace tfsmith {

// One node as a step, whose values are yet to be numbered. `b` may be null.
struct NodeStep {
  Step step;
  const tf::Edge *a, *b;
  bool IsCopy() const { return step.function == Function::kIdentity && IsBare(step); }
};
std::optional<NodeStep> StepOfNode(const tf::Node* node, Nodes* controls);

// Adds to `fusion` the most nodes that follow from its last member and leave one result. The
// program's first input is that member's result, and the rest are the inputs that this adds.
Program GrowForward(const Order& order, bool takes_softmax, Fusion* fusion);

// Fills an empty `fusion` with the most nodes that lead only to `root`. The program has no steps if
// there is nothing to compute.
Program GrowBackward(const Order& order, tf::Node* root, Fusion* fusion);

}  // namespace tfsmith

#endif
