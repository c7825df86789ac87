// tf-run's readers under libFuzzer. $READER is "npy" or "signature". The sources are compiled with
// _exit renamed to `refused`, so that a file which is turned down ends one trial and not the run.
#define _GNU_SOURCE
#include <assert.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "native/tf_run/fail.h"
#include "native/tf_run/npy.h"
#include "native/tf_run/report.h"

static jmp_buf next_trial;

void refused(int status) {
  assert(status == EXIT_BAD_INPUT);
  longjmp(next_trial, 1);
}

// conda-forge's libFuzzer was built for a newer libstdc++ than the product's, which lacks this.
void bad_array_length(void) __asm__("_ZSt28__throw_bad_array_new_lengthv");
void bad_array_length(void) { abort(); }

static Bytes rewritten(Bytes file) {
  const NpyArray array = npy_parse(file, "input");
  assert(array.items + array.count * array.item_size == file.data + file.size);
  if (array.count > 4096) longjmp(next_trial, 1);  // Millions of empty strings only take time.
  TF_Tensor* tensor = npy_to_tensor(&array, array.type->type, "input");
  char* written;
  size_t size;
  FILE* stream = open_memstream(&written, &size);
  npy_write(tensor, stream);
  fclose(stream);
  TF_DeleteTensor(tensor);
  return (Bytes){(unsigned char*)written, size};
}

// What is accepted can be written, and that is read back as the same array.
static void try_npy(Bytes file) {
  const Bytes first = rewritten(file);
  if (setjmp(next_trial)) abort();
  const Bytes second = rewritten(first);
  assert(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
  free((void*)first.data);
  free((void*)second.data);
}

static void try_signature(Bytes file) {
  const ModelFile model = {"model", {file.data, file.size}, false};
  for (int describe = 0; describe < 2; ++describe) {
    const Signature signature = signature_read(&model, describe);
    assert(signature.outputs.count > 0);
    report_signature(&signature);
    tfsmith_close(signature.model);
  }
}

// Unbuffered, the messages of refusal would take most of the time.
int LLVMFuzzerInitialize(void) { return setvbuf(stderr, NULL, _IOFBF, BUFSIZ); }

int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  if (size == 0 || setjmp(next_trial)) return 0;  // file_load refuses an empty file.
  (strcmp(getenv("READER"), "npy") == 0 ? try_npy : try_signature)((Bytes){data, size});
  return 0;
}
