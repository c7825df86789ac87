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

// The value of a Const, or null.
tf::TensorProto* ValueOfConst(tf::NodeDef* node) {
  const auto found = node->mutable_attr()->find("value");
  tf::DataType type;
  const bool is_sound = node->op() == "Const" && found != node->mutable_attr()->end() &&
                        found->second.has_tensor() && tf::TryGetNodeAttr(*node, "dtype", &type) &&
                        type == found->second.tensor().dtype() &&
                        tf::TensorShape::IsValid(found->second.tensor().tensor_shape());
  return is_sound ? found->second.mutable_tensor() : nullptr;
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

bool Constant::CanTake(tf::NodeDef* node, Stored stored) {
  const tf::TensorProto* value = stored.bytes.size() >= kSmallest ? ValueOfConst(node) : nullptr;
  if (!value || value->dtype() == tf::DT_BOOL ||
      (stored.is_floats && value->dtype() != tf::DT_FLOAT)) {
    return false;
  }
  const size_t each = tf::DataTypeSize(value->dtype());
  const size_t count = tf::TensorShape(value->tensor_shape()).num_elements();
  return each > 0 && stored.bytes.size() % each == 0 && stored.bytes.size() / each == count;
}

tf::Status Constant::Take(tf::NodeDef* node, std::string_view bytes, tf::ResourceMgr* resources) {
  tf::TensorProto* value = ValueOfConst(node);
  tf::Tensor values;
  TF_RETURN_IF_ERROR(NewTensor(value->dtype(), tf::TensorShape(value->tensor_shape()), &values));
  // A piece at a time, so that even one huge table is never resident twice.
  constexpr size_t kPiece = 1 << 20;
  for (size_t at = 0; at < bytes.size(); at += kPiece) {
    const size_t end = at + bytes.copy(static_cast<char*>(values.data()) + at, kPiece, at);
    const size_t begin = at > 0 ? at - kPiece : 0;  // The last piece ended within a page.
    DropPages(bytes.data() + begin, end - begin);
  }
  tf::TensorProto bare;
  bare.set_dtype(value->dtype());
  *bare.mutable_tensor_shape() = value->tensor_shape();
  value->Swap(&bare);
  const std::string name = NewResourceName();
  node->set_op(kConstantOp);
  tf::AddNodeAttr("holder", name, node);
  return resources->Create(kContainer, name, new Constant(std::move(values)));
}

tf::Status Constant::TakeFrom(tf::GraphDef* graph, tf::ResourceMgr* resources) {
  for (tf::NodeDef& node : *graph->mutable_node()) {
    const tf::TensorProto* value = ValueOfConst(&node);
    if (!value) continue;
    const std::string_view floats(reinterpret_cast<const char*>(value->float_val().data()),
                                  value->float_val_size() * sizeof(float));
    const bool is_floats = value->tensor_content().empty();
    const Stored stored{is_floats ? floats : value->tensor_content(), is_floats};
    if (CanTake(&node, stored)) TF_RETURN_IF_ERROR(Take(&node, stored.bytes, resources));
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
  // The arena keeps their place for the next weights, or for tensors. Those would not fill this.
  constexpr size_t kHuge = 16 << 20;
  if (!values.RefCountIsOne()) {
    values_ = values;
  } else if (values.TotalBytes() >= kHuge) {
    DropPages(values.data(), values.TotalBytes());
  }
  return tf::OkStatus();
}

}  // namespace tfsmith
