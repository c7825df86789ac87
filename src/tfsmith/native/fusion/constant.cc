#include "constant.h"

#include "native/kernels/convolution.h"
#include "native/kernels/winograd.h"
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/graph.pb.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/platform/hash.h"

namespace tfsmith {
namespace {

tf::Status NewTensor(tf::DataType type, const tf::TensorShape& shape, tf::Tensor* tensor) {
  *tensor = tf::Tensor(type, shape);
  if (tensor->IsInitialized()) return tf::OkStatus();
  return tf::errors::ResourceExhausted("OOM when allocating weights of shape ",
                                       shape.DebugString());
}

// The value of a Const that is worth taking, or null. A malformed one is left for its kernel.
tf::TensorProto* LargeValue(tf::NodeDef* node) {
  constexpr size_t kSmallest = 16 << 10;
  const auto found = node->mutable_attr()->find("value");
  if (node->op() != "Const" || found == node->mutable_attr()->end()) return nullptr;
  const tf::TensorProto& value = found->second.tensor();
  const size_t bytes = value.tensor_content().size(), each = tf::DataTypeSize(value.dtype());
  tf::DataType type;
  if (bytes < kSmallest || each == 0 || bytes % each != 0 ||
      !tf::TryGetNodeAttr(*node, "dtype", &type) || type != value.dtype() || type == tf::DT_BOOL ||
      !tf::TensorShape::IsValid(value.tensor_shape())) {
    return nullptr;
  }
  const size_t count = tf::TensorShape(value.tensor_shape()).num_elements();
  return count == bytes / each ? found->second.mutable_tensor() : nullptr;
}

// A piece at a time, so that even one huge table is never resident twice.
void MoveBytes(std::string from, char* to) {
  constexpr size_t kPiece = 1 << 20;
  for (size_t at = 0; at < from.size(); at += kPiece) {
    DropPages(from.data() + at, from.copy(to + at, kPiece, at));
  }
}

class TakenConstantOp : public tf::OpKernel {
 public:
  explicit TakenConstantOp(tf::OpKernelConstruction* context) : OpKernel(context) {
    std::string name;
    Constant* constant;
    OP_REQUIRES_OK(context, context->GetAttr("holder", &name));
    OP_REQUIRES_OK(context, context->resource_manager()->Lookup(kContainer, name, &constant));
    const tf::core::ScopedUnref release(constant);
    OP_REQUIRES_OK(context, constant->Values(&values_));
  }

  void Compute(tf::OpKernelContext* context) override { context->set_output(0, values_); }
  bool IsExpensive() override { return false; }
  const tf::Tensor* const_tensor() const override { return &values_; }

