/* Runs a model of a tfsmith bundle, with inputs and outputs by name. C99 or C++11.
 *
 *   TfsmithModel* model = tfsmith_open("models/model.pb", 0);
 *   TfsmithCall* call = tfsmith_begin(model);
 *   tfsmith_input(call, "x", TF_FLOAT, values, shape, 2);
 *   const TF_Tensor* y = tfsmith_output(call, "y");
 *   if (!y) puts(tfsmith_error(call));
 *   tfsmith_end(call);
 *   tfsmith_close(model);
 *
 * After an error, later steps do nothing and the first error stays, so one check at the end is
 * enough. Threads may share a model, each with calls of its own. This header holds all of its code,
 * and needs only TensorFlow's C API.
 */
#ifndef TFSMITH_MODEL_MODEL_H_
#define TFSMITH_MODEL_MODEL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api.h"

#ifndef TFSMITH_API
#define TFSMITH_API static inline __attribute__((unused))
#endif

typedef struct TfsmithModel TfsmithModel;
typedef struct TfsmithCall TfsmithCall;

/* An input or an output. */
typedef struct {
  const char* name;
  const char* tensor; /* "node:0" */
  TF_DataType type;   /* 0 for an output, if the file does not say. */
  int rank;           /* The rank, and any size, is -1 if it is not fixed. */
  const int64_t* shape;
} TfsmithPort;

/* A model in an object file of `tfsmith build --embed`. Only tfsmith/embedded.h has these. */
typedef struct {
  const char* name;
  const void* data;
  size_t size;
} TfsmithEmbedded;

/* Loads a model and runs its init node. 0 threads means one for each core. Close the result even
 * if it holds an error. It is null only if memory ran out, and every function accepts that. */
TFSMITH_API TfsmithModel* tfsmith_open(const char* path, int threads);
TFSMITH_API TfsmithModel* tfsmith_open_embedded(const TfsmithEmbedded* embedded, int threads);
/* The bytes are not needed afterwards. Errors call them `name`. */
TFSMITH_API TfsmithModel* tfsmith_open_bytes(const char* name, const void* data, size_t size,
                                             int threads);
/* Why it did not open, or null. */
TFSMITH_API const char* tfsmith_model_error(const TfsmithModel* model);
/* Null past the last one. */
TFSMITH_API const TfsmithPort* tfsmith_input_port(const TfsmithModel* model, int index);
TFSMITH_API const TfsmithPort* tfsmith_output_port(const TfsmithModel* model, int index);
/* End its calls first. */
TFSMITH_API void tfsmith_close(TfsmithModel* model);

/* A set of inputs and their outputs. It takes over the model's error, if there is one. */
TFSMITH_API TfsmithCall* tfsmith_begin(const TfsmithModel* model);

/* Each of these sets or replaces an input, which discards the outputs, and is false on an error.
 * `name` may be null if the model has only one. This one copies `values`, in row-major order. */
TFSMITH_API bool tfsmith_input(TfsmithCall* call, const char* name, TF_DataType type,
                               const void* values, const int64_t* shape, int rank);
/* Copies the strings. With null for `sizes`, each ends at its first zero byte. */
TFSMITH_API bool tfsmith_input_strings(TfsmithCall* call, const char* name,
                                       const char* const* strings, const size_t* sizes,
                                       const int64_t* shape, int rank);
/* Copies nothing. The tensor stays yours, and must outlive the run. */
TFSMITH_API bool tfsmith_input_tensor(TfsmithCall* call, const char* name, TF_Tensor* tensor);

/* Computes every output, again if it has done so before. */
TFSMITH_API bool tfsmith_run(TfsmithCall* call);
/* Runs the model if need be. Null on an error. The tensor lasts until the call's next input, run or
 * end. `name` may be null if the model has only one output. */
TFSMITH_API const TF_Tensor* tfsmith_output(TfsmithCall* call, const char* name);
/* The call's first error, or null. */
TFSMITH_API const char* tfsmith_error(const TfsmithCall* call);
TFSMITH_API TF_Code tfsmith_code(const TfsmithCall* call);
TFSMITH_API void tfsmith_end(TfsmithCall* call);

#include "calling.h"
#include "loading.h"

#endif
