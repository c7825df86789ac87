#include "session.h"

#include "fail.h"

struct Session {
  TfsmithCall* call;
};

Session* session_open(const ModelFile* file, const Signature* signature, int threads) {
  TfsmithModel* model = signature->model;
  if (!tfsmith_start(model, file->name, file->bytes, file->is_mapped, threads)) model_fail(model);
  model_file_release(file);
  if (!tfsmith_initialise(model)) model_fail(model);
  Session* session = allocate(1, sizeof *session);
  session->call = tfsmith_begin(model);
  if (tfsmith_error(session->call)) out_of_memory();
  return session;
}

TF_Tensor* const* session_run(Session* session, TF_Tensor** inputs) {
  TfsmithCall* call = session->call;
  const int count = call->model->inputs.count;
  for (int index = 0; index < count; ++index) tfsmith_set_input(call, index, inputs[index], false);
  if (tfsmith_run(call)) return call->outputs;
  const TF_Code code = tfsmith_code(call);
  const bool is_rejected = count > 0 && (code == TF_INVALID_ARGUMENT || code == TF_OUT_OF_RANGE);
  fail(is_rejected ? EXIT_BAD_INPUT : EXIT_FAILED, "%s", tfsmith_error(call));
}

TF_Buffer* session_trace(Session* session, TF_Tensor** inputs) {
  TF_Buffer* metadata = TF_NewBuffer();
  session->call->trace = metadata;
  session_run(session, inputs);
  session->call->trace = NULL;
  return metadata;
}
