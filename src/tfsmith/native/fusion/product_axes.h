// A product of two tensors as one of batches of matrices, with the transposes around it.
#ifndef TFSMITH_FUSION_PRODUCT_AXES_H_
#define TFSMITH_FUSION_PRODUCT_AXES_H_

#include "nodes.h"

namespace tfsmith {

// Which of a tensor's axes are the batch's, the rows and the columns.
struct MatrixAxes {
  static constexpr int64_t kAbsent = -1;  // It counts as an axis of size 1.

  Numbers order;  // Empty for a tensor of any rank whose axes are in that order already.
  bool is_transposed = false;  // Then the last two are swapped.
  bool broadcasts = true;      // An Einsum's labels do not.

  bool IsPlain() const;
  size_t Rank() const;  // Of the tensor, if `order` is not empty.
};

struct ProductAxes {
  // An Einsum's batch axes take the order of its result, or else that of its left operand.
  static std::optional<ProductAxes> Of(const tf::Node* node, bool in_order_of_result);

  // Reads from before the Transposes of an operand.
  static void AbsorbTransposes(const tf::Edge** edge, MatrixAxes* axes, Nodes* controls);
  // Writes to after the Transposes that follow `members`, and adds them.
  void AbsorbFollowingTransposes(Nodes* members, Nodes* controls);

  const tf::Edge *left_edge, *right_edge;
  MatrixAxes left, right, result;
};

}  // namespace tfsmith

#endif
