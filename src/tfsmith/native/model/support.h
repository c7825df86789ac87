/* Part of model.h: memory that is freed all at once, and the wording of errors. */
#ifndef TFSMITH_MODEL_SUPPORT_H_
#define TFSMITH_MODEL_SUPPORT_H_

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TFSMITH_NO_MEMORY "out of memory"
#define TFSMITH_PRINTF_LIKE(at) __attribute__((format(printf, at, at + 1)))

typedef union TfsmithBlock {
  union TfsmithBlock* next;
  int64_t alignment;
} TfsmithBlock;

/* What a model and a call each own. */
typedef struct {
  TF_Status* status;
  TfsmithBlock* blocks;
} TfsmithScope;

static inline bool tfsmith_ok(const TfsmithScope* scope) {
  return TF_GetCode(scope->status) == TF_OK;
}

/* Always false. An argument may be the message that it replaces. */
TFSMITH_PRINTF_LIKE(3)
static inline bool tfsmith_fail(TfsmithScope* scope, TF_Code code, const char* format, ...) {
  va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  char* message = (char*)malloc(size);
  if (message) vsnprintf(message, size, format, again);
  va_end(again);
  va_end(arguments);
  TF_SetStatus(scope->status, code, message ? message : TFSMITH_NO_MEMORY);
  free(message);
  return false;
}

/* Zeroed. Null, with an error, if there is no memory. */
static inline void* tfsmith_allocate(TfsmithScope* scope, size_t count, size_t size) {
  TfsmithBlock* block = (TfsmithBlock*)calloc(1, sizeof *block + count * size);
  if (!block) {
    TF_SetStatus(scope->status, TF_RESOURCE_EXHAUSTED, TFSMITH_NO_MEMORY);
    return NULL;
  }
  block->next = scope->blocks;
  scope->blocks = block;
  return block + 1;
}

#define TFSMITH_NEW(scope, count, type) \
  ((type*)tfsmith_allocate(scope, (size_t)(count), sizeof(type)))

static inline void tfsmith_release(TfsmithScope* scope) {
  while (scope->blocks) {
    TfsmithBlock* next = scope->blocks->next;
    free(scope->blocks);
    scope->blocks = next;
  }
  TF_DeleteStatus(scope->status);
}

/* A part of a message. What does not fit is cut off. */
typedef struct {
  char text[1024];
} TfsmithWords;

TFSMITH_PRINTF_LIKE(2)
static inline void tfsmith_say(TfsmithWords* words, const char* format, ...) {
  const size_t used = strlen(words->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(words->text + used, sizeof words->text - used, format, arguments);
  va_end(arguments);
}

static inline void tfsmith_say_shape(TfsmithWords* words, const int64_t* shape, int rank) {
  tfsmith_say(words, "[");
  for (int axis = 0; axis < rank; ++axis) {
    if (axis) tfsmith_say(words, ", ");
    tfsmith_say(words, shape[axis] == -1 ? "any" : "%lld", (long long)shape[axis]);
  }
  tfsmith_say(words, "]");
}

static inline const char* tfsmith_type_name(TF_DataType type) {
  /* In the order of TF_DataType. */
  static const char* const names[] = {
      "unknown",   "float32", "float64",    "int32",   "uint8",    "int16",   "int8",     "string",
      "complex64", "int64",   "bool",       "qint8",   "quint8",   "qint32",  "bfloat16", "qint16",
      "quint16",   "uint16",  "complex128", "float16", "resource", "variant", "uint32",   "uint64"};
  return names[(size_t)type < sizeof names / sizeof *names ? (size_t)type : 0];
}

#endif
