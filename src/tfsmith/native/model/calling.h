/* Part of model.h: inputs that fit the signature, a run, and its outputs. */
#ifndef TFSMITH_MODEL_CALLING_H_
#define TFSMITH_MODEL_CALLING_H_

#include "signature.h"
#include "tensors.h"

struct TfsmithCall {
  TfsmithScope scope;
  const TfsmithModel* model;
  const char **feeds, **fetches;
  int fetch_count;
  TF_Tensor **inputs, **owned_inputs, **fetched, **outputs;
  TF_Buffer* trace; /* If set, a run leaves its RunMetadata here. */
};

/* The input that an output merely repeats, or -1. TensorFlow refuses to fetch what it is fed. */
static inline int tfsmith_repeated_input(const TfsmithModel* model, int output) {
  const char* tensor = model->outputs.items[output].tensor;
  for (int input = 0; input < model->inputs.count; ++input) {
    if (strcmp(model->inputs.items[input].tensor, tensor) == 0) return input;
  }
  return -1;
}

TFSMITH_API TfsmithCall* tfsmith_begin(const TfsmithModel* model) {
  TfsmithCall* call = model ? (TfsmithCall*)calloc(1, sizeof *call) : NULL;
  if (!call) return NULL;
  TfsmithScope* scope = &call->scope;
  scope->status = TF_NewStatus();
  if (!tfsmith_ok(&model->scope)) {
    TF_SetStatus(scope->status, TF_GetCode(model->scope.status), tfsmith_model_error(model));
    return call;
  }
  call->feeds = TFSMITH_NEW(scope, model->inputs.count, const char*);
  call->inputs = TFSMITH_NEW(scope, model->inputs.count, TF_Tensor*);
  call->owned_inputs = TFSMITH_NEW(scope, model->inputs.count, TF_Tensor*);
  call->fetches = TFSMITH_NEW(scope, model->outputs.count, const char*);
  call->fetched = TFSMITH_NEW(scope, model->outputs.count, TF_Tensor*);
  call->outputs = TFSMITH_NEW(scope, model->outputs.count, TF_Tensor*);
  if (!tfsmith_ok(scope)) return call;
  call->model = model;
  for (int index = 0; index < model->inputs.count; ++index) {
    call->feeds[index] = model->inputs.items[index].tensor;
  }
  for (int index = 0; index < model->outputs.count; ++index) {
    if (tfsmith_repeated_input(model, index) >= 0) continue;
    call->fetches[call->fetch_count++] = model->outputs.items[index].tensor;
  }
  return call;
}

TFSMITH_API TF_Code tfsmith_code(const TfsmithCall* call) {
  return call ? TF_GetCode(call->scope.status) : TF_RESOURCE_EXHAUSTED;
}

TFSMITH_API const char* tfsmith_error(const TfsmithCall* call) {
  if (!call) return TFSMITH_NO_MEMORY;
  return tfsmith_ok(&call->scope) ? NULL : TF_Message(call->scope.status);
}

static inline void tfsmith_discard_outputs(TfsmithCall* call) {
  for (int index = 0; index < call->model->outputs.count; ++index) {
    if (call->outputs[index]) TF_DeleteTensor(call->outputs[index]);
    call->outputs[index] = NULL;
  }
}

/* The port's index, or -1 with an error. */
static inline int tfsmith_find(TfsmithCall* call, TfsmithPorts ports, const char* side,
                               const char* name) {
  if (!name && ports.count == 1) return 0;
  for (int index = 0; name && index < ports.count; ++index) {
    if (strcmp(ports.items[index].name, name) == 0) return index;
  }
  TfsmithWords names = {""};
  for (int index = 0; index < ports.count; ++index) {
    tfsmith_say(&names, "%s'%s'", index ? ", " : "", ports.items[index].name);
  }
  tfsmith_fail(&call->scope, TF_INVALID_ARGUMENT, "there is no %s '%s'. The model's %ss: %s", side,
               name ? name : "", side, ports.count ? names.text : "none");
  return -1;
}

