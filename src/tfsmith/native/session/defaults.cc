// What a session does unless its options say otherwise. Edits to direct_session.cc call these.
#include "native/fusion/constant.h"
#include "tensorflow/core/common_runtime/process_util.h"
#include "tensorflow/core/framework/device.h"

namespace tfsmith {
namespace {

// It ends with its session, which may have had no weights, and gives the host the memory back.
class Trimming : public tf::ResourceBase {
 public:
  ~Trimming() override { Arena::Shared().Trim(); }
  std::string DebugString() const override { return "trimming"; }
};

}  // namespace

// Without optimiser options there is no optimiser: the build has folded the constants.
tf::SessionOptions WithDefaults(tf::SessionOptions options) {
  if (!options.config.graph_options().has_optimizer_options()) {
    auto* optimizer = options.config.mutable_graph_options()->mutable_optimizer_options();
    optimizer->set_opt_level(tf::OptimizerOptions::L0);
  }
  return options;
}

tf::Status TakeConstants(const tf::ConfigProto& config, tf::Device* device, tf::GraphDef* graph) {
  // It is there already if the graph is being extended.
  device->resource_manager()->Create(kContainer, "#", new Trimming).IgnoreError();
  // Folding reads constants from the graph, and a node on another device cannot reach ours.
  const tf::OptimizerOptions& optimizer = config.graph_options().optimizer_options();
  const auto cpus = config.device_count().find("CPU");
  if (optimizer.opt_level() != tf::OptimizerOptions::L0 || optimizer.do_constant_folding() ||
      (cpus != config.device_count().end() && cpus->second > 1)) {
    return tf::OkStatus();
  }
  return Constant::TakeFrom(graph, device->resource_manager());
}

// Whether to run the ops one after another from the calling thread. Each then has all the cores,
// and nothing is handed over. A timeout needs the pool, since the caller has to watch the clock.
bool PrefersCaller(const tf::ConfigProto& config, const tf::RunOptions& run) {
  static const bool is_set_outside = tf::NumInterOpThreadsFromEnvironment() != 0;
  return !is_set_outside && config.inter_op_parallelism_threads() == 0 &&
         !config.use_per_session_threads() && config.session_inter_op_thread_pool_size() == 0 &&
         config.operation_timeout_in_ms() == 0 && run.timeout_in_ms() == 0 &&
         run.inter_op_thread_pool() == 0 && !run.experimental().use_run_handler_pool();
}

}  // namespace tfsmith
