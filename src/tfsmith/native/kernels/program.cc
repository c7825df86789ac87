#include "program.h"

#include <cmath>

namespace tfsmith {
namespace {

bool IsNeutral(Affine affine) { return affine.scale == 1 && affine.shift == 0; }

bool IsAffine(const Step& step) {
  return step.function == Function::kIdentity && step.b == Step::kNone && IsNeutral(step.before);
}

// Makes `step` go on to `next`, unless that could round much differently, as a scaled shift can.
bool Append(Step* step, Affine next) {
  Affine& after = step->after;
  if (step->b != Step::kNone && next.shift != 0) return false;
  if (IsNeutral(after)) return after = next, true;
  if (after.shift == 0 && next.scale == 1) return after.shift = next.shift, true;
  int exponent;
  const bool is_exact = std::frexp(next.scale, &exponent) == 0.5f && std::abs(exponent) < 8;
  if (next.shift != 0 || !is_exact) return false;
  after = {after.scale * next.scale, after.shift * next.scale};
  return true;
}

class Shortening {
 public:
  explicit Shortening(Program* program) : program_(*program) {
    for (const Step& step : program_.steps) {
      ++uses_[step.a];
      if (step.b != Step::kNone) ++uses_[step.b];
    }
    for (int value = 0; value < program_.values(); ++value) {
      extents_[value] = uint64_t{1} << value;
      if (value < program_.inputs) continue;
      Step& step = program_.steps[value - program_.inputs];
      if (!Reduces(step.function)) {
        extents_[value] = extents_[step.a] | (step.b == Step::kNone ? 0 : extents_[step.b]);
      }
      Join(&step);
    }
  }

 private:
  void Join(Step* step) const {
    if (step->function == Function::kMul) {
      if (!Gate(step->a, step->b, step)) Gate(step->b, step->a, step);
    } else if (Step joined;
               IsAffine(*step) && Take(step->a, &joined) && Append(&joined, step->after)) {
      *step = joined;
    } else if (const Step* affine = AffineOf(step->a); affine && TakesOne(step->function)) {
      step->before = affine->after;
      step->a = affine->a;
    }
  }

  // A function must not come to run on more elements than its own.
  bool Gate(int gated, int gate, Step* product) const {
    Step joined;
    if (extents_[gate] & ~extents_[gated] || !Take(gated, &joined) || joined.b != Step::kNone) {
      return false;
    }
    joined.b = gate;
    if (const Step* affine = AffineOf(gate); affine && Append(&joined, affine->after)) {
      joined.b = affine->a;
    }
    *product = joined;
    return true;
  }

  // The step of one value that makes `value`, if nothing else needs that.
  bool Take(int value, Step* step) const {
    if (value < program_.inputs || uses_[value] != 1) return false;
    *step = program_.StepOf(value);
    return TakesOne(step->function);
  }

  const Step* AffineOf(int value) const {
    const bool is_affine = value >= program_.inputs && IsAffine(program_.StepOf(value));
    return is_affine ? &program_.StepOf(value) : nullptr;
  }

  Program& program_;
  int uses_[Program::kMostValues] = {};
  uint64_t extents_[Program::kMostValues];  // The values whose shapes broadcast to make its own.
};

void DropUnused(Program* program) {
  bool is_used[Program::kMostValues] = {};
  is_used[program->result()] = true;
  for (int value = program->result(); value >= program->inputs; --value) {
    const Step& step = program->StepOf(value);
    if (!is_used[value]) continue;
    is_used[step.a] = true;
    if (step.b != Step::kNone) is_used[step.b] = true;
  }
  Program kept{program->inputs, {}};
  int moved[Program::kMostValues];
  for (int value = 0; value < program->values(); ++value) {
    moved[value] = value < program->inputs ? value : kept.values();
    if (value < program->inputs || !is_used[value]) continue;
    Step& step = kept.steps.emplace_back(program->StepOf(value));
    step.a = moved[step.a];
    if (step.b != Step::kNone) step.b = moved[step.b];
  }
  *program = std::move(kept);
}

}  // namespace

void Program::Shorten() {
  if (steps.empty()) return;
  const Shortening shortening(this);
  DropUnused(this);
}

bool IsBare(const Step& step) {
  return step.b == Step::kNone && IsNeutral(step.before) && IsNeutral(step.after);
}

}  // namespace tfsmith
