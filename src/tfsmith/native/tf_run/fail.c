#define _GNU_SOURCE
#include "fail.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

const char* program_name = "tf-run";
char* const* files_to_remove;

static _Noreturn void leave(int status) {
  for (char* const* path = files_to_remove; path && *path; ++path) unlink(*path);
  _exit(status);
}

void out_of_memory(void) {
  static atomic_flag reported = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&reported)) pause();  // Another thread is ending the process.

  // On a stream with no buffer, fprintf takes kilobytes of a stack that may be unable to grow.
  char message[160] = ": out of memory. Try a smaller input, or fewer --threads.\n";
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    snprintf(message, sizeof message,
             ": out of memory, under a limit of %llu kB. Raise `ulimit -v`, or try a "
             "smaller input or fewer --threads.\n",
             (unsigned long long)limit.rlim_cur / 1024);
  }
  fputs(program_name, stderr);
  fputs(message, stderr);
  leave(EXIT_FAILED);
}

void fail(int status, const char* format, ...) {
  char* message;
  va_list arguments;
  va_start(arguments, format);
  if (vasprintf(&message, format, arguments) < 0) out_of_memory();
  va_end(arguments);

  fprintf(stderr, "%s: ", program_name);
  // Names come from the model, and must not be able to drive a terminal.
  for (const unsigned char* c = (const unsigned char*)message; *c; ++c) {
    const int is_control = (*c < ' ' && *c != '\n' && *c != '\t') || *c == 0x7f;
    fprintf(stderr, is_control ? "\\x%02x" : "%c", *c);
  }
  fputc('\n', stderr);
  leave(status);
}

void* allocate(size_t count, size_t size) {
  void* memory = calloc(count ? count : 1, size ? size : 1);
  if (!memory) out_of_memory();
  return memory;
}

char* text(const char* format, ...) {
  char* result;
  va_list arguments;
  va_start(arguments, format);
  if (vasprintf(&result, format, arguments) < 0) out_of_memory();
  va_end(arguments);
  return result;
}
