#include "elementwise.h"

#include "reduction.h"

namespace tfsmith {
namespace {

bool ReducesInnerAxis(const Step& step, const std::vector<Value>& values) {
  const int last = values[step.a].dims.size() - 1;
  return Reduces(step.function) && step.axis != -1 && step.axis != last;
}

// True if broadcasting `addend` to `dims` just repeats it, once in every `columns` elements.
bool IsBias(const Dims& addend, const Dims& dims, int64_t columns) {
  if (Elements(addend) != columns) return false;
  for (int64_t back = 1, seen = 1; seen < columns; seen *= addend.end()[-back++]) {
    if (addend.end()[-back] != dims.end()[-back]) return false;
  }
  return true;
}

tf::Status ConvertMask(const Call& call, const tf::Tensor& mask, Value* value) {
  const auto floats = std::make_shared<tf::Tensor>();
  TF_RETURN_IF_ERROR(call.Allocate(value->dims, floats.get()));
  BytesToFloats(static_cast<const uint8_t*>(mask.data()), mask.NumElements(), FloatsOf(*floats));
  value->data = FloatsOf(*floats);
  value->owner = floats;
  return tf::OkStatus();
}

class ElementwiseLayer : public Layer {
 public:
  explicit ElementwiseLayer(Program program) : formula_(std::move(program)) {}

  tf::Status Compute(const Call& call, tf::Tensor* result) const override {
    std::vector<Value> values;
    TF_RETURN_IF_ERROR(formula_.Bind(call, nullptr, &values));
    return formula_.Evaluate(call, std::move(values), result);
  }

