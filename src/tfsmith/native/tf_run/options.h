// The command line.
#ifndef TFSMITH_TF_RUN_OPTIONS_H_
#define TFSMITH_TF_RUN_OPTIONS_H_

#include <stdbool.h>

typedef struct {
  const char* argument;  // "[NAME=]FILE"
  bool is_bytes;         // The file is one string, not a .npy array.
} Input;

typedef struct {
  const char* model;  // Null in a program that has its own.
  Input* inputs;      // Ended by one with no argument.
  const char* out;    // Null only with --describe or --repeat.
  int threads;        // 0 if not given.
  int repeat;         // 0 if not given.
  bool describe, profile;
} Options;

// Exits after --help and --version, and on a mistake.
Options options_parse(int argc, char** argv);

#endif
