// Upstream's Tensor, which would otherwise leak every long string that it is given.
#include "native/model/model.h"

#define TF_AllocateTensor tfsmith_new_tensor
#include "tensorflow/java/src/main/native/tensor_jni.cc"
