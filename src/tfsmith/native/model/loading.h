/* Part of model.h: opening a model, and what to say of a file that is not one.
 *
 * This uses the C API's older session, which takes a serialised GraphDef. The newer one wants a
 * TF_Graph, which costs a pass of shape inference and holds one more copy of every weight.
 */
#ifndef TFSMITH_MODEL_LOADING_H_
#define TFSMITH_MODEL_LOADING_H_

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "signature.h"

#define TFSMITH_GIVE_A_GRAPH \
  "\nGive a .pb from a bundle's models folder (`tfsmith build --model MODEL`)."
#define TFSMITH_IS_A_FOLDER "it is a folder, not a frozen graph." TFSMITH_GIVE_A_GRAPH

#ifdef __linux__
/* Only a trimmed library has this. It lets go of a file's pages as it reads them. */
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((weak, visibility("default"))) void TF_ExtendMappedGraph(TF_DeprecatedSession*,
                                                                           const void*, size_t,
                                                                           TF_Status*);
#define TFSMITH_EXTEND_MAPPED TF_ExtendMappedGraph
#else
#define TFSMITH_EXTEND_MAPPED TF_ExtendGraph
#endif

enum { TFSMITH_MOST_THREADS = 1024 };

static inline const char* tfsmith_foreign_format(TfsmithBytes file) {
  static const struct {
    size_t offset;
    const char *magic, *name;
  } formats[] = {
      {0, "\x93NUMPY", "a NumPy array"},
      {0, "\x89HDF", "an HDF5 file"},
      {0, "PK", "a zip archive, such as a .keras or PyTorch file"},
      {4, "TFL3", "a TensorFlow Lite model"},
      {0, "node", "a graph in text form"},
      {0, "\x08\x01\x12", "a SavedModel"},
      {0, "\x08", "an ONNX model"},
      {0, "version https://git-lfs", "a Git LFS pointer"},
  };
  for (size_t index = 0; index < sizeof formats / sizeof *formats; ++index) {
    const size_t offset = formats[index].offset, size = strlen(formats[index].magic);
    if (file.size >= offset + size && memcmp(file.data + offset, formats[index].magic, size) == 0) {
      return formats[index].name;
    }
  }
  return NULL;
}

/* Rewords the error that loading `file` gave. TF_INVALID_ARGUMENT then means a bad file. */
static inline bool tfsmith_explain(TfsmithScope* scope, const char* name, TfsmithBytes file) {
  const char *message = TF_Message(scope->status), *format = tfsmith_foreign_format(file);
  const TF_Code bad = TF_INVALID_ARGUMENT, code = TF_GetCode(scope->status);
  if (code == TF_RESOURCE_EXHAUSTED || code == TF_DATA_LOSS) {
    return tfsmith_fail(scope, code == TF_DATA_LOSS ? bad : code, "model %s: %s", name, message);
  }
  if (format) {
    return tfsmith_fail(scope, bad,
                        "model %s: it looks like %s, not a frozen graph." TFSMITH_GIVE_A_GRAPH,
                        name, format);
  }
  if (strstr(message, "Invalid GraphDef")) {
    return tfsmith_fail(
        scope, bad,
        "model %s: it is truncated, or not a frozen TensorFlow graph." TFSMITH_GIVE_A_GRAPH, name);
  }
  if (strstr(message, "Op type not registered") || strstr(message, "No OpKernel")) {
    return tfsmith_fail(scope, bad,
                        "model %s: it needs an op or a type that this runtime was built without. "
                        "Build a bundle for it with `tfsmith build --model MODEL`.\n%s",
                        name, message);
  }
  return tfsmith_fail(scope, bad, "model %s: TensorFlow cannot load it: %s", name, message);
}

static inline TfsmithModel* tfsmith_new_model(void) {
  TfsmithModel* model = (TfsmithModel*)calloc(1, sizeof *model);
  if (model) model->scope.status = TF_NewStatus();
  return model;
}

/* The first of the three steps of opening. After it, the ports are known. */
static inline bool tfsmith_read(TfsmithModel* model, const char* name, TfsmithBytes file,
                                bool thorough) {
  if (file.size == 0 || file.size > INT_MAX) {
    return tfsmith_fail(&model->scope, TF_INVALID_ARGUMENT, "model %s: %s", name,
                        file.size ? "a GraphDef must be smaller than 2 GiB" : "it is empty");
  }
  return tfsmith_read_signature(model, file, thorough) ||
         tfsmith_explain(&model->scope, name, file);
}

/* The second. After it, `file` is not needed. `is_mapped` says that it is a read-only file's pages.
 */
