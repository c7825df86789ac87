#define _GNU_SOURCE
#include "profile.h"

#include "fail.h"

// From config.proto and step_stats.proto.
enum { kStepStats = 1, kDevices = 1, kNodes = 2, kLabel = 8, kStartNanos = 14, kEndNanos = 15 };

#define EACH_FIELD(field, message, wanted)                          \
  for (TfsmithField field; tfsmith_take_field(&(message), &field);) \
    if (field.number == (wanted))

// A label reads "node = Op(inputs)".
static const char* op_of(TfsmithBytes label) {
  static const char kOurs[] = "_Tfsmith";
  char* whole = text("%.*s", (int)label.size, (const char*)label.data);
  const char* equals = strstr(whole, " = ");
  const char* op = equals ? equals + strlen(" = ") : whole;
  const bool is_ours = strncmp(op, kOurs, strlen(kOurs)) == 0;
  if (is_ours) op += strlen(kOurs);
  char* name = text("%s%.*s", is_ours ? "Fused" : "", (int)strcspn(op, "("), op);
  free(whole);
  return name;
}

static OpTime* entry_for(Profile* profile, TfsmithBytes label) {
  const char* op = op_of(label);
  for (size_t index = 0; index < profile->count; ++index) {
    if (strcmp(profile->items[index].op, op) != 0) continue;
    free((void*)op);
    return &profile->items[index];
  }
  profile->items = realloc(profile->items, ++profile->count * sizeof(OpTime));
  profile->items[profile->count - 1] = (OpTime){.op = op};
  return &profile->items[profile->count - 1];
}

static void add_node(Profile* profile, TfsmithBytes node) {
  TfsmithBytes label = {NULL, 0};
  double nanoseconds = 0;
  for (TfsmithField field; tfsmith_take_field(&node, &field);) {
    if (field.number == kLabel) label = field.content;
    if (field.number == kStartNanos) nanoseconds -= (double)field.value;
    if (field.number == kEndNanos) nanoseconds += (double)field.value;
  }
  if (label.size == 0) return;  // A tensor's passage between devices.
  OpTime* entry = entry_for(profile, label);
  entry->calls += 1;
  entry->milliseconds += nanoseconds > 0 ? nanoseconds / 1e6 : 0;
}

static void add_run(Profile* profile, TfsmithBytes metadata) {
  EACH_FIELD(step, metadata, kStepStats) {
    EACH_FIELD(device, step.content, kDevices) {
      EACH_FIELD(node, device.content, kNodes) { add_node(profile, node.content); }
    }
  }
}

static int slowest_first(const void* left, const void* right) {
  const double a = ((const OpTime*)left)->milliseconds, b = ((const OpTime*)right)->milliseconds;
  return (a < b) - (a > b);
}

Profile profile_measure(Session* session, TF_Tensor** inputs, int runs) {
  Profile profile = {allocate(1, sizeof(OpTime)), 0};
  for (int run = 0; run < runs; ++run) {
    TF_Buffer* metadata = session_trace(session, inputs);
    add_run(&profile, (TfsmithBytes){metadata->data, metadata->length});
    TF_DeleteBuffer(metadata);
  }
  for (size_t index = 0; index < profile.count; ++index) {
    profile.items[index].calls /= runs;
    profile.items[index].milliseconds /= runs;
  }
  qsort(profile.items, profile.count, sizeof(OpTime), slowest_first);
  return profile;
}
