/* Part of model.h: a GraphDef without its weights, cut out of the serialised form. */
#ifndef TFSMITH_MODEL_OUTLINE_H_
#define TFSMITH_MODEL_OUTLINE_H_

#include <string.h>

#define TFSMITH_SIGNATURE_NODE "tfsmith_signature"

typedef struct {
  const unsigned char* data;
  size_t size;
} TfsmithBytes;

typedef struct {
  uint64_t number;
  uint64_t value; /* Of an integer, or the length of the content. */
  TfsmithBytes content;
  TfsmithBytes whole; /* With its tag and length. */
} TfsmithField;

static inline TfsmithBytes tfsmith_take(TfsmithBytes* rest, size_t size) {
  const TfsmithBytes taken = {rest->data, size};
  rest->data += size;
  rest->size -= size;
  return taken;
}

static inline bool tfsmith_take_varint(TfsmithBytes* rest, uint64_t* value) {
  *value = 0;
  for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
    const unsigned char byte = *tfsmith_take(rest, 1).data;
    *value |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

/* False at the end of the message, and at anything malformed. */
static inline bool tfsmith_take_field(TfsmithBytes* rest, TfsmithField* field) {
  enum { kVarint = 0, kLengthDelimited = 2 };
  uint64_t tag, value;
  field->whole = *rest;
  if (!tfsmith_take_varint(rest, &tag) || !tfsmith_take_varint(rest, &value)) return false;
  const uint64_t wire_type = tag & 7, length = wire_type == kLengthDelimited ? value : 0;
  if ((wire_type != kVarint && wire_type != kLengthDelimited) || length > rest->size) return false;
  field->number = tag >> 3;
  field->value = value;
  field->content = tfsmith_take(rest, length);
  field->whole.size -= rest->size;
  return true;
}

static inline bool tfsmith_field_is(TfsmithBytes message, uint64_t number, const char* value) {
  for (TfsmithField field; tfsmith_take_field(&message, &field);) {
    if (field.number != number) continue;
    return field.content.size == strlen(value) &&
           memcmp(field.content.data, value, field.content.size) == 0;
  }
  return false;
}

/* Only the placeholders, the signature node and the versions of `graph`: importing that spares a
 * copy of every weight. Returns its size, or 0 if `graph` has no signature or is malformed. Writes
 * it unless `to` is null. */
static inline size_t tfsmith_outline(TfsmithBytes graph, unsigned char* to) {
  enum { kGraphNode = 1, kGraphVersions = 4, kNodeName = 1, kNodeOp = 2 };
  size_t size = 0;
  bool is_signed = false;
  while (graph.size > 0) {
    TfsmithField field;
    if (!tfsmith_take_field(&graph, &field)) return 0;
    const bool is_node = field.number == kGraphNode;
    const bool is_signature =
        is_node && tfsmith_field_is(field.content, kNodeName, TFSMITH_SIGNATURE_NODE);
    is_signed |= is_signature;
    if (is_signature || field.number == kGraphVersions ||
        (is_node && tfsmith_field_is(field.content, kNodeOp, "Placeholder"))) {
      if (to) memcpy(to + size, field.whole.data, field.whole.size);
      size += field.whole.size;
    }
  }
  return is_signed ? size : 0;
}

#endif
