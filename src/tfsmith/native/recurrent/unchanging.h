// Cheaper steps for the loops that stay TensorFlow's.
#ifndef TFSMITH_RECURRENT_UNCHANGING_H_
#define TFSMITH_RECURRENT_UNCHANGING_H_

#include "native/fusion/nodes.h"

namespace tfsmith {

// A loop carries each tensor that it captured through three nodes at every step. This makes those
// constants of the loop instead, which also lets our kernels pack the weights among them.
void SettleUnchanging(tf::Graph* graph, tf::Node* condition);

}  // namespace tfsmith

#endif
