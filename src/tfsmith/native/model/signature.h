/* Part of model.h: what a model takes and gives. Each function is false or null after an error. */
#ifndef TFSMITH_MODEL_SIGNATURE_H_
#define TFSMITH_MODEL_SIGNATURE_H_

#include "outline.h"
#include "support.h"

enum { TFSMITH_NEWEST_FORMAT = 1 };

typedef struct {
  TfsmithPort* items;
  int count;
} TfsmithPorts;

struct TfsmithModel {
  TfsmithScope scope;
  TfsmithPorts inputs, outputs;
  const char* init; /* A node to run once before the first inference, or null. */
  TF_DeprecatedSession* session;
};

static inline bool tfsmith_damaged(TfsmithScope* scope, const char* part) {
  if (TF_GetCode(scope->status) == TF_RESOURCE_EXHAUSTED) return false;
  return tfsmith_fail(scope, TF_DATA_LOSS,
                      "its signature is damaged at %s. Build the bundle again.", part);
}

static inline const char* tfsmith_copy_text(TfsmithScope* scope, const char* text, size_t size) {
  char* copy = TFSMITH_NEW(scope, size + 1, char);
  for (size_t at = 0; copy && at < size; ++at) copy[at] = text[at] ? text[at] : '_';
  return copy;
}

static inline bool tfsmith_describe(TfsmithScope* scope, TF_Graph* graph, TF_Output output,
                                    TfsmithPort* port) {
  port->type = TF_OperationOutputType(output);
  port->rank = TF_GraphGetTensorNumDims(graph, output, scope->status);
  if (port->rank > 0) {
    int64_t* shape = TFSMITH_NEW(scope, port->rank, int64_t);
    if (shape) TF_GraphGetTensorShape(graph, output, shape, port->rank, scope->status);
    port->shape = shape;
  }
  return tfsmith_ok(scope);
}

static inline bool tfsmith_describe_all(TfsmithScope* scope, TF_Graph* graph, TfsmithPorts ports) {
  for (int index = 0; index < ports.count; ++index) {
    const char* tensor = ports.items[index].tensor;
    const size_t length = strcspn(tensor, ":");
    const char* name = tfsmith_copy_text(scope, tensor, length);
    if (!name) return false;
    TF_Operation* node = TF_GraphOperationByName(graph, name);
    const long number = tensor[length] ? strtol(tensor + length + 1, NULL, 10) : 0;
    if (!node || number < 0 || number >= TF_OperationNumOutputs(node)) {
      return tfsmith_damaged(scope, tensor);
    }
    const TF_Output output = {node, (int)number};
    if (!tfsmith_describe(scope, graph, output, &ports.items[index])) return false;
  }
  return true;
}

/* The facts of an attribute that must be a list of `type`. */
static inline bool tfsmith_list(TfsmithScope* scope, TF_Operation* node, const char* name,
                                TF_AttrType type, TF_AttrMetadata* facts) {
  *facts = TF_OperationGetAttrMetadata(node, name, scope->status);
  return (tfsmith_ok(scope) && facts->is_list && (facts->list_size == 0 || facts->type == type)) ||
         tfsmith_damaged(scope, name);
}

static inline const char** tfsmith_string_list(TfsmithScope* scope, TF_Operation* node,
                                               const char* name, int* count) {
  TF_AttrMetadata facts;
  if (!tfsmith_list(scope, node, name, TF_ATTR_STRING, &facts)) return NULL;
  *count = (int)facts.list_size;
  const char** strings = TFSMITH_NEW(scope, *count, const char*);
  if (*count == 0) return strings;
  void** starts = TFSMITH_NEW(scope, *count, void*);
  size_t* sizes = TFSMITH_NEW(scope, *count, size_t);
  char* storage = TFSMITH_NEW(scope, facts.total_size, char);
  if (!tfsmith_ok(scope)) return NULL;
  TF_OperationGetAttrStringList(node, name, starts, sizes, *count, storage,
                                (size_t)facts.total_size, scope->status);
  for (int index = 0; index < *count && tfsmith_ok(scope); ++index) {
    strings[index] = tfsmith_copy_text(scope, (const char*)starts[index], sizes[index]);
  }
  return tfsmith_ok(scope) ? strings : NULL;
}

