// tf-run: runs a frozen model on .npy files, through TensorFlow's C API.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "fail.h"
#include "inputs.h"
#include "options.h"
#include "outputs.h"
#include "report.h"
#include "session.h"

enum { kMostTraced = 100 };

static double now_in_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// glibc reserves 64 MiB of address space for each thread that allocates. `ulimit -v` counts that.
static void fit_address_limit(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}

static void run(const Options* options, const ModelFile* model, const Signature* signature) {
  TF_Tensor** inputs = inputs_load(&signature->inputs, options->inputs);
  if (options->out) outputs_prepare(&signature->outputs, options->out);
  Session* session = session_open(model, signature, options->threads);

  double* milliseconds = allocate((size_t)options->repeat + 1, sizeof *milliseconds);
  TF_Tensor* const* results = NULL;
  for (int index = 0; index <= options->repeat; ++index) {
    const double start = now_in_milliseconds();
    results = session_run(session, inputs);
    milliseconds[index] = now_in_milliseconds() - start;
  }
  if (options->out) outputs_write(&signature->outputs, results, options->out);
  if (!options->repeat) return;
  const int traced = options->repeat < kMostTraced ? options->repeat : kMostTraced;
  const Profile profile =
      options->profile ? profile_measure(session, inputs, traced) : (Profile){0};
  report_latency(milliseconds[0], milliseconds + 1, options->repeat, &profile);
}

int main(int argc, char** argv) {
  if (&tfsmith_own_model) program_name = tfsmith_own_model.name;
  const Options options = options_parse(argc, argv);
  // TensorFlow would log each error that we go on to report.
  setenv("TF_CPP_MIN_LOG_LEVEL", "3", /*overwrite=*/0);
  fit_address_limit();

  const ModelFile model = model_file_load(options.model);
  const Signature signature = signature_read(&model, options.describe);
  if (options.describe) {
    report_signature(&signature);
  } else {
    run(&options, &model, &signature);
  }
  if (fflush(stdout) != 0) fail(EXIT_FAILED, "cannot print: %s", strerror(errno));
  _exit(0);  // Tearing TensorFlow down would only take time.
}
