// Where a model's time goes, by op, from TensorFlow's own trace.
#ifndef TFSMITH_TF_RUN_PROFILE_H_
#define TFSMITH_TF_RUN_PROFILE_H_

#include "session.h"

typedef struct {
  const char* op;
  double calls, milliseconds;  // For one inference.
} OpTime;

typedef struct {
  OpTime* items;  // The slowest first.
  size_t count;
} Profile;

// Tracing slows a run down, so these are runs of their own.
Profile profile_measure(Session* session, TF_Tensor** inputs, int runs);

#endif
