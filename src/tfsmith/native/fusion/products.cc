// Products of two tensors that vary. Two of them with a formula between, which holds the scaling,
// the mask and the softmax, are attention.
#include "elementwise.h"
#include "matchers.h"
#include "native/kernels/attention.h"
#include "product_axes.h"

namespace tfsmith {
namespace {

// A tensor's axes, in the order of a batch of matrices.
struct Arranged {
  float* data;
  const MatrixAxes* axes;
  Dims dims = {}, strides = {};

  bool IsFixed(size_t axis) const {
    return !axes->broadcasts && axes->order[axis] != MatrixAxes::kAbsent;
  }
  Dims Batch() const { return {dims.begin(), dims.end() - 2}; }
  int64_t Rows() const { return dims.end()[-2]; }

  Matrices In(const Dims& batch) const {
    Dims steps(batch.size() + 2 - dims.size());
    for (size_t axis = 0; axis + 2 < dims.size(); ++axis)
      steps.push_back(dims[axis] > 1 ? strides[axis] : 0);
    return {data, Rows(), dims.back(), {strides.end()[-2], strides.back()}, steps};
  }
};

tf::Status Arrange(const Dims& dims, float* data, const MatrixAxes& axes, Arranged* arranged) {
  if (axes.order.empty() ? dims.size() < 2 : dims.size() != axes.Rank()) {
    return InvalidArgument("A matrix product cannot take a tensor of shape ", Text(dims));
  }
  *arranged = {data, &axes};
  for (size_t at = 0; at < std::max(dims.size(), axes.order.size()); ++at) {
    const int64_t axis = axes.order.empty() ? at : axes.order[at];
    const bool is_absent = axis == MatrixAxes::kAbsent;
    arranged->dims.push_back(is_absent ? 1 : dims[axis]);
    arranged->strides.push_back(is_absent ? 0 : Elements({dims.begin() + axis + 1, dims.end()}));
  }
  if (axes.is_transposed) {
    std::swap(arranged->dims.end()[-2], arranged->dims.back());
    std::swap(arranged->strides.end()[-2], arranged->strides.back());
  }
  return tf::OkStatus();
}

tf::Status Arrange(const tf::Tensor& tensor, const MatrixAxes& axes, Arranged* arranged) {
  return Arrange(DimsOf(tensor), FloatsOf(tensor), axes, arranged);
}

// The dims of a product, in the order of a batch of matrices.
tf::Status MultiplyDims(const Arranged& left, const Arranged& right, Dims* dims) {
  *dims = left.Batch();
  bool fits = left.dims.back() == right.Rows();
  for (size_t axis = 0; axis < dims->size(); ++axis) {
    fits &= !left.IsFixed(axis) || !right.IsFixed(axis) || left.dims[axis] == right.dims[axis];
  }
  if (!fits || !Broadcast(right.Batch(), dims)) {
    return InvalidArgument("Matrix size-incompatible: In[0]: ", Text(left.dims),
                           ", In[1]: ", Text(right.dims));
  }
  dims->insert(dims->end(), {left.Rows(), right.dims.back()});
  return tf::OkStatus();
}

tf::Status AllocateProduct(const Call& call, const Dims& dims, const MatrixAxes& axes,
                           tf::Tensor* result, Arranged* arranged) {
  if (!axes.order.empty() && axes.order.size() != dims.size()) {
    return InvalidArgument("transpose expects a vector of size ", dims.size());
  }
  Dims stored = dims;
  if (!axes.order.empty()) stored.resize(axes.Rank());
  for (size_t at = 0; at < axes.order.size(); ++at) {
    if (axes.order[at] != MatrixAxes::kAbsent) stored[axes.order[at]] = dims[at];
  }
  TF_RETURN_IF_ERROR(call.Allocate(stored, result));
  return Arrange(*result, axes, arranged);
}

tf::Status MultiplyBatches(const Call& call, const Arranged& left, const Arranged& right,
                           const MatrixAxes& axes, tf::Tensor* result) {
  Dims dims;
  Arranged out;
  TF_RETURN_IF_ERROR(MultiplyDims(left, right, &dims));
  TF_RETURN_IF_ERROR(AllocateProduct(call, dims, axes, result, &out));
  if (const Dims batch = out.Batch(); right.Rows() > 0 && Elements(dims) > 0) {
    Attend(call.processor, batch, left.In(batch), right.In(batch), nullptr, nullptr, out.In(batch));
  } else {
    std::fill_n(out.data, Elements(dims), 0);
  }
  return tf::OkStatus();
}

class ProductLayer : public Layer {
 public:
  explicit ProductLayer(const ProductAxes& axes) : axes_(axes) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    Arranged left, right;
    TF_RETURN_IF_ERROR(Arrange(call.input(0), axes_.left, &left));
    TF_RETURN_IF_ERROR(Arrange(call.input(1), axes_.right, &right));
    return MultiplyBatches(call, left, right, axes_.result, result);
  }

