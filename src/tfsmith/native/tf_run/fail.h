// Errors end the process. It runs one model once, so nothing is unwound or freed.
#ifndef TFSMITH_TF_RUN_FAIL_H_
#define TFSMITH_TF_RUN_FAIL_H_

#include <stddef.h>

enum { EXIT_FAILED = 1, EXIT_BAD_INPUT = 2 };

#define PRINTF_LIKE(at) __attribute__((format(printf, at, at + 1)))

extern const char* program_name;

// Prints "<program>: <message>" on standard error, with control bytes escaped, and exits.
_Noreturn void fail(int status, const char* format, ...) PRINTF_LIKE(2);

// Fails without allocating. Any thread may call it.
_Noreturn void out_of_memory(void);

// Paths that a failure must not leave behind, ended by null.
extern char* const* files_to_remove;

// Zeroed memory for `count` items. Never null.
void* allocate(size_t count, size_t size);

// A newly allocated formatted string.
char* text(const char* format, ...) PRINTF_LIKE(1);

#endif
