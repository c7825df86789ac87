// In a build of chosen kernels, Grappler may rewrite a graph into ops that were left out. An edit
// asks this after each pass, and undoes the pass if the answer is no.
#include <algorithm>

#include "tensorflow/core/framework/graph.pb.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace {

bool LacksKernel(const tensorflow::NodeDef& node) {
  const bool is_function = tensorflow::OpRegistry::Global()->LookUp(node.op()) == nullptr;
  return !is_function && !tensorflow::KernelDefAvailable(tensorflow::DEVICE_CPU, node);
}

}  // namespace

// A graph may lack kernels before a pass too, in nodes that a later one removes.
extern "C" bool TfsmithStaysRunnable(const tensorflow::GraphDef& before,
                                     const tensorflow::GraphDef& after) {
  return std::all_of(after.node().begin(), after.node().end(), [&](const auto& node) {
    const auto is_same = [&](const auto& old) { return old.op() == node.op() && LacksKernel(old); };
    return !LacksKernel(node) || std::any_of(before.node().begin(), before.node().end(), is_same);
  });
}
