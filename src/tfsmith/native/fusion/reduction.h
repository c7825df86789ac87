// Sums and means over neighbouring axes, such as a global average pool.
#ifndef TFSMITH_FUSION_REDUCTION_H_
#define TFSMITH_FUSION_REDUCTION_H_

#include "layer.h"

namespace tfsmith {

// `function` is kSum or kMean. The result is not empty.
void Reduce(const Processor& processor, const Value& input, Range axes, Function function,
            float* out);

bool MatchReduction(Site* site, tf::Node* node, Fusion* fusion);

}  // namespace tfsmith

#endif
