// From --input and --bytes to tensors that fit the signature.
#ifndef TFSMITH_TF_RUN_INPUTS_H_
#define TFSMITH_TF_RUN_INPUTS_H_

#include "options.h"
#include "signature.h"

// One tensor for each of `ports`, in their order.
TF_Tensor** inputs_load(const Ports* ports, const Input* inputs);

#endif