 private:
  const ProductAxes axes_;
};

// Its inputs are the queries, the keys, the formula's, and the values.
class AttentionLayer : public Layer {
 public:
  AttentionLayer(const ProductAxes& first, Formula formula, const ProductAxes& second)
      : first_(first), second_(second), formula_(std::move(formula)) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    Arranged queries, keys, values, scores, out;
    Dims score_dims, dims;
    std::vector<Value> bound;
    TF_RETURN_IF_ERROR(Arrange(call.input(0), first_.left, &queries));
    TF_RETURN_IF_ERROR(Arrange(call.input(1), first_.right, &keys));
    TF_RETURN_IF_ERROR(Arrange(call.input(call.context->num_inputs() - 1), second_.right, &values));
    TF_RETURN_IF_ERROR(MultiplyDims(queries, keys, &score_dims));
    TF_RETURN_IF_ERROR(formula_.Bind(call, &score_dims, &bound));
    TF_RETURN_IF_ERROR(Arrange(bound.back().dims, nullptr, second_.left, &scores));
    TF_RETURN_IF_ERROR(MultiplyDims(scores, values, &dims));

    const Dims batch(dims.begin(), dims.end() - 2);
    if (scores.Batch() == batch && Elements(score_dims) > 0 && keys.Rows() > 0 && dims.back() > 0) {
      if (const auto evaluation = Evaluation::InPlace(call.processor.form, formula_.program(),
                                                      bound, 0, score_dims.back())) {
        TF_RETURN_IF_ERROR(AllocateProduct(call, dims, second_.result, result, &out));
        const Matrices last = values.In(batch);
        Attend(call.processor, batch, queries.In(batch), keys.In(batch), &*evaluation, &last,
               out.In(batch));
        return tf::OkStatus();
      }
    }
    // Something is empty, or broadcasts the scores.
    tf::Tensor raw, weights;
    TF_RETURN_IF_ERROR(MultiplyBatches(call, queries, keys, first_.result, &raw));
    bound[0].data = FloatsOf(raw);
    TF_RETURN_IF_ERROR(formula_.Evaluate(call, std::move(bound), &weights));
    scores.data = FloatsOf(weights);
    return MultiplyBatches(call, scores, values, second_.result, result);
  }

 private:
  const ProductAxes first_, second_;
  const Formula formula_;
};

bool MatchAttention(Site* site, const ProductAxes& first, Fusion* fusion) {
  Fusion longer{kAttentionOp, nullptr, fusion->inputs, fusion->members, fusion->controls};
  Formula formula(site->order, true, &longer);
  const auto& steps = formula.program().steps;
  const auto is_softmax = [](const Step& step) { return step.function == Function::kSoftmax; };
  const tf::Edge* edge = OnlyReader(longer.members.back());
  if (!first.result.IsPlain() || !edge || std::none_of(steps.begin(), steps.end(), is_softmax))
    return false;
  std::optional<ProductAxes> second = ProductAxes::Of(edge->dst(), false);
  if (!second || second->left_edge != edge || !second->left.IsPlain()) return false;

  ProductAxes::AbsorbTransposes(&second->right_edge, &second->right, &longer.controls);
  longer.inputs.push_back(second->right_edge);
  longer.members.push_back(edge->dst());
  second->AbsorbFollowingTransposes(&longer.members, &longer.controls);
  longer.layer.reset(new AttentionLayer(first, std::move(formula), *second));
  *fusion = std::move(longer);
  return true;
}

}  // namespace

bool MatchProducts(Site* site, tf::Node* node, Fusion* fusion) {
  std::optional<ProductAxes> axes = ProductAxes::Of(node, true);
  if (!axes) return false;
  ProductAxes::AbsorbTransposes(&axes->left_edge, &axes->left, &fusion->controls);
  ProductAxes::AbsorbTransposes(&axes->right_edge, &axes->right, &fusion->controls);
  fusion->inputs = {axes->left_edge, axes->right_edge};
  if (MatchAttention(site, *axes, fusion)) return true;
  axes->AbsorbFollowingTransposes(&fusion->members, &fusion->controls);
  fusion->op = kMatMulOp;
  fusion->layer.reset(new ProductLayer(*axes));
  return true;
}

}  // namespace tfsmith
