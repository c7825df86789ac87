// Element-wise programs, attention and the elementary functions, against plain loops and libm.
#pragma once

#include <cfloat>
#include <deque>

#include "arithmetic.h"
#include "native/kernels/attention.h"

namespace tfsmith {

inline double Plain(const Step& step, double x, double y = 0) {
  switch (step.function) {
    case Function::kClamp: return std::clamp<double>(x, step.clamp.low, step.clamp.high);
    case Function::kLeakyRelu: return x > 0 ? x : x * step.constant;
    case Function::kAbs: return std::abs(x);
    case Function::kSquare: return x * x;
    case Function::kCube: return x * x * x;
    case Function::kSqrt: return std::sqrt(x);
    case Function::kRsqrt: return 1 / std::sqrt(x);
    case Function::kReciprocal: return 1 / x;
    case Function::kExp: return std::exp(x);
    case Function::kSigmoid: return 1 / (1 + std::exp(-x));
    case Function::kTanh: return std::tanh(x);
    case Function::kErf: return std::erf(x);
    case Function::kErfc: return std::erfc(x);
    case Function::kElu: return x < 0 ? std::expm1(x) : x;
    case Function::kSoftplus: return x > 40 ? x : std::log1p(std::exp(x));
    case Function::kAdd: return x + y;
    case Function::kSub: return x - y;
    case Function::kMul: return x * y;
    case Function::kMaximum: return std::max(x, y);
    case Function::kMinimum: return std::min(x, y);
    case Function::kSquaredDifference: return (x - y) * (x - y);
    default: return x * step.after.scale + step.after.shift;
  }
}

// Where element `at` of a tensor of `dims` is in one of `own` dims, which broadcasts to it.
inline int64_t Spread(int64_t at, const Dims& dims, const Dims& own) {
  int64_t offset = 0, stride = 1;
  for (size_t back = 1; back <= own.size(); at /= dims.end()[-back++]) {
    offset += at % dims.end()[-back] % own.end()[-back] * stride;
    stride *= own.end()[-back];
  }
  return offset;
}

inline Dims Thinned(Dims dims) {
  for (int64_t& size : dims) size = OneIn(3) ? 1 : size;
  return {dims.begin() + Draw(0, dims.size() - 1), dims.end()};
}

// Each value of a program, computed whole, one step after another.
inline std::vector<double> RunPlainly(const Program& program, const std::vector<Value>& values) {
  std::vector<std::vector<double>> all;
  for (const Value& value : values) {
    const int index = all.size();
    std::vector<double> made(Elements(value.dims));
    for (size_t at = 0; at < made.size(); ++at) {
      if (index < program.inputs) {
        made[at] = value.data[at];
        continue;
      }
      const Step& step = program.StepOf(index);
      const auto read = [&](int from) {
        return all[from][Spread(at, value.dims, values[from].dims)];
      };
      const int64_t width = values[step.a].dims.back();
      if (step.function == Function::kMean) {
        for (int64_t k = 0; k < width; ++k) made[at] += all[step.a][at * width + k] / width;
      } else if (step.function != Function::kSoftmax) {
        made[at] = Plain(step, read(step.a), step.b == Step::kNone ? 0 : read(step.b));
      } else if (at % width == 0) {
        const double* row = &all[step.a][at];
        const double top = *std::max_element(row, row + width);
        double sum = 0;
        for (int64_t k = 0; k < width; ++k) sum += made[at + k] = std::exp(row[k] - top);
        for (int64_t k = 0; k < width; ++k) made[at + k] /= sum;
      }
    }
    all.push_back(made);
  }
  return all.back();
}

inline void Programs() {
  using F = Function;
  constexpr F kChoices[] = {F::kIdentity, F::kIdentity,  F::kIdentity, F::kIdentity,
                            F::kClamp,    F::kLeakyRelu, F::kAbs,      F::kSquare,
                            F::kSigmoid,  F::kTanh,      F::kErf,      F::kElu,
                            F::kAdd,      F::kSub,       F::kMul,      F::kMul,
                            F::kMul,      F::kMaximum,   F::kMinimum,  F::kSquaredDifference,
                            F::kMean,     F::kSoftmax};
  Dims dims(Draw(1, 4));
  for (int64_t& size : dims) size = Draw(1, 4);
  dims[OneIn(4) ? 0 : dims.size() - 1] = Draw(1, OneIn(4) ? 2500 : 80);

  Program program{static_cast<int>(Draw(1, 4)), {}};
  std::deque<Tensor> tensors;
  std::vector<Value> inputs;
  for (int index = 0; index < program.inputs; ++index) {
    const Dims own = index == 0 ? dims : Thinned(dims);
    inputs.push_back({own, tensors.emplace_back(Elements(own)).data});
  }
  for (int left = Draw(1, 10); left > 0; --left) {
    Step step{kChoices[Draw(0, std::size(kChoices) - 1)], 0};
    step.a = OneIn(4) ? Draw(0, program.result()) : program.result();
    if (!TakesOne(step.function) && !TakesRow(step.function)) step.b = Draw(0, program.result());
    if (step.b != Step::kNone && OneIn(2)) std::swap(step.a, step.b);
    if (step.function == F::kIdentity)
      (OneIn(2) ? step.after.scale : step.after.shift) = Draw(-4, 4) / 4.f;
    if (step.function == F::kClamp) step.clamp = {-0.25f, 0.5f};
    step.constant = 0.25f;
    program.steps.push_back(step);
  }
  std::vector<Value> values = inputs;
  if (InferDims(program, &values)) Fail("its shapes were refused");
  const std::vector<double> expected = RunPlainly(program, values);

  program.Shorten();
  values = inputs;
  if (InferDims(program, &values)) Fail("its shortened shapes were refused");
  const Tensor apart(expected.size());
  const Tensor& out = values.back().dims == dims && OneIn(2) ? tensors[0] : apart;
  const auto kernel = [&](const Processor& processor) {
    Evaluation(*form, program, values, program.result()).RunAll(processor.workers, out.data);
  };
  Compare(out, 1e-5, kernel, [&](int64_t at) { return expected[at]; });
}

struct AnyMatrices {
  AnyMatrices(int64_t batch, int64_t rows, int64_t columns, bool is_input = true)
      : step(is_input && OneIn(4) ? 0 : rows * columns),
        tensor(rows * columns + (batch - 1) * step, is_input),
        matrices{tensor.data,
                 rows,
                 columns,
                 is_input && OneIn(2) ? Strides{1, rows} : Strides{columns, 1},
                 {step}} {}