 private:
  const Formula formula_;
};

}  // namespace

Formula::Formula(const Order& order, bool takes_softmax, Fusion* fusion)
    : first_input_(fusion->inputs.size()),
      first_value_(1),
      program_(GrowForward(order, takes_softmax, fusion)) {}

tf::Status Formula::Bind(const Call& call, const Dims* given, std::vector<Value>* values) const {
  values->reserve(program_.values());
  if (given) values->push_back({*given});
  for (int value = first_value_; value < program_.inputs; ++value) {
    const tf::Tensor& input = call.input(first_input_ + value - first_value_);
    Value& bound = values->emplace_back(Value{DimsOf(input), FloatsOf(input)});
    if (input.dtype() == tf::DT_BOOL) TF_RETURN_IF_ERROR(ConvertMask(call, input, &bound));
  }
  const std::optional<int> wrong = InferDims(program_, values);
  if (!wrong) return tf::OkStatus();
  const Step& step = program_.StepOf(*wrong);
  const std::string first = Text((*values)[step.a].dims);
  if (step.b == Step::kNone)
    return InvalidArgument("Invalid axis ", step.axis, " of shape ", first);
  return InvalidArgument("Incompatible shapes: ", first, " vs. ", Text((*values)[step.b].dims));
}

tf::Status Formula::Evaluate(const Call& call, std::vector<Value> values,
                             tf::Tensor* result) const {
  const int last = program_.result();
  const int64_t elements = Elements(values[last].dims);
  bool is_stepwise = false;
  int reused = -1;
  for (const Step& step : program_.steps) is_stepwise |= ReducesInnerAxis(step, values);
  for (int value = program_.inputs - 1; value >= first_value_; --value) {
    if (values[value].dims == values[last].dims && !values[value].owner)
      reused = first_input_ + value - first_value_;
  }

  std::vector<tf::Tensor> kept;
  for (int value = program_.inputs; value <= last; ++value) {
    const Step& step = program_.StepOf(value);
    const Dims& dims = values[value].dims;
    const bool is_ready = values[step.a].data && (step.b == Step::kNone || values[step.b].data);
    // A value that is then broadcast, such as a gate for each channel, is computed only once.
    const bool is_small = !TakesRow(step.function) && 2 * Elements(dims) <= elements;
    if (value < last && (values[value].data || !is_ready || !(is_stepwise || is_small))) continue;

    tf::Tensor* tensor = value < last ? &kept.emplace_back() : result;
    TF_RETURN_IF_ERROR(call.Allocate(dims, value < last || is_stepwise ? -1 : reused, tensor));
    if (tensor->NumElements() > 0 && ReducesInnerAxis(step, values)) {
      const int rank = dims.size(), axis = (step.axis + rank) % rank;
      Reduce(call.processor, values[step.a], {axis, axis + 1}, step.function, FloatsOf(*tensor));
    } else if (tensor->NumElements() > 0) {
      Evaluation(call.processor.form, program_, values, value)
          .RunAll(call.processor.workers, FloatsOf(*tensor));
    }
    values[value].data = FloatsOf(*tensor);
  }
  return tf::OkStatus();
}

bool Formula::IsReadAfter(int value, int reader) const {
  return std::any_of(program_.steps.begin() + (reader + 1 - program_.inputs), program_.steps.end(),
                     [value](const Step& step) { return step.a == value || step.b == value; });
}

int Formula::Fold(const std::vector<Value>& values, Folds folds, Output* output,
                  int* residual) const {
  const Dims& dims = values[0].dims;
  int given = 0;
  for (int value = program_.inputs; value < program_.values() && folds > kNothing;
       given = value++) {
    const Step& step = program_.StepOf(value);
    if (IsReadAfter(given, value) || values[value].dims != dims) break;
    if (step.function == Function::kClamp && IsBare(step)) {
      output->clamp = step.clamp;
      return value;
    }
    const int other = step.a == given ? step.b : step.a;
    if ((step.function != Function::kAdd && step.function != Function::kBiasAdd) || other == given)
      break;
    // A bias starts the sum. After a residual, that would round otherwise than a stream does.
    if (!output->bias && !output->residual && IsBias(values[other].dims, dims, output->columns)) {
      output->bias = values[other].data;
    } else if (!output->residual && folds >= kResidual && values[other].dims == dims) {
      output->residual = values[other].data;
      if (folds == kResidualInPlace && !IsReadAfter(other, value))
        *residual = first_input_ + other - 1;
    } else {
      break;
    }
  }
  return given;
}

tf::Status Formula::Follow(const Call& call, const Dims& dims, int64_t columns, Folds folds,
                           absl::FunctionRef<void(const Output&)> kernel,
                           tf::Tensor* result) const {
  std::vector<Value> values;
  TF_RETURN_IF_ERROR(Bind(call, &dims, &values));
  Output output{nullptr, columns};
  int residual = -1;
  const int given = Fold(values, folds, &output, &residual);
  TF_RETURN_IF_ERROR(call.Allocate(dims, residual, result));
  output.data = FloatsOf(*result);

  std::optional<Evaluation> rest;
  if (result->NumElements() > 0) {
    if (given < program_.result()) {
      rest = Evaluation::InPlace(call.processor.form, program_, values, given, columns);
    }
    output.rest = rest ? &*rest : nullptr;
    kernel(output);
  }
  if (rest || given == program_.result()) return tf::OkStatus();
  // The steps left broadcast in some other way. Those that were folded count as done.
  const tf::Tensor sums = std::move(*result);
  values[0].data = output.data;
  for (int value = program_.inputs; value <= given; ++value) values[value].data = output.data;
  return Evaluate(call, std::move(values), result);
}

std::optional<Output> Formula::ForPieces(const Form& form, const std::vector<Value>& values,
                                         int64_t columns, std::optional<Evaluation>* rest) const {
  Output output{nullptr, columns};
  const int given = Fold(values, kBiasAndClamp, &output, nullptr);
  if (given == program_.result()) return output;
  *rest = Evaluation::InPlace(form, program_, values, given, columns);
  if (!*rest) return std::nullopt;
  output.rest = &**rest;
  return output;
}

bool MatchElementwise(Site* site, tf::Node* root, Fusion* fusion) {
  Program program = GrowBackward(site->order, root, fusion);
  if (program.steps.empty()) return false;
  const auto takes_row = [](const Step& step) { return TakesRow(step.function); };
  fusion->op =
      std::any_of(program.steps.begin(), program.steps.end(), takes_row) ? kRowsOp : kElementwiseOp;
  fusion->layer.reset(new ElementwiseLayer(std::move(program)));
  return true;
}

}  // namespace tfsmith
