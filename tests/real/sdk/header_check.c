// model.h on the zoo's models, in the current folder. Both C and C++ compile this.
#include <assert.h>
#include <pthread.h>

#include "tfsmith/model.h"

static const float kRow[] = {1, 0, 0};
static const int64_t kShape[] = {1, 3};

static void ends_with_error(TfsmithCall* call, const char* words) {
  assert(!tfsmith_output(call, NULL));
  if (!strstr(tfsmith_error(call), words)) {
    fprintf(stderr, "'%s' lacks '%s'\n", tfsmith_error(call), words);
    abort();
  }
  tfsmith_end(call);
}

static void does_not_open(const char* path, int threads, const char* words) {
  TfsmithModel* model = tfsmith_open(path, threads);
  assert(tfsmith_model_error(model) && !tfsmith_input_port(model, 0));
  TfsmithCall* call = tfsmith_begin(model);
  assert(!tfsmith_input(call, "x", TF_FLOAT, kRow, kShape, 2));
  ends_with_error(call, words);
  tfsmith_close(model);
}

static void refuses(TfsmithModel* model, const char* name, TF_DataType type, int64_t rows, int rank,
                    const char* words) {
  const int64_t shape[] = {rows, 3};
  TfsmithCall* call = tfsmith_begin(model);
  assert(!tfsmith_input(call, name, type, kRow, shape, rank));
  assert(!tfsmith_input(call, "x", TF_FLOAT, kRow, kShape, 2));  // The first error stays.
  ends_with_error(call, words);
}

static void* run_often(void* model) {
  TfsmithCall* call = tfsmith_begin((TfsmithModel*)model);
  for (int turn = 0; turn < 100; ++turn) {
    const float row[] = {(float)turn, 0, 0};
    tfsmith_input(call, NULL, TF_FLOAT, row, kShape, 2);
    assert(*(const float*)TF_TensorData(tfsmith_output(call, "y")) == (float)turn + 0.5f);
  }
  tfsmith_end(call);
  return NULL;
}

static void check_numbers(void) {
  TfsmithModel* model = tfsmith_open("linear.pb", 2);
  const TfsmithPort* y = tfsmith_output_port(model, 0);
  assert(!strcmp(y->name, "y") && y->type == TF_FLOAT && y->rank == 2 && y->shape[1] == 2);
  assert(!tfsmith_output_port(model, 1));

  refuses(model, "z", TF_FLOAT, 1, 2, "there is no input 'z'. The model's inputs: 'x'");
  refuses(model, "x", TF_DOUBLE, 1, 2, "'x' takes float32, not float64");
  refuses(model, "x", TF_FLOAT, 3, 1, "'x' takes shape [any, 3], not [3]");
  refuses(model, "x", TF_FLOAT, -1, 2, "no tensor can have that shape");
  refuses(model, "x", TF_FLOAT, INT64_MAX / 2, 2, "no tensor can have that shape");
  refuses(model, "x", TF_STRING, 1, 2, "tfsmith_input_strings");
  ends_with_error(tfsmith_begin(model), "the input 'x' was not given");
  TfsmithCall* call = tfsmith_begin(model);
  tfsmith_output(call, "z");
  ends_with_error(call, "there is no output 'z'. The model's outputs: 'y'");

  pthread_t threads[4];
  for (int index = 0; index < 4; ++index) pthread_create(&threads[index], NULL, run_often, model);
  for (int index = 0; index < 4; ++index) pthread_join(threads[index], NULL);
  tfsmith_close(model);
}

// The table is empty unless init has run. Long strings are on the heap, where a leak would show.
static void check_strings(void) {
  const char* words[] = {"two", "a word that is too long to be kept inside a TF_TString", "",
                         "one"};
  const int64_t shape[] = {1, 4};
  TfsmithModel* model = tfsmith_open("vocabulary.pb", 0);
  TfsmithCall* call = tfsmith_begin(model);
  tfsmith_input_strings(call, "words", words, NULL, shape, 2);
  const int64_t* ids = (const int64_t*)TF_TensorData(tfsmith_output(call, "ids"));
  assert(ids[0] == 2 && ids[1] == 5);
  tfsmith_end(call);
  tfsmith_close(model);
}

int main(void) {
  does_not_open("absent.pb", 0, "model absent.pb: cannot open it: No such file");
  does_not_open(".", 0, "it is a folder");
  does_not_open("../manifest.json", 0, "not a frozen TensorFlow graph");
  does_not_open("linear.pb", -1, "threads must be");
  ends_with_error(tfsmith_begin(NULL), "out of memory");
  check_numbers();
  check_strings();
  puts("done");
}
