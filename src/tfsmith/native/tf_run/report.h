// The JSON that --describe, --repeat and --profile print.
#ifndef TFSMITH_TF_RUN_REPORT_H_
#define TFSMITH_TF_RUN_REPORT_H_

#include "profile.h"
#include "signature.h"

void report_signature(const Signature* signature);

// Sorts `milliseconds`, which holds the runs that followed the first. A profile may have no items.
void report_latency(double first, double* milliseconds, int count, const Profile* profile);

#endif
