// Each looks at a node whose result is float32. If it knows the node, it fills `fusion`, which
// starts with the node as its only member.
#ifndef TFSMITH_FUSION_MATCHERS_H_
#define TFSMITH_FUSION_MATCHERS_H_

#include "layer.h"

namespace tfsmith {

using Matcher = bool(Site* site, tf::Node* node, Fusion* fusion);

Matcher MatchConvolution, MatchTransposedConvolution, MatchDense, MatchProducts;
Matcher MatchDepthwise, MatchPool, MatchResize, MatchTile;

}  // namespace tfsmith

#endif
