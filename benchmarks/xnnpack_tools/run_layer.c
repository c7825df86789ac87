// Runs one layer in XNNPACK, with a bias and a ReLU, and prints its median milliseconds.
// Usage: run_layer OPERANDS RESULT THREADS REPEATS ROWS COLUMNS IN OUT SIZE STRIDE GROUPS
// A layer with one column is dense.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <xnnpack.h>

#define CHECK(call) \
  if ((call) != xnn_status_success) return fputs("failed: " #call "\n", stderr), 1

static double now_in_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static int compare(const void* left, const void* right) {
  const double a = *(const double*)left, b = *(const double*)right;
  return (a > b) - (a < b);
}

static void* allocate(size_t bytes) { return aligned_alloc(64, (bytes + 128) / 64 * 64); }

static float* read_floats(FILE* file, size_t count) {
  float* values = allocate(count * sizeof(float));
  if (!file || fread(values, sizeof(float), count, file) != count) exit(2);
  return values;
}

int main(int argc, char** argv) {
  if (argc != 12) return 2;
  const size_t threads = atoi(argv[3]), repeats = atoi(argv[4]), rows = atoi(argv[5]),
               columns = atoi(argv[6]), in = atoi(argv[7]), out = atoi(argv[8]),
               size = atoi(argv[9]), stride = atoi(argv[10]), groups = atoi(argv[11]);
  const size_t results = ((rows - 1) / stride + 1) * ((columns - 1) / stride + 1) * out;
  FILE* operands = fopen(argv[1], "rb");
  const float* weights = read_floats(operands, out * size * size * in / groups);
  const float* bias = read_floats(operands, out);
  const float* x = read_floats(operands, rows * columns * in);
  float* y = allocate(results * sizeof(float));

  pthreadpool_t pool = threads > 1 ? pthreadpool_create(threads) : NULL;
  xnn_operator_t layer;
  CHECK(xnn_initialize(NULL));
  if (columns == 1) {
    CHECK(xnn_create_fully_connected_nc_f32(in, out, in, out, weights, bias, 0, INFINITY, 0, NULL,
                                            NULL, &layer));
    CHECK(xnn_reshape_fully_connected_nc_f32(layer, rows, pool));
    CHECK(xnn_setup_fully_connected_nc_f32(layer, x, y));
  } else {
    const uint32_t flags = size > 1 ? XNN_FLAG_TENSORFLOW_SAME_PADDING : 0;
    size_t bytes, alignment;
    CHECK(xnn_create_convolution2d_nhwc_f32(0, 0, 0, 0, size, size, stride, stride, 1, 1, groups,
                                            in / groups, out / groups, in, out, weights, bias, 0,
                                            INFINITY, flags, NULL, NULL, &layer));
    CHECK(xnn_reshape_convolution2d_nhwc_f32(layer, 1, rows, columns, &bytes, &alignment, NULL,
                                             NULL, pool));
    CHECK(xnn_setup_convolution2d_nhwc_f32(layer, allocate(bytes), x, y));
  }
  double* milliseconds = allocate(repeats * sizeof(double));
  for (size_t index = 0; index < repeats; ++index) {
    const double start = now_in_milliseconds();
    CHECK(xnn_run_operator(layer, pool));
    milliseconds[index] = now_in_milliseconds() - start;
  }
  qsort(milliseconds, repeats, sizeof(double), compare);
  printf("%f\n", milliseconds[repeats / 2]);
  FILE* result = fopen(argv[2], "wb");
  return !result || fwrite(y, sizeof(float), results, result) != results || fclose(result);
}
