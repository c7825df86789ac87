#include "report.h"

#include <stdio.h>
#include <stdlib.h>

static void print_member(const char* key, const char* value) {
  printf(value ? "\"%s\": \"" : "\"%s\": null", key);
  if (!value) return;
  for (const unsigned char* c = (const unsigned char*)value; *c; ++c) {
    printf(*c < ' ' || *c == 0x7f || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  }
  putchar('"');
}

static void print_ports(const char* key, const Ports* ports) {
  printf("  \"%s\": [", key);
  for (int index = 0; index < ports->count; ++index) {
    const Port* port = &ports->items[index];
    printf("%s\n    {", index ? "," : "");
    print_member("name", port->name);
    printf(", ");
    print_member("tensor", port->tensor);
    printf(", ");
    print_member("dtype", port->type ? port->type->name : NULL);
    printf(", \"shape\": %s}", shape_text(&port->shape, "null"));
  }
  printf("\n  ],\n");
}

void report_signature(const Signature* signature) {
  printf("{\n");
  print_ports("inputs", &signature->inputs);
  print_ports("outputs", &signature->outputs);
  printf("  ");
  print_member("init", signature->init);
  printf("\n}\n");
}

static int compare(const void* left, const void* right) {
  const double a = *(const double*)left, b = *(const double*)right;
  return (a > b) - (a < b);
}

static void print_profile(const Profile* profile) {
  printf(", \"profile\": [");
  for (size_t index = 0; index < profile->count; ++index) {
    const OpTime* entry = &profile->items[index];
    printf("%s\n  {", index ? "," : "");
    print_member("op", entry->op);
    printf(", \"calls\": %.10g, \"ms\": %.4f}", entry->calls, entry->milliseconds);
  }
  printf("\n]");
}

void report_latency(double first, double* milliseconds, int count, const Profile* profile) {
  qsort(milliseconds, (size_t)count, sizeof *milliseconds, compare);
  const double median = (milliseconds[(count - 1) / 2] + milliseconds[count / 2]) / 2;
  printf(
      "{\"runs\": %d, \"first_ms\": %.3f, \"min_ms\": %.3f, \"median_ms\": %.3f, "
      "\"p90_ms\": %.3f, \"max_ms\": %.3f",
      count, first, milliseconds[0], median, milliseconds[count * 9 / 10], milliseconds[count - 1]);
  if (profile->items) print_profile(profile);
  printf("}\n");
}
