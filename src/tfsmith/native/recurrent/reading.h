// Reads a whole loop as a recurrence: its counters, its lists, and what rearranges them outside.
#ifndef TFSMITH_RECURRENT_READING_H_
#define TFSMITH_RECURRENT_READING_H_

#include "body.h"
#include "recurrence.h"

namespace tfsmith {

class Reading {
 public:
  // The op's inputs so far are `inputs`, and its results those of `earlier`. Nothing changes in the
  // graph.
  Reading(Site* site, std::vector<const tf::Edge*> inputs, Nodes earlier)
      : inputs(std::move(inputs)), site_(site), earlier_(std::move(earlier)), body_(site) {}

  // False if the loop does anything that a recurrence cannot.
  bool Read(tf::Node* condition);
  // Packs the weights.
  Recurrence Finish();
  const Recurrence& recurrence() const { return loop_; }

  std::vector<const tf::Edge*> inputs;
  std::vector<const tf::Edge*> sources;  // Those of `inputs` that are its sequences.
  Nodes members, entrances;
  Nodes ends;   // The node that gives each result.
  Nodes waits;  // What the op has to wait for.

 private:
  using Count = Recurrence::Count;

  void ThinWaits();
  void TakeList(const tf::Edge* entrance);
  int InputFor(const tf::Edge* edge);
  const tf::Edge* SourceOf(const tf::Edge* edge, Layout* layout);
  std::optional<Count> SizeOf(const tf::Edge* edge);
  Count CountOf(const tf::Edge* edge);
  Recurrence::Matrix MatrixOf(int term, const tf::Edge* entrance);

  bool ReadCounter(const tf::Node* merge);
  bool ReadCondition(const tf::Edge* edge);
  bool ReadExit(tf::Node* exit);
  bool ReadList(const tf::Node* merge, tf::Node* stack);
  bool ReadLeaves();
  bool ReadResults();
  bool HasSettledShapes();

  // What a result is read from, until the body and the sequences are known.
  struct Pending {
    const tf::Edge* size;  // Null for a state.
    int64_t width;
  };

  Site* site_;
  Nodes earlier_;
  Body body_;
  Recurrence loop_;
  std::vector<const tf::Edge*> roots_;
  std::vector<Pending> pending_;
  std::set<const tf::Node*> read_;   // Nodes of the frame, and entrances that need no wait.
  std::set<const tf::Node*> lists_;  // Those outside whose inputs the op reads in their place.
};

}  // namespace tfsmith

#endif
