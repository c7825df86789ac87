#include "layer.h"

#include <cstdlib>

#include "absl/strings/str_join.h"
#include "native/threads/cores.h"
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/platform/threadpool.h"

namespace tfsmith {
namespace {

class LayerOp : public tf::OpKernel {
 public:
  explicit LayerOp(tf::OpKernelConstruction* context) : OpKernel(context) {
    std::string name;
    Layer* layer;
    OP_REQUIRES_OK(context, ChooseForm(&form_));
    OP_REQUIRES_OK(context, context->GetAttr("layer", &name));
    OP_REQUIRES_OK(context, context->resource_manager()->Lookup(kContainer, name, &layer));
    layer_.reset(layer);
  }

  void Compute(tf::OpKernelContext* context) override {
    const auto* pool = context->device()->tensorflow_cpu_worker_threads();
    const Workers workers(UsableThreads(pool->num_threads), pool->workers->AsEigenThreadPool());
    absl::InlinedVector<tf::Tensor, 1> results(num_outputs());
    OP_REQUIRES_OK(context, layer_->Compute({context, {*form_, workers}}, results.data()));
    for (int index = 0; index < num_outputs(); ++index) {
      context->set_output(index, std::move(results[index]));
    }
  }

 private:
  const Form* form_;
  tf::core::RefCountPtr<Layer> layer_;
};

#define TFSMITH_REGISTER_LAYER(name)                  \
  REGISTER_OP(name)                                   \
      .Input("inputs: Tin")                           \
      .Output("outputs: Tout")                        \
      .Attr("Tin: list(type)")                        \
      .Attr("Tout: list(type)")                       \
      .Attr("layer: string")                          \
      .SetShapeFn(tf::shape_inference::UnknownShape); \
  REGISTER_KERNEL_BUILDER(Name(name).Device(tf::DEVICE_CPU), LayerOp)

TFSMITH_REGISTER_LAYER(kConvOp);
TFSMITH_REGISTER_LAYER(kDepthwiseOp);
TFSMITH_REGISTER_LAYER(kConvDepthwiseOp);
TFSMITH_REGISTER_LAYER(kTransposedOp);
TFSMITH_REGISTER_LAYER(kDenseOp);
TFSMITH_REGISTER_LAYER(kMatMulOp);
TFSMITH_REGISTER_LAYER(kAttentionOp);
TFSMITH_REGISTER_LAYER(kPoolOp);
TFSMITH_REGISTER_LAYER(kResizeOp);
TFSMITH_REGISTER_LAYER(kMeanOp);
TFSMITH_REGISTER_LAYER(kElementwiseOp);
TFSMITH_REGISTER_LAYER(kRowsOp);
TFSMITH_REGISTER_LAYER(kRecurrentOp);

// Nodes that matching looks through.
bool IsAbsorbed(const tf::Node* node) {
  const std::string& op = node->type_string();
  return node->IsConstant() || node->IsIdentity() || node->IsEnter() || op == kConstantOp ||
         op == "Pad" || op == "ConcatV2" || op == "Transpose" || op == "ReverseV2" ||
         op == "Shape" || op == "StridedSlice" || op == "TensorListFromTensor" ||
         op == "TensorListReserve" || op == "NoOp" || op == "Fill" || op == "Pack";
}

}  // namespace

tf::Status Call::Allocate(const Dims& dims, tf::Tensor* tensor) const {
  tf::TensorShape shape;
  TF_RETURN_IF_ERROR(tf::TensorShape::BuildTensorShape(dims, &shape));
  return context->allocate_temp(tf::DT_FLOAT, shape, tensor);
}

tf::Status Call::Allocate(const Dims& dims, int reused, tf::Tensor* tensor) const {
  if (reused >= 0 && input(reused).shape().dim_sizes() == absl::MakeConstSpan(dims)) {
    if (const auto taken =
            context->forward_input(reused, tf::OpKernelContext::Params::kNoReservation,
                                   tf::DT_FLOAT, input(reused).shape(), tf::DEVICE_MEMORY, {})) {
      *tensor = *taken;
      return tf::OkStatus();
    }
  }
  return Allocate(dims, tensor);
}

Dims DimsOf(const tf::Tensor& tensor) {
  const auto sizes = tensor.shape().dim_sizes();
  return {sizes.begin(), sizes.end()};
}

std::string Text(const Dims& dims) { return absl::StrCat("[", absl::StrJoin(dims, ","), "]"); }

float* FloatsOf(const tf::Tensor& tensor) {
  static float nothing;
  return tensor.NumElements() > 0 ? static_cast<float*>(tensor.data()) : &nothing;
}

HeldWeights::HeldWeights(Site* site, const tf::Node* node, const Packing& packing) {
  site->status.Update(Constant::Of(node, site->resources, &constant));
  if (constant) site->status.Update(constant->Pack(site->form, packing, &weights));
}

tf::Status ChooseForm(const Form** form) {
  // Read once: weights are packed for one form.
  static const Form* const chosen = FindForm(std::getenv("TFSMITH_VECTORS"));
  if ((*form = chosen)) return tf::OkStatus();
  return tf::errors::FailedPrecondition(
      "TFSMITH_VECTORS names no instructions that this CPU has. Its best are '",
      FindForm(nullptr)->name, "', which you get without the variable");
}

tf::StatusOr<tf::Node*> AddLayer(tf::Graph* graph, const Site& site, const char* op,
                                 tf::core::RefCountPtr<Layer> layer, const tf::Node* like,
                                 const tf::DataTypeVector& inputs,
                                 const tf::DataTypeVector& outputs) {
  TF_RETURN_IF_ERROR(site.status);
  const std::string name = NewResourceName();
  TF_RETURN_IF_ERROR(site.resources->Create<Layer>(kContainer, name, layer.release()));
  tf::NodeDef def;
  def.set_op(op);
  def.set_name(like->name());
  def.set_device(like->requested_device());
  tf::AddNodeAttr("Tin", inputs, &def);
  tf::AddNodeAttr("Tout", outputs, &def);
  tf::AddNodeAttr("layer", name, &def);
  TF_ASSIGN_OR_RETURN(tf::Node * node, graph->AddNode(std::move(def)));
  node->set_assigned_device_name(like->assigned_device_name());
  return node;
}

void RemoveWithInputs(tf::Graph* graph, const Nodes& nodes) {
  std::vector<int> inputs;
  const auto remove = [&](tf::Node* node) {
    for (const tf::Edge* edge : node->in_edges()) {
      if (IsAbsorbed(edge->src())) inputs.push_back(edge->src()->id());
    }
    graph->RemoveNode(node);
  };
  for (tf::Node* node : nodes) remove(node);
  while (!inputs.empty()) {
    tf::Node* node = graph->FindNodeId(inputs.back());
    inputs.pop_back();
    const auto is_end = [](const tf::Edge* edge) { return edge->dst()->IsSink(); };
    if (node && std::all_of(node->out_edges().begin(), node->out_edges().end(), is_end))
      remove(node);
  }
}

tf::Status Replace(tf::Graph* graph, const Site& site, Fusion fusion) {
  const tf::Node* last = fusion.members.back();
  tf::DataTypeVector types;
  for (const tf::Edge* edge : fusion.inputs)
    types.push_back(edge->dst()->input_type(edge->dst_input()));
  TF_ASSIGN_OR_RETURN(tf::Node * fused, AddLayer(graph, site, fusion.op, std::move(fusion.layer),
                                                 last, types, last->output_types()));
  int slot = 0;
  for (const tf::Edge* edge : fusion.inputs) {
    graph->AddEdge(edge->src(), edge->src_output(), fused, slot++);
  }
  for (const tf::Node* member : fusion.members) CollectControls(member, &fusion.controls);
  for (tf::Node* control : fusion.controls) graph->AddControlEdge(control, fused);
  for (const tf::Edge* edge : last->out_edges()) {
    graph->AddEdge(fused, edge->src_output(), edge->dst(), edge->dst_input());
  }
  RemoveWithInputs(graph, fusion.members);
  return tf::OkStatus();
}

}  // namespace tfsmith
