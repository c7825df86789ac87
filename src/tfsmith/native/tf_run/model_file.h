// The model's file, or the model that --embed linked into the program.
#ifndef TFSMITH_TF_RUN_MODEL_FILE_H_
#define TFSMITH_TF_RUN_MODEL_FILE_H_

#include "native/model/model.h"

// Its address is null in tf-run itself.
extern const TfsmithEmbedded tfsmith_own_model __attribute__((weak, visibility("hidden")));

typedef struct {
  const char* name;
  TfsmithBytes bytes;
  bool is_mapped;  // From a file, not read from a pipe.
} ModelFile;

// With null for `path`, the program's own.
ModelFile model_file_load(const char* path);
void model_file_release(const ModelFile* model);

// Exits with the model's error.
_Noreturn void model_fail(const TfsmithModel* model);

#endif
