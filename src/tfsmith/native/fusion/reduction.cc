#include "reduction.h"

#include "native/kernels/sliding.h"

namespace tfsmith {
namespace {

class ReductionLayer : public Layer {
 public:
  ReductionLayer(Function function, Range axes, bool keeps_dims)
      : function_(function), axes_(axes), keeps_dims_(keeps_dims) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    const Value input{DimsOf(call.input(0)), FloatsOf(call.input(0))};
    const int64_t rank = input.dims.size();
    const Range axes = axes_.begin < 0 ? axes_.After(rank) : axes_;
    if (axes.begin < 0 || axes.end > rank) {
      return InvalidArgument("Invalid reduction dimension for input of shape ", Text(input.dims));
    }
    Dims dims = input.dims;
    dims.erase(dims.begin() + axes.begin, dims.begin() + axes.end);
    if (keeps_dims_) dims.insert(dims.begin() + axes.begin, axes.size(), 1);
    TF_RETURN_IF_ERROR(call.Allocate(dims, result));
    if (result->NumElements() > 0)
      Reduce(call.processor, input, axes, function_, FloatsOf(*result));
    return tf::OkStatus();
  }

 private:
  const Function function_;
  const Range axes_;
  const bool keeps_dims_;
};

}  // namespace

void Reduce(const Processor& processor, const Value& input, Range axes, Function function,
            float* out) {
  const auto begin = input.dims.begin();
  const int64_t outer = Elements({begin, begin + axes.begin});
  const int64_t count = Elements({begin + axes.begin, begin + axes.end});
  const int64_t inner = Elements({begin + axes.end, input.dims.end()});
  if (inner > 1) {
    return SumMiddle(processor, input.data, outer, count, inner,
                     function == Function::kMean ? count : 1, out);
  }
  processor.Share(outer, kWorkOfMove * outer * count, [&](Range rows) {
    processor.form.step({function, 0}, {input.data + rows.begin * count, count, false}, {},
                        {out + rows.begin, 1, rows.size(), count});
  });
}

bool MatchReduction(Site*, tf::Node* node, Fusion* fusion) {
  const std::string& op = node->type_string();
  if (op != "Mean" && op != "Sum") return false;
  Numbers axes = IntegerInput(node, 1, &fusion->controls).value_or(Numbers());
  std::sort(axes.begin(), axes.end());
  const bool keeps_dims = AttrOr(node, "keep_dims", false);
  // One axis that is kept may be part of a normalisation, and is left to the formulas.
  if (axes.size() < (keeps_dims ? 2 : 1) || (axes.front() < 0) != (axes.back() < 0)) return false;
  for (size_t index = 0; index < axes.size(); ++index) {
    if (axes[index] != int8_t(axes[0] + index)) return false;
  }
  fusion->op = kMeanOp;
  fusion->inputs = {InputOf(node, 0)};
  fusion->layer.reset(new ReductionLayer(op == "Mean" ? Function::kMean : Function::kSum,
                                         {axes.front(), axes.back() + 1}, keeps_dims));
  return true;
}

}  // namespace tfsmith
