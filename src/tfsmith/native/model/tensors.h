/* Part of model.h: tensors that TF_DeleteTensor frees whole, strings included. */
#ifndef TFSMITH_MODEL_TENSORS_H_
#define TFSMITH_MODEL_TENSORS_H_

#include <stdlib.h>
#include <string.h>

enum { TFSMITH_MOST_AXES = 254 }; /* TensorFlow ends the process past this. */

static inline void tfsmith_free_strings(void* data, size_t size, void* unused) {
  (void)unused;
  for (size_t index = 0; index < size / sizeof(TF_TString); ++index) {
    TF_TString_Dealloc((TF_TString*)data + index);
  }
  free(data);
}

/* As TF_AllocateTensor, whose strings are neither initialised nor freed. Null without memory. */
static inline TF_Tensor* tfsmith_new_tensor(TF_DataType type, const int64_t* shape, int rank,
                                            size_t size) {
  if (type == TF_STRING) {
    void* strings = calloc(size + 1, 1); /* Zeros are empty strings. */
    if (!strings) return NULL;
    return TF_NewTensor(type, shape, rank, strings, size, tfsmith_free_strings, NULL);
  }
  TF_Tensor* tensor = TF_AllocateTensor(type, shape, rank, size);
  if (!tensor || size == 0 || TF_TensorData(tensor)) return tensor;
  TF_DeleteTensor(tensor);
  return NULL;
}

/* False if no tensor can have this shape. */
static inline bool tfsmith_tensor_size(TF_DataType type, const int64_t* shape, int rank,
                                       size_t* size) {
  /* Without the zeros, which would hide an overflow that TensorFlow ends the process for. */
  int64_t bytes = (int64_t)(type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(type));
  bool is_empty = false;
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0 || (shape[axis] > 0 && bytes > INT64_MAX / shape[axis])) return false;
    is_empty |= shape[axis] == 0;
    bytes *= shape[axis] ? shape[axis] : 1;
  }
  *size = is_empty ? 0 : (size_t)bytes;
  return bytes > 0;
}

static inline int tfsmith_shape_of(const TF_Tensor* tensor, int64_t shape[TFSMITH_MOST_AXES]) {
  const int rank = TF_NumDims(tensor);
  for (int axis = 0; axis < rank; ++axis) shape[axis] = TF_Dim(tensor, axis);
  return rank;
}

static inline TF_Tensor* tfsmith_copy_tensor(const TF_Tensor* tensor) {
  const TF_DataType type = TF_TensorType(tensor);
  int64_t shape[TFSMITH_MOST_AXES];
  const int rank = tfsmith_shape_of(tensor, shape);
  size_t size = 0;
  if (!tfsmith_tensor_size(type, shape, rank, &size)) return NULL;
  TF_Tensor* copy = tfsmith_new_tensor(type, shape, rank, size);
  if (!copy || size == 0) return copy;
  if (type != TF_STRING) memcpy(TF_TensorData(copy), TF_TensorData(tensor), size);
  for (size_t index = 0; type == TF_STRING && index < size / sizeof(TF_TString); ++index) {
    const TF_TString* from = (const TF_TString*)TF_TensorData(tensor) + index;
    TF_TString_Copy((TF_TString*)TF_TensorData(copy) + index, TF_TString_GetDataPointer(from),
                    TF_TString_GetSize(from));
  }
  return copy;
}

#endif