/* The index of the input, if it takes such a tensor, or -1 with an error. */
static inline int tfsmith_accept(TfsmithCall* call, const char* name, TF_DataType type,
                                 const int64_t* shape, int rank) {
  const int index =
      tfsmith_error(call) ? -1 : tfsmith_find(call, call->model->inputs, "input", name);
  if (index < 0) return -1;
  const TfsmithPort* port = &call->model->inputs.items[index];
  if (type != port->type) {
    tfsmith_fail(&call->scope, TF_INVALID_ARGUMENT, "the input '%s' takes %s, not %s", port->name,
                 tfsmith_type_name(port->type), tfsmith_type_name(type));
    return -1;
  }
  bool fits = port->rank < 0 || port->rank == rank;
  for (int axis = 0; fits && axis < port->rank; ++axis) {
    fits = port->shape[axis] < 0 || port->shape[axis] == shape[axis];
  }
  if (fits) return index;
  TfsmithWords wanted = {""}, given = {""};
  tfsmith_say_shape(&wanted, port->shape, port->rank);
  tfsmith_say_shape(&given, shape, rank);
  tfsmith_fail(&call->scope, TF_INVALID_ARGUMENT, "the input '%s' takes shape %s, not %s",
               port->name, wanted.text, given.text);
  return -1;
}

static inline void tfsmith_set_input(TfsmithCall* call, int index, TF_Tensor* tensor, bool owned) {
  if (call->owned_inputs[index]) TF_DeleteTensor(call->owned_inputs[index]);
  call->inputs[index] = tensor;
  call->owned_inputs[index] = owned ? tensor : NULL;
}

/* A new tensor for an input, to be filled with `size` bytes, or null with an error. */
static inline TF_Tensor* tfsmith_new_input(TfsmithCall* call, const char* name, TF_DataType type,
                                           const int64_t* shape, int rank, size_t* size) {
  const int index = tfsmith_accept(call, name, type, shape, rank);
  if (index < 0) return NULL;
  const bool is_possible =
      rank >= 0 && rank <= TFSMITH_MOST_AXES && tfsmith_tensor_size(type, shape, rank, size);
  TF_Tensor* tensor = is_possible ? tfsmith_new_tensor(type, shape, rank, *size) : NULL;
  if (!tensor) {
    tfsmith_fail(&call->scope, is_possible ? TF_RESOURCE_EXHAUSTED : TF_INVALID_ARGUMENT,
                 "the input '%s': %s", call->model->inputs.items[index].name,
                 is_possible ? TFSMITH_NO_MEMORY : "no tensor can have that shape");
    return NULL;
  }
  tfsmith_set_input(call, index, tensor, true);
  return tensor;
}

/* The outputs are discarded last, since a caller may feed one back in. */
TFSMITH_API bool tfsmith_input(TfsmithCall* call, const char* name, TF_DataType type,
                               const void* values, const int64_t* shape, int rank) {
  if (type == TF_STRING && !tfsmith_error(call)) {
    return tfsmith_fail(&call->scope, TF_INVALID_ARGUMENT, "strings need tfsmith_input_strings");
  }
  size_t size = 0;
  TF_Tensor* tensor = tfsmith_new_input(call, name, type, shape, rank, &size);
  if (!tensor) return false;
  if (size) memcpy(TF_TensorData(tensor), values, size);
  tfsmith_discard_outputs(call);
  return true;
}

TFSMITH_API bool tfsmith_input_strings(TfsmithCall* call, const char* name,
                                       const char* const* strings, const size_t* sizes,
                                       const int64_t* shape, int rank) {
  size_t size = 0;
  TF_Tensor* tensor = tfsmith_new_input(call, name, TF_STRING, shape, rank, &size);
  if (!tensor) return false;
  for (size_t index = 0; index < size / sizeof(TF_TString); ++index) {
    TF_TString_Copy((TF_TString*)TF_TensorData(tensor) + index, strings[index],
                    sizes ? sizes[index] : strlen(strings[index]));
  }
  tfsmith_discard_outputs(call);
  return true;
}

