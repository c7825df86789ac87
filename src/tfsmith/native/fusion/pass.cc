// Puts layers in the place of TensorFlow's nodes. It runs once a session has cut the graph down to
// what one call feeds and fetches, so a node that the caller asks for is never lost.
#include <cstdlib>
#include <cstring>

#include "elementwise.h"
#include "matchers.h"
#include "native/recurrent/loops.h"
#include "reduction.h"
#include "tensorflow/core/common_runtime/device_set.h"
#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/graph/algorithm.h"

namespace tfsmith {
namespace {

constexpr Matcher* kKernels[] = {MatchConvolution, MatchDepthwise, MatchTransposedConvolution,
                                 MatchDense,       MatchProducts,  MatchPool,
                                 MatchResize,      MatchTile,      MatchReduction};

class FusionPass : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    const char* setting = std::getenv("TFSMITH_FUSION");
    if (setting && std::strcmp(setting, "0") == 0) return tf::OkStatus();
    if (!options.graph || !options.device_set) return tf::OkStatus();
    const Form* form;
    TF_RETURN_IF_ERROR(ChooseForm(&form));
    tf::Graph* graph = options.graph->get();
    const Order order(*graph);

    const auto resources_of = [&](const tf::Node* node) {
      tf::Device* device = options.device_set->FindDeviceByName(node->assigned_device_name());
      return device && device->device_type() == tf::DEVICE_CPU ? device->resource_manager()
                                                               : nullptr;
    };
    const auto attempt = [&](Matcher* match, int id, bool is_member) {
      tf::Node* node = graph->FindNodeId(id);
      if (!node || node->num_outputs() != 1 || node->output_type(0) != tf::DT_FLOAT)
        return tf::OkStatus();
      Site site{order, *form, resources_of(node)};
      if (!site.resources) return tf::OkStatus();
      Fusion fusion;
      if (is_member) fusion.members = {node};
      return match(&site, node, &fusion) ? Replace(graph, site, std::move(fusion)) : tf::OkStatus();
    };
    // Loops before all else, while their bodies are still TensorFlow's nodes.
    for (int id : order.varying()) {
      tf::Node* node = graph->FindNodeId(id);
      if (!node || !node->IsLoopCond()) continue;
      Site site{order, *form, resources_of(node)};
      if (site.resources) TF_RETURN_IF_ERROR(ReplaceLoop(graph, &site, node));
    }
    // Kernels first, so that each takes the element-wise nodes after it as its epilogue.
    for (int id : order.varying()) {
      for (Matcher* match : kKernels) TF_RETURN_IF_ERROR(attempt(match, id, true));
    }
    for (auto id = order.varying().rbegin(); id != order.varying().rend(); ++id) {
      TF_RETURN_IF_ERROR(attempt(MatchElementwise, *id, false));
    }
    tf::FixupSourceAndSinkEdges(graph);
    return tf::OkStatus();
  }
};

}  // namespace

REGISTER_OPTIMIZATION(tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 10, FusionPass);

}  // namespace tfsmith
