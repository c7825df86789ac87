// Writes a loop's float32 arithmetic as a cell.
#ifndef TFSMITH_RECURRENT_BODY_H_
#define TFSMITH_RECURRENT_BODY_H_

#include <map>

#include "cell.h"
#include "frame.h"
#include "native/fusion/layer.h"

namespace tfsmith {

class Body {
 public:
  // A term that the op's tensors give: a state, a list's item, something from outside the loop, or
  // a constant with a row for each member. `origin` leaves its node.
  struct Leaf {
    int term;
    const tf::Edge* origin;
    tf::Tensor constant = {};
  };
  struct Factor {
    int term;
    const tf::Node* constant;
    Packing packing;
  };

  explicit Body(Site* site) : site_(site) {}

  // Reads the states and `roots`, whose terms become the cell's results. False if an op or a
  // width does not fit.
  bool Read(const Nodes& states, const std::vector<const tf::Edge*>& roots);

  Cell cell;
  std::vector<Leaf> leaves;
  std::vector<Factor> factors;
  std::set<const tf::Node*> nodes;  // Those that the cell stands for.

 private:
  using End = std::pair<const tf::Node*, int>;

  // Each gives a term, or kNone.
  int TermOf(const tf::Edge* edge);
  int InputTerm(const tf::Node* node, int index) { return TermOf(InputOf(node, index)); }
  int ReadNew(const tf::Edge* origin);
  int ReadConstant(const tf::Edge* origin, const tf::Node* constant);
  int ReadProduct(const tf::Node* node);
  int ReadColumns(const tf::Node* node, int output);
  int ReadFilled(const tf::Node* node);
  int ReadActivation(const tf::Node* node);
  int AddLeaf(Term::Kind kind, int64_t width, const tf::Edge* origin);
  int AddStep(const Step& step, int a, int b = Term::kNone);
  int AddBroadcast(Term term);

  int64_t WidthOf(int term) const { return cell.terms[term].width; }
  // Notes that a term meets something of `width`.
  void Suggest(int term, int64_t width);
  void Widen(const tf::Edge* origin, int64_t width);

  Site* site_;
  std::map<End, int> terms_;
  // The graph does not say how wide states and outside tensors are. They start at 1, and the body
  // is read again until none widens.
  std::map<End, int64_t> widths_;
  bool has_widened_ = false, fits_ = true;
};

// The values of a small constant input of a node in a loop.
std::optional<Numbers> IntegersInLoop(const tf::Node* node, int index);

}  // namespace tfsmith

#endif
