// Puts one op in the place of each loop that is a recurrent layer.
#ifndef TFSMITH_RECURRENT_LOOPS_H_
#define TFSMITH_RECURRENT_LOOPS_H_

#include "native/fusion/layer.h"

namespace tfsmith {

// `condition` is a LoopCond. A loop of any other kind just gets cheaper steps.
tf::Status ReplaceLoop(tf::Graph* graph, Site* site, tf::Node* condition);

}  // namespace tfsmith

#endif
