/* Runs a bundle's model, and prints the start of each output.
 *
 * Usage: app [FOLDER]    With FOLDER, also writes each whole output there.
 */
#include "tfsmith/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sample.h"
#ifdef EMBEDDED
#include "tfsmith/embedded.h"
#endif

enum { SHOWN = 5 };

static void fail(const char* what, const char* why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

static char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) fail(path, "cannot open the file");
  *size = (size_t)ftell(file);
  rewind(file);
  char* data = malloc(*size + 1);
  if (!data || fread(data, 1, *size, file) != *size) fail(path, "cannot read the file");
  fclose(file);
  return data;
}

static void give_strings(TfsmithCall* call, const struct Input* input, size_t count,
                         const char* data, size_t size) {
  const char** strings = calloc(count + 1, sizeof *strings);
  size_t* sizes = calloc(count + 1, sizeof *sizes);
  if (!strings || !sizes) fail(input->file, "out of memory");
  for (size_t i = 0, at = 0; i < count; ++i) {
    uint32_t length = 0;
    if (size - at >= sizeof length) memcpy(&length, data + at, sizeof length);
    at += sizeof length;
    if (at + length > size) fail(input->file, "too short for the input's shape");
    strings[i] = data + at;
    sizes[i] = length;
    at += length;
  }
  tfsmith_input_strings(call, input->name, strings, sizes, input->shape, input->rank);
  free(strings);
  free(sizes);
}

static void give_input(TfsmithCall* call, const struct Input* input) {
  const TF_DataType type = (TF_DataType)input->type;
  size_t size, count = 1;
  for (int axis = 0; axis < input->rank; ++axis) count *= (size_t)input->shape[axis];
  char* data = read_file(input->file, &size);
  if (type == TF_STRING) {
    give_strings(call, input, count, data, size);
  } else if (size == count * TF_DataTypeSize(type)) {
    tfsmith_input(call, input->name, type, data, input->shape, input->rank);
  } else {
    fail(input->file, "the wrong size for the input's shape");
  }
  free(data);
}

static void print_output(const char* name, const TF_Tensor* tensor) {
  const void* data = TF_TensorData(tensor);
  const int64_t count = TF_TensorElementCount(tensor);
  printf("%s [", name);
  for (int axis = 0; axis < TF_NumDims(tensor); ++axis) {
    printf("%s%lld", axis ? " " : "", (long long)TF_Dim(tensor, axis));
  }
  printf("]:");
  for (int64_t i = 0; i < count && i < SHOWN; ++i) {
    const TF_DataType type = TF_TensorType(tensor);
    if (type == TF_FLOAT) printf(" %g", ((const float*)data)[i]);
    if (type == TF_DOUBLE) printf(" %g", ((const double*)data)[i]);
    if (type == TF_INT32) printf(" %ld", (long)((const int32_t*)data)[i]);
    if (type == TF_INT64) printf(" %lld", (long long)((const int64_t*)data)[i]);
    if (type == TF_BOOL || type == TF_UINT8) printf(" %d", ((const uint8_t*)data)[i]);
    if (type == TF_STRING) {
      const TF_TString* text = (const TF_TString*)data + i;
      printf(" %.*s", (int)TF_TString_GetSize(text), TF_TString_GetDataPointer(text));
    }
  }
  puts(count > SHOWN ? " ..." : "");
}

static void write_output(const char* folder, int number, const TF_Tensor* tensor) {
  char path[4096];
  snprintf(path, sizeof path, "%s/output-%d.bin", folder, number);
  FILE* file = fopen(path, "wb");
  if (!file) fail(path, "cannot create the file");
  if (TF_TensorType(tensor) == TF_STRING) {
    const TF_TString* strings = TF_TensorData(tensor);
    for (int64_t i = 0; i < TF_TensorElementCount(tensor); ++i) {
      const uint32_t length = (uint32_t)TF_TString_GetSize(&strings[i]);
      fwrite(&length, sizeof length, 1, file);
      fwrite(TF_TString_GetDataPointer(&strings[i]), 1, length, file);
    }
  } else if (TF_TensorByteSize(tensor)) {
    fwrite(TF_TensorData(tensor), 1, TF_TensorByteSize(tensor), file);
  }
  if (ferror(file) || fclose(file)) fail(path, "cannot write the file");
}

int main(int argc, char** argv) {
  printf("TensorFlow %s\n", TF_Version());
#ifdef EMBEDDED /* With a bundle of --embed: -DEMBEDDED=tfsmith_embedded_NAME models/NAME.o */
  TfsmithModel* model = tfsmith_open_embedded(&EMBEDDED, /*threads=*/0);
#else
  TfsmithModel* model = tfsmith_open(MODEL_FILE, /*threads=*/0);
#endif
  TfsmithCall* call = tfsmith_begin(model);
  for (int i = 0; i < INPUT_COUNT; ++i) give_input(call, &INPUTS[i]);
  for (int i = 0; i < OUTPUT_COUNT; ++i) {
    const TF_Tensor* output = tfsmith_output(call, OUTPUTS[i].name);
    if (!output) fail(argv[0], tfsmith_error(call));
    print_output(OUTPUTS[i].name, output);
    if (argc > 1) write_output(argv[1], i, output);
  }
  tfsmith_end(call);
  tfsmith_close(model);
  return 0;
}
