// A session's weights, held once. TensorFlow copies a graph several times, so a large constant is
// taken out of it at the start, and its node only names it. Packing then replaces its values.
#ifndef TFSMITH_FUSION_CONSTANT_H_
#define TFSMITH_FUSION_CONSTANT_H_

#include <list>
#include <map>
#include <mutex>

#include "native/kernels/packed_matrix.h"
#include "nodes.h"
#include "tensorflow/core/framework/resource_mgr.h"

namespace tfsmith {

// A Const whose value has a type and a shape, and no content.
constexpr char kConstantOp[] = "_TfsmithConstant";

// Of the device's resource manager, which holds constants and layers until the session ends.
constexpr char kContainer[] = "tfsmith";
std::string NewResourceName();

// How a constant is read as a matrix. It is a run of equal blocks, taken in `order`. Each is
// `depth` rows of the matrix, and may be stored transposed.
struct Packing {
  int64_t depth;
  bool is_transposed = false;
  Numbers order = {0};
};

class Weights {
 public:
  Weights(const Form& form, const Packing& packing, const tf::Tensor& values);

  const Packing& packing() const { return packing_; }
  const PackedMatrix& matrix() const { return matrix_; }
  void Unpack(float* values) const;

  // Only an input's shape tells whether these are needed.
  const std::vector<PackedMatrix>& InGroups(int64_t groups);
  const PackedMatrix& ForWinograd();

 private:
  template <class Action>
  void ForEachBlock(const Action& action) const;

  const Form& form_;
  const Packing packing_;
  PackedMatrix matrix_;
  std::mutex mutex_;
  std::map<int64_t, std::vector<PackedMatrix>> groups_;
  std::optional<PackedMatrix> winograd_;
};

class Constant : public tf::ResourceBase {
 public:
  explicit Constant(tf::Tensor values) : shape_(values.shape()), values_(std::move(values)) {}
  ~Constant() override;

  static constexpr size_t kSmallest = 16 << 10;  // In bytes, to be worth taking.
  struct Stored {
    std::string_view bytes;
    bool is_floats;  // They are a `float_val`, and not a `tensor_content`.
  };
  // Whether `node` is a large Const that these are the values of. A malformed one is left alone.
  static bool CanTake(tf::NodeDef* node, Stored stored);
  // Makes it a kConstantOp, and drops the pages of `bytes`.
  static tf::Status Take(tf::NodeDef* node, std::string_view bytes, tf::ResourceMgr* resources);
  // Takes the large constants out of `graph`.
  static tf::Status TakeFrom(tf::GraphDef* graph, tf::ResourceMgr* resources);
  // Of a Const or a kConstantOp. Every call and function of a session gets the same one.
  static tf::Status Of(const tf::Node* node, tf::ResourceMgr* resources,
                       tf::core::RefCountPtr<Constant>* found);

  tf::Status Values(tf::Tensor* values);
  // Of float32 values, which are not empty. The weights live as long as the constant.
  tf::Status Pack(const Form& form, const Packing& packing, Weights** weights);

  std::string DebugString() const override { return "constant " + shape_.DebugString(); }

 private:
  tf::Status ValuesLocked(tf::Tensor* values);

  const tf::TensorShape shape_;
  std::mutex mutex_;
  std::optional<tf::Tensor> values_;  // Dropped once packed, unless a kernel has them too.
  std::list<Weights> packed_;
};

}  // namespace tfsmith

#endif