  double At(int64_t index, int64_t row, int64_t column) const {
    return tensor[index * step + row * matrices.strides.row + column * matrices.strides.column];
  }

  const int64_t step;
  const Tensor tensor;
  const Matrices matrices;
};

inline void Attention() {
  const int64_t batch = Draw(1, 5), rows = Draw(1, OneIn(3) ? 120 : 20);
  const int64_t depth = Draw(1, 50), keys = Draw(1, 90);
  const bool attends = !OneIn(3);
  const int64_t width = attends ? Draw(1, 50) : keys;
  const AnyMatrices left(batch, rows, depth), right(batch, depth, keys), last(batch, keys, width);
  const AnyMatrices out(batch, rows, width, false);
  const Program program{1, {{Function::kSoftmax, 0}}};
  const Dims dims = {batch, rows, keys};
  const auto softmax = Evaluation::InPlace(*form, program, {{dims}, {dims}}, 0, keys);
  const auto kernel = [&](const Processor& processor) {
    Attend(processor, {batch}, left.matrices, right.matrices, attends ? &softmax.value() : nullptr,
           attends ? &last.matrices : nullptr, out.matrices);
  };
  std::vector<double> scores(keys);
  int64_t known = -1;
  Compare(out.tensor, 1e-5, kernel, [&](int64_t at) {
    const int64_t line = at / width, index = line / rows;
    for (int64_t key = 0; line != known && key < keys; ++key) {
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k)
        sum += left.At(index, line % rows, k) * right.At(index, k, key);
      scores[key] = attends ? std::exp(sum) : sum;
    }
    known = line;
    if (!attends) return scores[at % width];
    double sum = 0, total = 0;
    for (int64_t key = 0; key < keys; ++key) {
      sum += scores[key] * last.At(index, key, at % width);
      total += scores[key];
    }
    return sum / total;
  });
}

// The worst error, in units in the last place, over `count` floats of every size and the special
// ones. What is nearly denormal may come out as zero, as it does in a session.
inline double WorstError(Function function, int64_t count) {
  const Tensor in(count), out(count);
  for (int64_t at = 0; at < count; ++at) {
    const uint32_t bits = generator();
    std::memcpy(in.data + at, &bits, sizeof bits);
    if (at % 2) in.data[at] = (at % 4 == 1 ? 110 : 6) * (2.f * at / count - 1);
  }
  const float special[] = {NAN, INFINITY, -INFINITY, 0, FLT_MAX, -FLT_MAX, FLT_MIN, -FLT_MIN};
  std::copy(std::begin(special), std::end(special), in.data);
  const float one = 1;
  const Step step{function, 0};
  form->step(step, {in.data, 0, false}, {&one, 0, true}, {out.data, 0, 1, count});

  double worst = 0;
  for (int64_t at = 0; at < count; ++at) {
    const double wanted = Plain(step, in[at]), error = std::abs(out[at] - wanted);
    if (out[at] == float(wanted) || (std::isnan(wanted) && std::isnan(out[at]))) continue;
    if (error < FLT_MIN && std::abs(wanted) < 2 * FLT_MIN) continue;
    if (!std::isfinite(error) || wanted == 0) Fail("wrong", at, out[at], wanted);
    worst = std::max(worst, error / std::ldexp(FLT_EPSILON, std::ilogb(wanted)));
  }
  return worst;
}

}  // namespace tfsmith
