#include "signature.h"

#include "fail.h"

static Ports converted(TfsmithPorts from) {
  Ports ports = {allocate((size_t)from.count, sizeof(Port)), from.count};
  for (int index = 0; index < from.count; ++index) {
    const TfsmithPort* port = &from.items[index];
    Shape shape = {.rank = port->rank > MAX_RANK ? UNKNOWN : port->rank};
    for (int axis = 0; axis < shape.rank; ++axis) shape.sizes[axis] = port->shape[axis];
    ports.items[index] = (Port){port->name, port->tensor, type_from_tensorflow(port->type), shape};
  }
  return ports;
}

Signature signature_read(const ModelFile* file, bool describe_outputs) {
  TfsmithModel* model = tfsmith_new_model();
  if (!model) out_of_memory();
  if (!tfsmith_read(model, file->name, file->bytes, describe_outputs)) model_fail(model);
  return (Signature){converted(model->inputs), converted(model->outputs), model->init, model};
}