static inline bool tfsmith_start(TfsmithModel* model, const char* name, TfsmithBytes file,
                                 bool is_mapped, int threads) {
  TfsmithScope* scope = &model->scope;
  if (threads < 0 || threads > TFSMITH_MOST_THREADS) {
    return tfsmith_fail(scope, TF_OUT_OF_RANGE, "threads must be from 0 to %d, not %d",
                        TFSMITH_MOST_THREADS, threads);
  }
  TF_SessionOptions* options = TF_NewSessionOptions();
  /* A serialised ConfigProto, with only intra_op_parallelism_threads. */
  const unsigned char config[] = {0x10, (unsigned char)(0x80 | threads),
                                  (unsigned char)(threads >> 7)};
  if (threads) TF_SetConfig(options, config, sizeof config, scope->status);
  if (tfsmith_ok(scope)) model->session = TF_NewDeprecatedSession(options, scope->status);
  TF_DeleteSessionOptions(options);
  if (!tfsmith_ok(scope)) {
    return tfsmith_fail(scope, TF_INTERNAL, "cannot start TensorFlow: %s",
                        TF_Message(scope->status));
  }
  void (*const mapped)(TF_DeprecatedSession*, const void*, size_t, TF_Status*) =
      TFSMITH_EXTEND_MAPPED;
  (is_mapped && mapped ? mapped : TF_ExtendGraph)(model->session, file.data, file.size,
                                                  scope->status);
  return tfsmith_ok(scope) || tfsmith_explain(scope, name, file);
}

/* The third. */
static inline bool tfsmith_initialise(TfsmithModel* model) {
  TfsmithScope* scope = &model->scope;
  if (!model->init) return true;
  TF_Run(model->session, NULL, NULL, NULL, 0, NULL, NULL, 0, &model->init, 1, NULL, scope->status);
  return tfsmith_ok(scope) || tfsmith_fail(scope, TF_ABORTED, "cannot initialise the model: %s",
                                           TF_Message(scope->status));
}

static inline TfsmithModel* tfsmith_load(const char* name, const void* data, size_t size,
                                         bool is_mapped, int threads) {
  const TfsmithBytes file = {(const unsigned char*)data, size};
  TfsmithModel* model = tfsmith_new_model();
  if (model && tfsmith_read(model, name, file, false) &&
      tfsmith_start(model, name, file, is_mapped, threads)) {
    tfsmith_initialise(model);
  }
  return model;
}

TFSMITH_API TfsmithModel* tfsmith_open_bytes(const char* name, const void* data, size_t size,
                                             int threads) {
  return tfsmith_load(name, data, size, false, threads);
}

TFSMITH_API TfsmithModel* tfsmith_open_embedded(const TfsmithEmbedded* embedded, int threads) {
  return tfsmith_load(embedded->name, embedded->data, embedded->size, true, threads);
}

/* Maps a file, or says why not. */
static inline const char* tfsmith_map(const char* path, void** data, size_t* size) {
  struct stat facts;
  const int descriptor = open(path, O_RDONLY | O_NONBLOCK);
  if (descriptor < 0) return strerror(errno);
  const char* problem = NULL;
  if (fstat(descriptor, &facts) != 0) {
    problem = strerror(errno);
  } else if (!S_ISREG(facts.st_mode)) {
    problem = S_ISDIR(facts.st_mode) ? TFSMITH_IS_A_FOLDER : "it is not a regular file";
  } else if ((*size = (size_t)facts.st_size) == 0) {
    problem = "it is empty";
  } else if ((*data = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, descriptor, 0)) == MAP_FAILED) {
    problem = strerror(errno);
  }
  close(descriptor);
  return problem;
}

TFSMITH_API TfsmithModel* tfsmith_open(const char* path, int threads) {
  void* data = NULL;
  size_t size = 0;
  const char* problem = tfsmith_map(path, &data, &size);
  TfsmithModel* model =
      problem ? tfsmith_new_model() : tfsmith_load(path, data, size, true, threads);
  if (!problem) munmap(data, size);
  if (problem && model) {
    tfsmith_fail(&model->scope, TF_INVALID_ARGUMENT, "model %s: cannot open it: %s", path, problem);
  }
  return model;
}

TFSMITH_API const char* tfsmith_model_error(const TfsmithModel* model) {
  if (!model) return TFSMITH_NO_MEMORY;
  return tfsmith_ok(&model->scope) ? NULL : TF_Message(model->scope.status);
}

TFSMITH_API const TfsmithPort* tfsmith_input_port(const TfsmithModel* model, int index) {
  const bool exists = !tfsmith_model_error(model) && index >= 0 && index < model->inputs.count;
  return exists ? &model->inputs.items[index] : NULL;
}

TFSMITH_API const TfsmithPort* tfsmith_output_port(const TfsmithModel* model, int index) {
  const bool exists = !tfsmith_model_error(model) && index >= 0 && index < model->outputs.count;
  return exists ? &model->outputs.items[index] : NULL;
}

TFSMITH_API void tfsmith_close(TfsmithModel* model) {
  if (!model) return;
  if (model->session) TF_DeleteDeprecatedSession(model->session, model->scope.status);
  tfsmith_release(&model->scope);
  free(model);
}

#endif
