// A loaded model.
#ifndef TFSMITH_TF_RUN_SESSION_H_
#define TFSMITH_TF_RUN_SESSION_H_

#include "signature.h"

typedef struct Session Session;

// Loads the graph, releases its file and runs its init node. 0 threads means one for each core.
Session* session_open(const ModelFile* model, const Signature* signature, int threads);

// One tensor for each output. They are valid until the next call.
TF_Tensor* const* session_run(Session* session, TF_Tensor** inputs);

// Runs the model, and returns a serialised RunMetadata with the time of each node.
TF_Buffer* session_trace(Session* session, TF_Tensor** inputs);

#endif
