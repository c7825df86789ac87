// A layer is what one private op computes, in the place of several of TensorFlow's.
#ifndef TFSMITH_FUSION_LAYER_H_
#define TFSMITH_FUSION_LAYER_H_

#include "constant.h"
#include "native/kernels/evaluation.h"

namespace tfsmith {

using tf::errors::InvalidArgument;

// One call of a layer.
struct Call {
  tf::OpKernelContext* context;
  Processor processor;

  const tf::Tensor& input(int index) const { return context->input(index); }
  tf::Status Allocate(const Dims& dims, tf::Tensor* tensor) const;
  // Takes over the input `reused` instead, if it has those dims and nothing else holds it.
  tf::Status Allocate(const Dims& dims, int reused, tf::Tensor* tensor) const;
};

Dims DimsOf(const tf::Tensor& tensor);
std::string Text(const Dims& dims);
// Never null, even if the tensor is empty.
float* FloatsOf(const tf::Tensor& tensor);

// The device's resource manager holds it, and its node names it. It may run on many threads at
// once.
class Layer : public tf::ResourceBase {
 public:
  // Sets as many results as the node that it replaced had.
  virtual tf::Status Compute(const Call& call, tf::Tensor* results) const = 0;
  std::string DebugString() const override { return "fused layer"; }
};

// The private ops. They differ only in name, which is what a profile shows.
constexpr char kConvOp[] = "_TfsmithConv2D", kDepthwiseOp[] = "_TfsmithDepthwise",
               kConvDepthwiseOp[] = "_TfsmithConvDepthwise",
               kTransposedOp[] = "_TfsmithTransposedConv", kDenseOp[] = "_TfsmithDense",
               kMatMulOp[] = "_TfsmithMatMul", kAttentionOp[] = "_TfsmithAttention",
               kPoolOp[] = "_TfsmithPool", kResizeOp[] = "_TfsmithResize",
               kMeanOp[] = "_TfsmithMean", kElementwiseOp[] = "_TfsmithElementwise",
               kRowsOp[] = "_TfsmithNormalize", kRecurrentOp[] = "_TfsmithRecurrent";

// What matching needs to know. Its `status` keeps the first failure to get weights.
struct Site {
  const Order& order;
  const Form& form;
  tf::ResourceMgr* resources;
  tf::Status status = {};
};

// Weights that stay alive.
struct HeldWeights {
  HeldWeights(Site* site, const tf::Node* node, const Packing& packing);
  Weights* operator->() const { return weights; }

  tf::core::RefCountPtr<Constant> constant;
  Weights* weights = nullptr;
};

// A part of a graph, and the layer that is to take its place.
struct Fusion {
  const char* op = nullptr;
  tf::core::RefCountPtr<Layer> layer;
  std::vector<const tf::Edge*> inputs;
  Nodes members;   // In order. Only the last has readers elsewhere.
  Nodes controls;  // What the op has to wait for, beside what its members do.
};

// The form that TFSMITH_VECTORS names, or else the best.
tf::Status ChooseForm(const Form** form);

// Adds a node for `layer` that is placed as `like` is, with no edges yet.
tf::StatusOr<tf::Node*> AddLayer(tf::Graph* graph, const Site& site, const char* op,
                                 tf::core::RefCountPtr<Layer> layer, const tf::Node* like,
                                 const tf::DataTypeVector& inputs,
                                 const tf::DataTypeVector& outputs);

// Removes `nodes`, and then each constant, padding and the like that was there only for their sake.
void RemoveWithInputs(tf::Graph* graph, const Nodes& nodes);

tf::Status Replace(tf::Graph* graph, const Site& site, Fusion fusion);

}  // namespace tfsmith

#endif