static inline bool tfsmith_declared_ports(TfsmithScope* scope, TF_Operation* node,
                                          const char* names_attribute,
                                          const char* tensors_attribute, TfsmithPorts* ports) {
  int count = 0, tensor_count = 0;
  const char** names = tfsmith_string_list(scope, node, names_attribute, &count);
  if (!names) return false;
  const char** tensors = tfsmith_string_list(scope, node, tensors_attribute, &tensor_count);
  if (!tensors) return false;
  if (count != tensor_count) return tfsmith_damaged(scope, tensors_attribute);
  if (!(ports->items = TFSMITH_NEW(scope, count, TfsmithPort))) return false;
  for (; ports->count < count; ++ports->count) {
    const TfsmithPort port = {names[ports->count], tensors[ports->count], (TF_DataType)0, -1, NULL};
    ports->items[ports->count] = port;
  }
  return true;
}

static inline bool tfsmith_has(TfsmithScope* scope, TF_Operation* node, const char* attribute) {
  TF_OperationGetAttrMetadata(node, attribute, scope->status);
  const bool has = tfsmith_ok(scope);
  TF_SetStatus(scope->status, TF_OK, "");
  return has;
}

static inline bool tfsmith_declared_outputs(TfsmithScope* scope, TF_Operation* node,
                                            TfsmithPorts ports) {
  TF_AttrMetadata of_types, of_shapes;
  if (!tfsmith_list(scope, node, "_output_types", TF_ATTR_TYPE, &of_types) ||
      !tfsmith_list(scope, node, "_output_sizes", TF_ATTR_SHAPE, &of_shapes)) {
    return false;
  }
  if (ports.count == 0 || of_types.list_size != ports.count || of_shapes.list_size != ports.count) {
    return tfsmith_damaged(scope, "_output_types");
  }
  TF_DataType* types = TFSMITH_NEW(scope, ports.count, TF_DataType);
  int64_t** shapes = TFSMITH_NEW(scope, ports.count, int64_t*);
  int* ranks = TFSMITH_NEW(scope, ports.count, int);
  int64_t* storage = TFSMITH_NEW(scope, of_shapes.total_size, int64_t);
  if (!tfsmith_ok(scope)) return false;
  TF_OperationGetAttrTypeList(node, "_output_types", types, ports.count, scope->status);
  if (!tfsmith_ok(scope)) return tfsmith_damaged(scope, "_output_types");
  TF_OperationGetAttrShapeList(node, "_output_sizes", shapes, ranks, ports.count, storage,
                               (int)of_shapes.total_size, scope->status);
  if (!tfsmith_ok(scope)) return tfsmith_damaged(scope, "_output_sizes");
  for (int index = 0; index < ports.count; ++index) {
    ports.items[index].type = types[index];
    ports.items[index].rank = ranks[index];
    ports.items[index].shape = shapes[index];
  }
  return true;
}

static inline bool tfsmith_declared_init(TfsmithModel* model, TF_Operation* node) {
  TfsmithScope* scope = &model->scope;
  if (!tfsmith_has(scope, node, "_init")) return true;
  const TF_AttrMetadata facts = TF_OperationGetAttrMetadata(node, "_init", scope->status);
  if (facts.is_list || facts.type != TF_ATTR_STRING) return tfsmith_damaged(scope, "_init");
  char* init = TFSMITH_NEW(scope, facts.total_size + 1, char);
  if (!init) return false;
  TF_OperationGetAttrString(node, "_init", init, (size_t)facts.total_size, scope->status);
  model->init = *init ? init : NULL;
  return tfsmith_ok(scope);
}

/* From the signature node. `is_whole` says that `graph` is more than an outline. */
static inline bool tfsmith_declared(TfsmithModel* model, TF_Graph* graph, TF_Operation* node,
                                    bool is_whole) {
  TfsmithScope* scope = &model->scope;
  int64_t format = 0;
  TF_OperationGetAttrInt(node, "_format", &format, scope->status);
  if (!tfsmith_ok(scope)) return tfsmith_damaged(scope, "_format");
  if (format > TFSMITH_NEWEST_FORMAT) {
    return tfsmith_fail(scope, TF_DATA_LOSS,
                        "its signature has format %lld, and this runtime reads %d. Use the runtime "
                        "of the model's own bundle.",
                        (long long)format, TFSMITH_NEWEST_FORMAT);
  }
  if (!tfsmith_declared_ports(scope, node, "_input_names", "_input_tensors", &model->inputs) ||
      !tfsmith_declared_ports(scope, node, "_output_names", "_output_tensors", &model->outputs) ||
      !tfsmith_describe_all(scope, graph, model->inputs) || !tfsmith_declared_init(model, node)) {
    return false;
  }
  if (tfsmith_has(scope, node, "_output_types")) {
    return tfsmith_declared_outputs(scope, node, model->outputs);
  }
  return !is_whole || tfsmith_describe_all(scope, graph, model->outputs);
}

