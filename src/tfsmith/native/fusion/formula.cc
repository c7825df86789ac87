#include "formula.h"

#include <cmath>
#include <map>

namespace tfsmith {
namespace {

// Each brings a step, and at most one more input.
constexpr size_t kMostNodes = Program::kMostValues / 2 - 1;

std::optional<Step> StepOfOp(const tf::Node* node) {
  using F = Function;
  static constexpr std::pair<std::string_view, Function> kFunctions[] = {
      {"Identity", F::kIdentity},
      {"StopGradient", F::kIdentity},
      {"Neg", F::kIdentity},
      {"Relu", F::kClamp},
      {"Relu6", F::kClamp},
      {"LeakyRelu", F::kLeakyRelu},
      {"Abs", F::kAbs},
      {"Square", F::kSquare},
      {"Pow", F::kCube},
      {"Sqrt", F::kSqrt},
      {"Rsqrt", F::kRsqrt},
      {"Reciprocal", F::kReciprocal},
      {"Exp", F::kExp},
      {"Sigmoid", F::kSigmoid},
      {"Tanh", F::kTanh},
      {"Erf", F::kErf},
      {"Erfc", F::kErfc},
      {"Elu", F::kElu},
      {"Softplus", F::kSoftplus},
      {"Add", F::kAdd},
      {"AddV2", F::kAdd},
      {"BiasAdd", F::kBiasAdd},
      {"Sub", F::kSub},
      {"Mul", F::kMul},
      {"RealDiv", F::kDiv},
      {"Maximum", F::kMaximum},
      {"Minimum", F::kMinimum},
      {"Sum", F::kSum},
      {"Mean", F::kMean},
      {"Softmax", F::kSoftmax},
      {"SquaredDifference", F::kSquaredDifference},
      {"SelectV2", F::kKeep}};
  const std::string& op = node->type_string();
  for (const auto& [name, function] : kFunctions) {
    if (op != name) continue;
    Step step{function, 0};
    if (op == "Neg") step.after.scale = -1;
    if (function == F::kClamp) step.clamp = {0, op == "Relu6" ? 6 : kInfinity};
    if (function == F::kLeakyRelu) step.constant = AttrOr(node, "alpha", 0.2f);
    return step;
  }
  return std::nullopt;
}

// A step of two values, one of them `scalar`, as a step of one.
std::optional<Step> WithScalar(Function function, float scalar, bool is_first) {
  Step step{Function::kIdentity, 0};
  switch (function) {
    case Function::kAdd: step.after.shift = scalar; break;
    case Function::kSub: step.after = is_first ? Affine{-1, scalar} : Affine{1, -scalar}; break;
    case Function::kMul: step.after.scale = scalar; break;
    case Function::kMaximum: step.function = Function::kClamp, step.clamp.low = scalar; break;
    case Function::kMinimum: step.function = Function::kClamp, step.clamp.high = scalar; break;
    default: return std::nullopt;
  }
  return std::isfinite(scalar) ? std::optional(step) : std::nullopt;
}

bool Holds(const Nodes& nodes, const tf::Node* node) {
  return std::find(nodes.begin(), nodes.end(), node) != nodes.end();
}

// A node with no reader is a target of the call, and leads nowhere.
bool LeadsOnlyTo(const Nodes& group, const tf::Node* node) {
  bool is_read = false;
  for (const tf::Edge* edge : node->out_edges()) {
    if (edge->dst()->IsSink()) continue;
    if (edge->IsControlEdge() || !Holds(group, edge->dst())) return false;
    is_read = true;
  }
  return is_read;
}

std::optional<Function> FunctionOf(const Order& order, const tf::Node* node, const tf::Node* near) {
  if (order.PositionOf(node) < 0 || node->assigned_device_name() != near->assigned_device_name()) {
    return std::nullopt;
  }
  Nodes unused;
  const std::optional<NodeStep> found = StepOfNode(node, &unused);
  return found ? std::optional(found->step.function) : std::nullopt;
}

// `given`, if not null, is the program's first input.
Program Write(const Nodes& nodes, const tf::Node* given, Fusion* fusion) {
  using Key = std::pair<const tf::Node*, int>;
  const auto key = [](const tf::Edge* edge) { return Key(edge->src(), edge->src_output()); };
  std::map<Key, int> values;
  Program program;
  if (given) values[{given, 0}] = program.inputs++;
  std::vector<NodeStep> steps;
  for (tf::Node* node : nodes) {
    const NodeStep& step = steps.emplace_back(*StepOfNode(node, &fusion->controls));
    for (const tf::Edge* edge : {step.a, step.b}) {
      if (!edge || Holds(nodes, edge->src()) || values.count(key(edge))) continue;
      values[key(edge)] = program.inputs++;
      fusion->inputs.push_back(edge);
    }
    fusion->members.push_back(node);
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    auto [step, a, b] = steps[index];
    step.a = values[key(a)];
    if (b) step.b = values[key(b)];
    if (!steps[index].IsCopy()) program.steps.push_back(step);
    values[{nodes[index], 0}] = steps[index].IsCopy() ? step.a : program.result();
  }
  program.Shorten();
  return program;
}

}  // namespace

std::optional<NodeStep> StepOfNode(const tf::Node* node, Nodes* controls) {
  const std::optional<Step> step = StepOfOp(node);
  if (!step || node->output_type(0) != tf::DT_FLOAT ||
      AttrOr<std::string>(node, "data_format", "NHWC") != "NHWC") {
    return std::nullopt;
  }
  NodeStep found{*step, InputOf(node, 0), nullptr};
  if (step->function == Function::kCube) {
    const float power = ScalarInput(node, 1, controls).value_or(0);
    if (power != 2 && power != 3) return std::nullopt;
    if (power == 2) found.step.function = Function::kSquare;
  } else if (Reduces(step->function)) {
    const Numbers axes = IntegerInput(node, 1, controls).value_or(Numbers());
    if (axes.size() != 1 || axes[0] != int8_t(axes[0]) || !AttrOr(node, "keep_dims", false)) {
      return std::nullopt;
    }
    found.step.axis = axes[0];
  } else if (step->function == Function::kKeep) {
    for (const int index : {2, 1}) {
      if (const std::optional<float> scalar = ScalarInput(node, index, controls)) {
        found.step.function = index == 2 ? Function::kKeep : Function::kDrop;
        found.step.constant = *scalar;
        return NodeStep{found.step, InputOf(node, 3 - index), found.a};
      }
    }
    return std::nullopt;
  } else if (node->num_inputs() == 2) {
    found.b = InputOf(node, 1);
    for (const int index : {1, 0}) {
      const std::optional<float> scalar = ScalarInput(node, index, controls);
      if (const auto simpler =
              scalar ? WithScalar(step->function, *scalar, index == 0) : std::nullopt) {
        return NodeStep{*simpler, InputOf(node, 1 - index), nullptr};
      }
    }
  }
  return found;
}

Program GrowForward(const Order& order, bool takes_softmax, Fusion* fusion) {
  tf::Node* const given = fusion->members.back();
  Nodes group = {given};
  std::map<int, tf::Node*> readers;  // By position.
  size_t best = 1;
  while (group.size() <= kMostNodes) {
    for (tf::Node* reader : group.back()->out_nodes()) {
      if (!reader->IsSink()) readers[order.PositionOf(reader)] = reader;
    }
    if (readers.empty()) break;
    tf::Node* next = readers.extract(readers.begin()).mapped();
    const std::optional<Function> function = FunctionOf(order, next, given);
    if (!function || (TakesRow(*function) && !(takes_softmax && function == Function::kSoftmax)))
      break;
    group.push_back(next);
    const auto is_inner = [&](const tf::Node* node) { return LeadsOnlyTo(group, node); };
    if (std::all_of(group.begin(), group.end() - 1, is_inner)) best = group.size();
  }
  return Write(Nodes(group.begin() + 1, group.begin() + best), given, fusion);
}

Program GrowBackward(const Order& order, tf::Node* root, Fusion* fusion) {
  Nodes group;
  std::map<int, tf::Node*, std::greater<>> sources = {{0, root}};  // By position.
  while (!sources.empty() && group.size() < kMostNodes) {
    tf::Node* next = sources.extract(sources.begin()).mapped();
    if (!FunctionOf(order, next, root) || (next != root && !LeadsOnlyTo(group, next))) continue;
    group.push_back(next);
    Nodes unused;
    const NodeStep step = *StepOfNode(next, &unused);
    for (const tf::Edge* edge : {step.a, step.b}) {
      if (edge) sources[order.PositionOf(edge->src())] = edge->src();
    }
  }
  return Write(Nodes(group.rbegin(), group.rend()), nullptr, fusion);
}

}  // namespace tfsmith
