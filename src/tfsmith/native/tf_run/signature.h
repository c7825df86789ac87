// What a model takes and gives, in NumPy's terms.
#ifndef TFSMITH_TF_RUN_SIGNATURE_H_
#define TFSMITH_TF_RUN_SIGNATURE_H_

#include "model_file.h"
#include "types.h"

typedef struct {
  const char* name;
  const char* tensor;       // "node:0"
  const ElementType* type;  // Null if NumPy cannot hold it.
  Shape shape;
} Port;

typedef struct {
  Port* items;
  int count;
} Ports;

typedef struct {
  Ports inputs, outputs;
  const char* init;  // A node to run once before the first inference, or null.
  TfsmithModel* model;
} Signature;

// Where the file does not give its outputs' types and shapes, they cost an import of the whole
// graph, so they are read on request.
Signature signature_read(const ModelFile* file, bool describe_outputs);

#endif
