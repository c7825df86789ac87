#include "cell.h"

#include <algorithm>

namespace tfsmith {
namespace {

class Joining {
 public:
  explicit Joining(Cell* cell) : terms_(cell->terms), uses_(terms_.size()) {
    for (int result : cell->results) ++uses_[result];
    for (const Term& term : terms_) {
      for (int read : {term.a, term.b, term.mask, term.next}) {
        if (read != Term::kNone) ++uses_[read];
      }
    }
    for (Term& term : terms_) {
      term.is_hoisted = term.kind != Term::kState;
      for (int read : {term.a, term.b, term.mask}) {
        if (read != Term::kNone) term.is_hoisted &= terms_[read].is_hoisted;
      }
      if (term.kind != Term::kStep) continue;
      const Function function = term.step.function;
      if (function == Function::kAdd || function == Function::kBiasAdd) {
        if (!Sum(term.a, term.b, &term)) Sum(term.b, term.a, &term);
      } else if (function == Function::kMul) {
        if (!Gate(term.a, term.b, &term)) Gate(term.b, term.a, &term);
      }
    }
  }

 private:
  // Whether `whole` can do the work of `part` itself, with no more of it.
  bool MayTake(int part, Term::Kind kind, const Term& whole) const {
    const Term& term = terms_[part];
    return term.kind == kind && uses_[part] == 1 && term.width == whole.width &&
           term.is_hoisted == whole.is_hoisted;
  }

  bool Sum(int product, int addend, Term* sum) {
    if (!MayTake(product, Term::kProduct, *sum) || terms_[addend].width != sum->width) return false;
    const bool is_bias = terms_[addend].kind == Term::kRow;
    if (sum->is_hoisted && !is_bias) return false;
    // An LSTM adds its bias last, but it can go with the input's product.
    Term* open = &terms_[product];
    if (open->b != Term::kNone && is_bias && uses_[open->b] == 1) open = &terms_[open->b];
    if (open->kind != Term::kProduct || open->b != Term::kNone) return false;
    open->b = addend;
    *sum = terms_[product];
    return true;
  }

  bool Gate(int gated, int gate, Term* product) const {
    const Term &term = terms_[gated], &factor = terms_[gate];
    // What is left of dropout.
    const auto is_one = [](float value) { return value == 1; };
    if (factor.kind == Term::kRow && term.width == product->width &&
        std::all_of(factor.row.begin(), factor.row.end(), is_one)) {
      product->kind = Term::kSlice, product->a = gated, product->b = Term::kNone;
      return true;
    }
    if (!MayTake(gated, Term::kStep, *product) || !TakesOne(term.step.function) ||
        term.b != Term::kNone) {
      return false;
    }
    *product = term;
    product->b = gate;
    return true;
  }

  std::vector<Term>& terms_;
  std::vector<int> uses_;
};

// The terms that the results need. Those of `states` need their next ones.
std::vector<bool> NeededTerms(const Cell& cell, std::vector<int> pending, bool is_masked) {
  std::vector<bool> is_needed(cell.terms.size());
  while (!pending.empty()) {
    const int index = pending.back();
    pending.pop_back();
    if (index == Term::kNone || is_needed[index]) continue;
    is_needed[index] = true;
    const Term& term = cell.terms[index];
    const bool is_skipped = is_masked && term.kind == Term::kSelect && term.mask == cell.mask;
    pending.insert(pending.end(),
                   {is_skipped ? Term::kNone : term.a, term.b, term.mask, term.next});
  }
  return is_needed;
}

}  // namespace

void Cell::Plan() {
  const Joining joining(this);
  const auto is_computed = [this](int index) { return terms[index].kind >= Term::kProduct; };

  std::vector<bool> is_needed = NeededTerms(*this, results, false);
  std::vector<int> roots = results;
  for (size_t index = 0; index < is_needed.size(); ++index) {
    if (!is_needed[index] || terms[index].kind != Term::kState) continue;
    const int next = terms[index].next;
    const auto has_it = [&](int state) { return terms[state].next == next; };
    if (!is_computed(next) || terms[next].is_hoisted ||
        std::any_of(states.begin(), states.end(), has_it)) {
      const int copy = Add({Term::kStep, terms[next].width, next});
      terms[index].next = copy;
    }
    states.push_back(index);
    roots.push_back(index);
  }

  is_needed = NeededTerms(*this, roots, false);
  for (size_t index = 0; index < terms.size(); ++index) {
    const Term& term = terms[index];
    if (!is_needed[index] || !is_computed(index)) continue;
    (term.is_hoisted ? hoisted : stepped).push_back(index);
    if (term.kind == Term::kSelect) mask = term.mask;
    work += term.width * (term.kind == Term::kProduct ? terms[term.a].width : 2 * kWorkOfMove);
  }
  is_needed = NeededTerms(*this, roots, true);
  for (int index : stepped) {
    if (is_needed[index]) masked.push_back(index);
  }
}

}  // namespace tfsmith
