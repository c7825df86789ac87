// The innermost loops, in one form for each instruction set. A program holds every form of its
// architecture, and chooses when it runs. All else is compiled once, for the oldest CPU.
#ifndef TFSMITH_FORMS_FORM_H_
#define TFSMITH_FORMS_FORM_H_

#include <cstdint>
#include <limits>

namespace tfsmith {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

constexpr int64_t DivideUp(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

// NaN passes through, as in Relu.
struct Clamp {
  float low = -kInfinity, high = kInfinity;
};

// out = clamp(start + left x weights + residual), for one panel of columns.
struct Product {
  int64_t rows;
  int columns;
  // A row of the left matrix is `segments` runs of `depth` floats, such as the pixels under a
  // filter. Each starts `first` floats past its pointer. Without pointers, `left` is a matrix.
  const float* const* pointers = nullptr;  // [segment][row]
  const float* left = nullptr;
  int64_t left_stride = 0, segments = 1, first = 0, depth;
  const float* weights;          // Rows of whole vectors.
  int64_t segment_stride = 0;    // From one segment's weights to the next's.
  const float* start = nullptr;  // A bias, with a stride of 0, or the sums so far.
  int64_t start_stride = 0;
  float* out;
  int64_t out_stride;
  const float* residual = nullptr;  // Laid out like `out`, and may be `out` itself.
  Clamp clamp;
  const float* next_weights = nullptr;  // Fetched little by little, while the multipliers work.
};

// The input pixels under one line of output pixels. The padding has pointers too, and so do the
// columns that would round the line up to a multiple of kLineRun pixels.
struct Line {
  const float* const* table;  // [y tap][span]
  int64_t span, y_taps, x_taps, stride, dilation, pixels, channels;
  float* out;
};
constexpr int kLineRun = 8;

// Where a line of resized pixels reads, in floats from the start of an input line.
struct Between {
  int64_t left, right;
  float share;  // Of the right.
};

// Winograd's F(4x4, 3x3) evaluates at 0, infinity, and plus and minus these two. They round several
// times less than the usual 1 and 2.
constexpr float kNearPoint = 0.625f, kFarPoint = 1.5f;

// One 4x4 square of the output: clamp(sums + bias + residual).
struct Square {
  const float* sums;  // 36 planes.
  int64_t plane_stride;
  int columns, height, width;
  const float *bias, *residual;
  float* out;
  int64_t line_stride, pixel_stride;
  Clamp clamp;
};

enum class Function : uint8_t {
  // Of one value. See Step.
  kIdentity,
  kClamp,
  kLeakyRelu,
  kAbs,
  kSquare,
  kCube,
  kSqrt,
  kRsqrt,
  kReciprocal,  //
  kExp,
  kSigmoid,
  kTanh,
  kErf,
  kErfc,
  kElu,
  kSoftplus,
  // Of two.
  kAdd,
  kBiasAdd,
  kSub,
  kMul,
  kDiv,
  kMaximum,
  kMinimum,
  kSquaredDifference,
  kKeep,  // `a` where `b` is not 0, and the step's constant elsewhere.
  kDrop,  // The other way round.
  // Of a whole row.
  kSum,
  kMean,
  kSoftmax,
};

// Adding -0 changes nothing, not even the sign of a zero.
struct Affine {
  float scale = 1, shift = -0.0f;
};

// A function of one value gives after(f(before(a))) * b. So swish, hard swish, GELU and a
// recurrent gate are each a single step.
struct Step {
  static constexpr int kNone = -1;

  Function function;
  int a, b = kNone;  // Values of the program.
  Affine before = {}, after = {};
  Clamp clamp = {};    // Of kClamp.
  float constant = 0;  // kLeakyRelu's slope, or what kKeep and kDrop fill in.
  int axis = -1;       // Of kSum and kMean, which keep it. A form only takes the last.
};

// A rectangle of floats. If `is_spread`, each row has one value, which stands for every column.
struct Strip {
  const float* data;
  int64_t stride;
  bool is_spread;
};

struct Rectangle {
  float* data;
  int64_t stride, rows, columns;  // A sum or a mean reads `columns`, and writes one.
};

struct Form {
  const char* name;
  int lanes;
  int panel_vectors;  // The most columns of a Product, in vectors.

  void (*multiply)(const Product&);
  // `weights` is [tap][channel]. `bias` may be null.
  void (*depthwise)(const Line&, const float* weights, const float* bias, Clamp);
  void (*max_pool)(const Line&);
  void (*average_pool)(const Line&, const float* counts);
  void (*resize)(const float* top, const float* bottom, float share, const Between* columns,
                 int64_t pixels, int64_t channels, float* out);
  // out[column] = the sum of that column of a contiguous matrix / divisor.
  void (*sum_columns)(const float* from, int64_t rows, int64_t columns, float divisor, float* out);
  // From 6x6 pixels to 36 planes. It may write up to a vector past `channels`.
  void (*winograd_in)(const float* const* pixels, int64_t channels, float* to, int64_t stride);
  // False if a sum is not finite.
  bool (*winograd_out)(const Square&);
  // `out` may be the very place of `a` or `b`.
  void (*step)(const Step&, Strip a, Strip b, const Rectangle& out);
};

// The best form that this CPU runs, or the one that `name` gives. Null if that cannot run here.
const Form* FindForm(const char* name);

}  // namespace tfsmith

#endif
