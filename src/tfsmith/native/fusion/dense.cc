// MatMul, BatchMatMul and Einsum, by one constant matrix.
#include "einsum.h"
#include "elementwise.h"
#include "matchers.h"
#include "native/kernels/convolution.h"

namespace tfsmith {
namespace {

class DenseLayer : public Layer {
 public:
  // `dims` are the weights', once they are transposed if need be.
  DenseLayer(Site* site, const tf::Node* constant, const Dims& dims, bool is_transposed,
             const Contraction& contraction, Fusion* fusion)
      : contraction_(contraction),
        dims_(dims),
        weights_(site, constant,
                 {Elements({dims.begin(), dims.begin() + contraction.contracted}), is_transposed}),
        formula_(site->order, false, fusion) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    Dims dims = DimsOf(call.input(0));
    const int rank = dims.size(), contracted = contraction_.contracted;
    if (rank < contraction_.min_rank || rank > contraction_.max_rank ||
        !std::equal(dims.end() - contracted, dims.end(), dims_.begin())) {
      return InvalidArgument("Matrix size-incompatible: In[0]: ", Text(dims),
                             ", In[1]: ", Text(dims_));
    }
    dims.resize(rank - contracted);
    const Window rows{Elements(dims)};
    dims.insert(dims.end(), dims_.begin() + contracted, dims_.end());
    const PackedMatrix& matrix = weights_->matrix();
    const Inputs inputs = {{FloatsOf(call.input(0)), matrix.depth(), matrix.depth()}};
    const auto kernel = [&](const Output& output) {
      Convolve(call.processor, rows, inputs, matrix, output);
    };
    const auto folds =
        MayOverwriteResidual(inputs, matrix) ? Formula::kResidualInPlace : Formula::kResidual;
    return formula_.Follow(call, dims, matrix.columns(), folds, kernel, result);
  }

 private:
  const Contraction contraction_;
  const Dims dims_;
  const HeldWeights weights_;
  const Formula formula_;
};

}  // namespace

bool MatchDense(Site* site, tf::Node* node, Fusion* fusion) {
  if (!IsProduct(node) || AttrOr(node, "transpose_a", false) || AttrOr(node, "adj_x", false))
    return false;
  const std::optional<Contraction> contraction = ParseContraction(AttrOr<std::string>(
      node, "equation", node->type_string() == "MatMul" ? "ik,kj->ij" : "...ik,kj->...ij"));
  const tf::Node* constant = ConstantInput(node, 1, &fusion->controls);
  if (!contraction || !constant) return false;
  const tf::TensorShape shape = ShapeOfConstant(constant);
  if (shape.dims() != contraction->weights_rank || shape.num_elements() == 0) return false;

  const auto sizes = shape.dim_sizes();
  Dims dims(sizes.begin(), sizes.end());
  const bool is_transposed = AttrOr(node, "transpose_b", false) || AttrOr(node, "adj_y", false);
  if (is_transposed) std::swap(dims[0], dims[1]);
  fusion->inputs = {InputOf(node, 0)};
  fusion->op = kDenseOp;
  fusion->layer.reset(new DenseLayer(site, constant, dims, is_transposed, *contraction, fusion));
  return true;
}

}  // namespace tfsmith