 private:
  tf::Tensor values_;
};

REGISTER_OP(kConstantOp)
    .Output("output: dtype")
    .Attr("value: tensor")
    .Attr("dtype: type")
    .Attr("holder: string")
    .SetShapeFn(tf::shape_inference::UnknownShape);
REGISTER_KERNEL_BUILDER(Name(kConstantOp).Device(tf::DEVICE_CPU), TakenConstantOp);

}  // namespace

std::string NewResourceName() {
  static std::atomic<int64_t> serial{0};
  return absl::StrCat("#", ++serial);  // No node has such a name.
}

template <class Action>
void Weights::ForEachBlock(const Action& action) const {
  const int64_t depth = packing_.depth, columns = matrix_.columns();
  const Strides strides = packing_.is_transposed ? Strides{1, depth} : Strides{columns, 1};
  Range rows{0, depth};
  for (int64_t block : packing_.order) {
    action(rows, block * depth * columns, strides);
    rows = rows.After(depth);
  }
}

Weights::Weights(const Form& form, const Packing& packing, const tf::Tensor& values)
    : form_(form),
      packing_(packing),
      matrix_(form, packing.depth * packing.order.size(),
              values.NumElements() / packing.depth / packing.order.size()) {
  ForEachBlock([&](Range rows, int64_t offset, Strides strides) {
    matrix_.Fill(rows, static_cast<const float*>(values.data()) + offset, strides);
  });
}

void Weights::Unpack(float* values) const {
  ForEachBlock([&](Range rows, int64_t offset, Strides strides) {
    matrix_.Extract(rows, values + offset, strides);
  });
}

const std::vector<PackedMatrix>& Weights::InGroups(int64_t groups) {
  const std::lock_guard lock(mutex_);
  std::vector<PackedMatrix>& parts = groups_[groups];
  if (parts.empty()) parts = SplitIntoGroups(form_, matrix_, groups);
  return parts;
}

const PackedMatrix& Weights::ForWinograd() {
  const std::lock_guard lock(mutex_);
  if (!winograd_) winograd_ = TransformForWinograd(form_, matrix_);
  return *winograd_;
}

// Its session is ending, so this is when the host gets the memory back.
Constant::~Constant() {
  values_.reset();
  packed_.clear();
  Arena::Shared().Trim();
}

tf::Status Constant::TakeFrom(tf::GraphDef* graph, tf::ResourceMgr* resources) {
  for (tf::NodeDef& node : *graph->mutable_node()) {
    tf::TensorProto* value = LargeValue(&node);
    if (!value) continue;
    tf::Tensor values;
    TF_RETURN_IF_ERROR(NewTensor(value->dtype(), tf::TensorShape(value->tensor_shape()), &values));
    MoveBytes(std::exchange(*value->mutable_tensor_content(), {}),
              static_cast<char*>(values.data()));
    const std::string name = NewResourceName();
    node.set_op(kConstantOp);
    tf::AddNodeAttr("holder", name, &node);
    TF_RETURN_IF_ERROR(resources->Create(kContainer, name, new Constant(std::move(values))));
  }
  return tf::OkStatus();
}

tf::Status Constant::Of(const tf::Node* node, tf::ResourceMgr* resources,
                        tf::core::RefCountPtr<Constant>* found) {
  const tf::TensorProto& value = node->attrs().Find("value")->tensor();
  // A name alone would not do: functions reuse names, and so does Grappler from call to call.
  const std::string name =
      node->IsConstant() ? absl::StrCat(node->name(), "#", tf::Hash64(value.SerializeAsString()))
                         : AttrOr(node, "holder", std::string());
  const auto parse = [&](Constant** made) {
    tf::Tensor values;
    if (!values.FromProto(value)) {
      return tf::errors::InvalidArgument("Cannot parse tensor of ", node->name());
    }
    *made = new Constant(std::move(values));
    return tf::OkStatus();
  };
  Constant* constant;
  TF_RETURN_IF_ERROR(node->IsConstant()
                         ? resources->LookupOrCreate<Constant>(kContainer, name, &constant, parse)
                         : resources->Lookup(kContainer, name, &constant));
  found->reset(constant);
  return tf::OkStatus();
}

tf::Status Constant::Values(tf::Tensor* values) {
  const std::lock_guard lock(mutex_);
  return ValuesLocked(values);
}

tf::Status Constant::ValuesLocked(tf::Tensor* values) {
  if (!values_) {
    TF_RETURN_IF_ERROR(NewTensor(tf::DT_FLOAT, shape_, values));
    packed_.front().Unpack(static_cast<float*>(values->data()));
    values_ = *values;
  }
  *values = *values_;
  return tf::OkStatus();
}

tf::Status Constant::Pack(const Form& form, const Packing& packing, Weights** weights) {
  const std::lock_guard lock(mutex_);
  for (Weights& each : packed_) {
    const auto& [depth, is_transposed, order] = each.packing();
    if (depth == packing.depth && is_transposed == packing.is_transposed &&
        order == packing.order) {
      *weights = &each;
      return tf::OkStatus();
    }
  }
  tf::Tensor values;
  TF_RETURN_IF_ERROR(ValuesLocked(&values));
  *weights = &packed_.emplace_back(form, packing, values);
  values_.reset();
  if (!values.RefCountIsOne()) values_ = values;
  return tf::OkStatus();
}

}  // namespace tfsmith
