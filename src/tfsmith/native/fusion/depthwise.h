// A depthwise convolution, by itself or as the second half of a layer.
#ifndef TFSMITH_FUSION_DEPTHWISE_H_
#define TFSMITH_FUSION_DEPTHWISE_H_

#include "elementwise.h"
#include "geometry.h"
#include "native/kernels/sliding.h"

namespace tfsmith {

class DepthwiseStage {
 public:
  // Takes the one that alone reads the last member of `fusion`, if there is such.
  static std::optional<DepthwiseStage> Following(Site* site, Fusion* fusion);

  // `node` is the last member of `fusion`. Its weights become an input, as they need no packing.
  DepthwiseStage(Site* site, const tf::Node* node, const Geometry& geometry, Fusion* fusion);

  bool TakesStream(const Call& call) const { return call.input(filter_).dim_size(3) == 1; }
  // The images are in `data`, unless there is a `stream`.
  tf::Status Compute(const Call& call, const Dims& images, const float* data, const Stream* stream,
                     tf::Tensor* result) const;

 private:
  Geometry geometry_;
  int filter_;  // Among the op's inputs.
  Formula formula_;
};

}  // namespace tfsmith

#endif
