#include "model_file.h"

#include "fail.h"
#include "file.h"

ModelFile model_file_load(const char* path) {
  const TfsmithEmbedded* own = &tfsmith_own_model;
  if (!path) return (ModelFile){own->name, {own->data, own->size}, true};
  struct stat facts = {0};
  if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
    fail(EXIT_BAD_INPUT, "model %s: " TFSMITH_IS_A_FOLDER, path);
  }
  const Bytes file = file_load(path, text("model %s", path));
  return (ModelFile){path, {file.data, file.size}, S_ISREG(facts.st_mode)};
}

void model_file_release(const ModelFile* model) {
  if (!&tfsmith_own_model) file_release((Bytes){model->bytes.data, model->bytes.size});
}

void model_fail(const TfsmithModel* model) {
  const bool is_bad_file = TF_GetCode(model->scope.status) == TF_INVALID_ARGUMENT;
  fail(is_bad_file ? EXIT_BAD_INPUT : EXIT_FAILED, "%s", tfsmith_model_error(model));
}
