#define _GNU_SOURCE
#include "inputs.h"

#include <string.h>
#include <unistd.h>

#include "fail.h"
#include "npy.h"

typedef struct {
  int port;
  const char* path;
} Binding;

static const char* port_text(const Port* port) {
  return text("%s %s", port->type ? port->type->name : "(no NumPy type)",
              port->shape.rank == UNKNOWN ? "of any shape" : shape_text(&port->shape, "?"));
}

static const char* inputs_text(const Ports* ports) {
  const char* list = ports->count ? "The model takes:" : "The model takes no input.";
  for (const Port* port = ports->items; port != ports->items + ports->count; ++port) {
    list = text("%s\n  %s: %s", list, port->name, port_text(port));
  }
  return list;
}

static bool exists(const char* path) { return access(path, F_OK) == 0; }

// Names and paths may both hold "=", so the longest name that fits decides where to split.
static Binding bind_by_name(const Ports* ports, const char* argument) {
  Binding best = {UNKNOWN, argument};
  for (int index = 0; index < ports->count; ++index) {
    const size_t length = strlen(ports->items[index].name);
    if (strncmp(argument, ports->items[index].name, length) == 0 && argument[length] == '=' &&
        argument + length >= best.path) {
      best = (Binding){index, argument + length + 1};
    }
  }
  return best;
}

static Binding bind_argument(const Ports* ports, const Input* input) {
  const char *argument = input->argument, *option = input->is_bytes ? "--bytes" : "--input";
  const Binding named = bind_by_name(ports, argument);
  const char* equals = strchr(argument, '=');
  const bool is_path = !equals || exists(argument);
  if (named.port != UNKNOWN && (exists(named.path) || !is_path)) return named;
  if (!is_path) {
    fail(EXIT_BAD_INPUT, "%s %s: there is no input '%.*s', and no such file.\n%s", option, argument,
         (int)(equals - argument), argument, inputs_text(ports));
  }
  if (ports->count != 1) {
    fail(EXIT_BAD_INPUT, "%s %s: say which input it is, with %s NAME=FILE%s.\n%s", option, argument,
         option, input->is_bytes ? "" : ".npy", inputs_text(ports));
  }
  return (Binding){0, argument};
}

static bool shape_fits(const Shape* given, const Shape* expected) {
  if (expected->rank == UNKNOWN) return true;
  if (given->rank != expected->rank) return false;
  for (int axis = 0; axis < given->rank; ++axis) {
    if (expected->sizes[axis] >= 0 && expected->sizes[axis] != given->sizes[axis]) return false;
  }
  return true;
}

static const char* shape_hint(const Shape* given, const Shape* expected) {
  if (given->rank + 1 != expected->rank) return "";
  Shape batched = {expected->rank, {1}};
  memcpy(batched.sizes + 1, given->sizes, (size_t)given->rank * sizeof *given->sizes);
  return shape_fits(&batched, expected) ? ". Add the batch axis: array[None]." : "";
}

static TF_Tensor* load(const Port* port, const char* path) {
  const char* label = text("input '%s' (%s)", port->name, path);
  if (!port->type) fail(EXIT_BAD_INPUT, "%s: a .npy file cannot hold its type", label);
  const Bytes file = file_load(path, label);
  if (port->type->type == TF_STRING && !bytes_start_with(file, NPY_MAGIC)) {
    fail(EXIT_BAD_INPUT,
         "%s: it is not a .npy file. To give its contents as a string, use --bytes.", label);
  }
  const NpyArray array = npy_parse(file, label);

  const ElementType* stored = type_from_numpy(port->type->kind, port->type->size);
  if (array.type != stored) {
    fail(EXIT_BAD_INPUT, "%s: expected type %s, given %s. Convert it: array.astype(\"%s\").", label,
         port->type->name, array.type->name, stored->type == TF_STRING ? "str" : stored->name);
  }
  if (!shape_fits(&array.shape, &port->shape)) {
    fail(EXIT_BAD_INPUT, "%s: expected shape %s, given %s%s", label, shape_text(&port->shape, "?"),
         shape_text(&array.shape, "?"), shape_hint(&array.shape, &port->shape));
  }
  TF_Tensor* tensor = npy_to_tensor(&array, port->type->type, label);
  file_release(file);
  return tensor;
}

// One string, with every axis that the input has.
static TF_Tensor* load_bytes(const Port* port, const char* path) {
  const char* label = text("input '%s' (%s)", port->name, path);
  Shape shape = {port->shape.rank == UNKNOWN ? 0 : port->shape.rank, {0}};
  for (int axis = 0; axis < shape.rank; ++axis) shape.sizes[axis] = 1;
  if (!port->type || port->type->type != TF_STRING || !shape_fits(&shape, &port->shape)) {
    fail(EXIT_BAD_INPUT, "%s: --bytes gives one string, and it takes %s. Use --input FILE.npy.",
         label, port_text(port));
  }
  const Bytes file = file_load(path, label);
  TF_Tensor* tensor = TF_AllocateTensor(TF_STRING, shape.sizes, shape.rank, sizeof(TF_TString));
  TF_StringInit(TF_TensorData(tensor));
  TF_StringCopy(TF_TensorData(tensor), (const char*)file.data, file.size);
  file_release(file);
  return tensor;
}

TF_Tensor** inputs_load(const Ports* ports, const Input* inputs) {
  TF_Tensor** tensors = allocate((size_t)ports->count, sizeof *tensors);
  for (; inputs->argument; ++inputs) {
    const Binding binding = bind_argument(ports, inputs);
    const Port* port = &ports->items[binding.port];
    if (tensors[binding.port]) fail(EXIT_BAD_INPUT, "input '%s' is given twice", port->name);
    tensors[binding.port] = (inputs->is_bytes ? load_bytes : load)(port, binding.path);
  }
  for (int index = 0; index < ports->count; ++index) {
    const char* name = ports->items[index].name;
    if (!tensors[index]) {
      fail(EXIT_BAD_INPUT, "input '%s' is missing. Add --input %s=FILE.npy.\n%s", name, name,
           inputs_text(ports));
    }
  }
  return tensors;
}