TFSMITH_API bool tfsmith_input_tensor(TfsmithCall* call, const char* name, TF_Tensor* tensor) {
  int64_t shape[TFSMITH_MOST_AXES];
  const int rank = tfsmith_shape_of(tensor, shape);
  const int index = tfsmith_accept(call, name, TF_TensorType(tensor), shape, rank);
  if (index < 0) return false;
  tfsmith_set_input(call, index, tensor, false);
  tfsmith_discard_outputs(call);
  return true;
}

static inline bool tfsmith_explain_run(TfsmithCall* call) {
  TfsmithScope* scope = &call->scope;
  const TfsmithPorts ports = call->model->inputs;
  const TF_Code code = TF_GetCode(scope->status);
  if (ports.count == 0 || (code != TF_INVALID_ARGUMENT && code != TF_OUT_OF_RANGE)) {
    return tfsmith_fail(scope, code, "the model failed: %s", TF_Message(scope->status));
  }
  TfsmithWords given = {""};
  for (int index = 0; index < ports.count; ++index) {
    int64_t shape[TFSMITH_MOST_AXES];
    const int rank = tfsmith_shape_of(call->inputs[index], shape);
    tfsmith_say(&given, "%s'%s' ", index ? ", " : "", ports.items[index].name);
    tfsmith_say_shape(&given, shape, rank);
  }
  return tfsmith_fail(scope, code, "the model rejects input %s: %s", given.text,
                      TF_Message(scope->status));
}

TFSMITH_API bool tfsmith_run(TfsmithCall* call) {
  if (tfsmith_error(call)) return false;
  const TfsmithModel* model = call->model;
  TfsmithScope* scope = &call->scope;
  tfsmith_discard_outputs(call);
  for (int index = 0; index < model->inputs.count; ++index) {
    if (call->inputs[index]) continue;
    return tfsmith_fail(scope, TF_INVALID_ARGUMENT, "the input '%s' was not given",
                        model->inputs.items[index].name);
  }
  if (call->fetch_count > 0) {
    const TF_Buffer tracing = {"\x08\x01", 2, NULL}; /* RunOptions, with SOFTWARE_TRACE. */
    TF_Run(model->session, call->trace ? &tracing : NULL, call->feeds, call->inputs,
           model->inputs.count, call->fetches, call->fetched, call->fetch_count, NULL, 0,
           call->trace, scope->status);
    if (!tfsmith_ok(scope)) return tfsmith_explain_run(call);
  }
  TF_Tensor** next = call->fetched;
  for (int index = 0; index < model->outputs.count; ++index) {
    const int input = tfsmith_repeated_input(model, index);
    call->outputs[index] = input < 0 ? *next++ : tfsmith_copy_tensor(call->inputs[input]);
    if (!call->outputs[index]) tfsmith_fail(scope, TF_RESOURCE_EXHAUSTED, TFSMITH_NO_MEMORY);
  }
  return tfsmith_ok(scope);
}

TFSMITH_API const TF_Tensor* tfsmith_output(TfsmithCall* call, const char* name) {
  const int index =
      tfsmith_error(call) ? -1 : tfsmith_find(call, call->model->outputs, "output", name);
  return index >= 0 && (call->outputs[index] || tfsmith_run(call)) ? call->outputs[index] : NULL;
}

TFSMITH_API void tfsmith_end(TfsmithCall* call) {
  if (!call) return;
  if (call->model) {
    tfsmith_discard_outputs(call);
    for (int index = 0; index < call->model->inputs.count; ++index) {
      tfsmith_set_input(call, index, NULL, false);
    }
  }
  tfsmith_release(&call->scope);
  free(call);
}

#endif