static inline bool tfsmith_is_read(TF_Operation* node) {
  for (TF_Output output = {node, 0}; output.index < TF_OperationNumOutputs(node); ++output.index) {
    if (TF_OperationOutputNumConsumers(output) > 0) return true;
  }
  return TF_OperationNumControlOutputs(node) > 0;
}

static inline bool tfsmith_add_port(TfsmithScope* scope, TF_Graph* graph, TF_Output output,
                                    TfsmithPorts* ports) {
  const char* node = TF_OperationName(output.oper);
  const size_t size = strlen(node) + sizeof ":2147483647";
  char* tensor = TFSMITH_NEW(scope, size, char);
  if (!tensor) return false;
  snprintf(tensor, size, "%s:%d", node, output.index);
  TfsmithPort* port = &ports->items[ports->count++];
  port->tensor = tensor;
  port->name = output.index == 0 ? tfsmith_copy_text(scope, node, strlen(node)) : tensor;
  return port->name && tfsmith_describe(scope, graph, output, port);
}

/* With no signature node: placeholders in, and the values that nothing reads out. */
static inline bool tfsmith_inferred(TfsmithModel* model, TF_Graph* graph) {
  TfsmithScope* scope = &model->scope;
  size_t position = 0, most = 0;
  for (TF_Operation* node; (node = TF_GraphNextOperation(graph, &position));) {
    most += (size_t)TF_OperationNumOutputs(node);
  }
  model->inputs.items = TFSMITH_NEW(scope, most, TfsmithPort);
  model->outputs.items = TFSMITH_NEW(scope, most, TfsmithPort);
  if (!tfsmith_ok(scope)) return false;
  position = 0;
  for (TF_Operation* node; (node = TF_GraphNextOperation(graph, &position));) {
    const bool is_input = strcmp(TF_OperationOpType(node), "Placeholder") == 0;
    if (!is_input && (tfsmith_is_read(node) || strcmp(TF_OperationOpType(node), "Const") == 0)) {
      continue;
    }
    for (TF_Output value = {node, 0}; value.index < TF_OperationNumOutputs(node); ++value.index) {
      const TF_DataType type = TF_OperationOutputType(value);
      const bool is_data = type <= TF_UINT64 && type != TF_RESOURCE && type != TF_VARIANT;
      if ((is_input || is_data) &&
          !tfsmith_add_port(scope, graph, value, is_input ? &model->inputs : &model->outputs)) {
        return false;
      }
    }
  }
  return true;
}

static inline bool tfsmith_import(TfsmithScope* scope, TF_Graph* graph, const void* data,
                                  size_t size) {
  const TF_Buffer buffer = {data, size, NULL};
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(graph, &buffer, options, scope->status);
  TF_DeleteImportGraphDefOptions(options);
  return tfsmith_ok(scope);
}

/* `thorough` imports the whole graph, which checks it, and describes outputs that it does not. */
static inline bool tfsmith_read_signature(TfsmithModel* model, TfsmithBytes file, bool thorough) {
  TfsmithScope* scope = &model->scope;
  const size_t size = thorough ? 0 : tfsmith_outline(file, NULL);
  unsigned char* outline = TFSMITH_NEW(scope, size, unsigned char);
  if (!outline) return false;
  TF_Graph* graph = TF_NewGraph();
  /* A failed import leaves the graph empty. An outline fails if a placeholder names another node.
   */
  const bool is_whole =
      size == 0 || !tfsmith_import(scope, graph, outline, tfsmith_outline(file, outline));
  bool done = !is_whole || tfsmith_import(scope, graph, file.data, file.size);
  if (done) {
    TF_Operation* node = TF_GraphOperationByName(graph, TFSMITH_SIGNATURE_NODE);
    done = node ? tfsmith_declared(model, graph, node, is_whole) : tfsmith_inferred(model, graph);
  }
  TF_DeleteGraph(graph);
  return done && (model->outputs.count > 0 ||
                  tfsmith_fail(scope, TF_INVALID_ARGUMENT, "it computes no output"));
}

#endif
