#include "recurrence.h"

#include <cstring>

namespace tfsmith {
namespace {

struct LoopCall : Call {
  const tf::Tensor& input(int index) const {
    return index < Recurrence::kEarlier ? Call::input(index)
                                        : results[index - Recurrence::kEarlier];
  }

  const tf::Tensor* results;
};

// `count` is an int32, or the length of a sequence whose rank has been checked.
tf::Status ReadCount(const LoopCall& call, const Recurrence::Count& count, int64_t* value) {
  *value = count.constant;
  if (count.input == Recurrence::kNone) return tf::OkStatus();
  const tf::Tensor& tensor = call.input(count.input);
  if (count.axis != Recurrence::kNone) {
    *value = tensor.dim_size(count.axis);
  } else if (tensor.NumElements() == 1) {
    *value = *static_cast<const int32_t*>(tensor.data());
  } else {
    return InvalidArgument("A loop's length must be a scalar, but has shape ",
                           Text(DimsOf(tensor)));
  }
  return tf::OkStatus();
}

Track TrackOf(int term, const tf::Tensor& tensor, Layout layout) {
  const int64_t strides[] = {tensor.dim_size(1) * tensor.dim_size(2), tensor.dim_size(2)};
  const int time = layout.time_axis;
  Track track{term, tensor.data(), strides[time],
              tensor.dim_size(1 - time) == 1 ? 0 : strides[1 - time]};
  track.is_mask = tensor.dtype() == tf::DT_BOOL;
  if (layout.is_reversed && tensor.NumElements() > 0) {
    const int64_t last = (tensor.dim_size(time) - 1) * track.step_stride;
    track.data = static_cast<char*>(track.data) + last * (track.is_mask ? 1 : sizeof(float));
    track.step_stride = -track.step_stride;
  }
  return track;
}

// Broadcasts the sweep's members with those of a term that has `dims`.
tf::Status Admit(const Dims& dims, int64_t width, Sweep* sweep) {
  Dims both = {sweep->members, width};
  if (!Broadcast(dims, &both) || both.size() != 2 || both[1] != width) {
    return InvalidArgument("Incompatible shapes: ", Text({sweep->members, width}), " vs. ",
                           Text(dims));
  }
  sweep->members = both[0];
  return tf::OkStatus();
}

tf::Status BindInputs(const Recurrence& loop, const LoopCall& call, Sweep* sweep) {
  for (const auto& [term, input, layout, members] : loop.sequences) {
    const Dims dims = DimsOf(call.input(input));
    const int64_t length = dims[layout.time_axis];
    if (sweep->steps > length) {
      return InvalidArgument("Trying to access element ", length, " in a list with ", length,
                             " elements.");
    }
    TF_RETURN_IF_ERROR(Admit({dims[1 - layout.time_axis], dims[2]}, dims[2], sweep));
    sweep->inputs.push_back(TrackOf(term, call.input(input), layout));
  }
  for (const auto& [term, input, constant, may_spread] : loop.matrices) {
    const tf::Tensor& tensor = input == Recurrence::kNone ? constant : call.input(input);
    Dims dims = DimsOf(tensor);
    const int64_t width = loop.cell.terms[term].width;
    if (!may_spread && (dims.size() != 2 || dims[1] != width)) {
      return InvalidArgument("Matrix size-incompatible: In[0]: ", Text(dims), " should have ",
                             width, " columns");
    }
    TF_RETURN_IF_ERROR(Admit(dims, width, sweep));
    Broadcast({1, 1}, &dims);
    sweep->inputs.push_back({term, tensor.data(), 0, dims[0] == 1 ? 0 : dims[1], dims[1] == 1});
  }
  return tf::OkStatus();
}

tf::Status BindList(const LoopCall& call, const Recurrence::Result& list, tf::Tensor* tensor,
                    Sweep* sweep) {
  const int64_t width = sweep->cell->terms[list.term].width;
  const int64_t written = list.is_overwritten ? std::min<int64_t>(sweep->steps, 1) : sweep->steps;
  const int64_t members = written > 0 ? sweep->members : list.members;
  int64_t size;
  TF_RETURN_IF_ERROR(ReadCount(call, list.size, &size));
  if (size < written) {
    return InvalidArgument("Trying to modify ", written, " elements in a list with ", size,
                           " elements.");
  }
  if (list.wanted_size != Recurrence::kNone && list.wanted_size != size) {
    return InvalidArgument("Operation expected a list with ", list.wanted_size,
                           " elements but got a list with ", size, " elements.");
  }
  if (members == Recurrence::kNone) {
    return InvalidArgument("Tried to stack elements of an empty list with non-fully-defined ",
                           "element_shape: [?,", width, "]");
  }
  if (list.members != Recurrence::kNone && list.members != members) {
    return InvalidArgument("Tried to set a tensor with incompatible shape at a list index. ",
                           "Item element shape: ", Text({members, width}),
                           " list shape: ", Text({list.members, width}));
  }
  Dims dims = {size, members, width};
  std::swap(dims[0], dims[list.layout.time_axis]);
  TF_RETURN_IF_ERROR(call.Allocate(dims, tensor));
  if (written < size) std::memset(FloatsOf(*tensor), 0, tensor->NumElements() * sizeof(float));
  Track& track = sweep->results.emplace_back(TrackOf(list.term, *tensor, list.layout));
  if (list.is_overwritten) track.step_stride = 0, track.is_last_only = true;
  return tf::OkStatus();
}

// Allocates the results, and says how to fill them.
tf::Status BindLoop(const Recurrence& loop, const LoopCall& call, tf::Tensor* tensors,
                    Sweep* sweep) {
  for (const auto& [term, input, layout, members] : loop.sequences) {
    const Dims dims = DimsOf(call.input(input));
    const int64_t width = loop.cell.terms[term].width;
    if (dims.size() != 3 || dims[2] != width ||
        (members != Recurrence::kNone && dims[1 - layout.time_axis] != members)) {
      return InvalidArgument("Specified a list with shape ", Text({members, width}),
                             " from a sequence with shape ", Text(dims));
    }
  }
  *sweep = {&loop.cell, INT32_MAX, 1, {}, {}};
  for (const Recurrence::Count& limit : loop.limits) {
    int64_t value;
    TF_RETURN_IF_ERROR(ReadCount(call, limit, &value));
    sweep->steps = std::clamp<int64_t>(value, 0, sweep->steps);
  }
  if (sweep->steps > 0) TF_RETURN_IF_ERROR(BindInputs(loop, call, sweep));

  for (const Recurrence::Result& result : loop.results) {
    tf::Tensor* tensor = tensors++;
    const int64_t width = loop.cell.terms[result.term].width;
    if (result.first_state == Recurrence::kNone) {
      TF_RETURN_IF_ERROR(BindList(call, result, tensor, sweep));
    } else if (sweep->steps == 0) {
      *tensor = call.input(result.first_state);
    } else {
      TF_RETURN_IF_ERROR(call.Allocate({sweep->members, width}, tensor));
      sweep->results.push_back({result.term, tensor->data(), 0, width});
      sweep->results.back().is_last_only = true;
    }
  }
  return tf::OkStatus();
}

class RecurrentLayer : public Layer {
 public:
  RecurrentLayer(std::vector<Recurrence> loops, bool is_stack)
      : loops_(std::move(loops)), is_stack_(is_stack) {}

  tf::Status Compute(const Call& call, tf::Tensor* results) const override {
    const LoopCall loop_call{call, results};
    std::vector<Sweep> sweeps;
    for (const Recurrence& loop : loops_) {
      Sweep& sweep = sweeps.emplace_back();
      TF_RETURN_IF_ERROR(BindLoop(loop, loop_call, results, &sweep));
      if (sweep.steps == 0 || sweep.members == 0) sweeps.pop_back();
      results += loop.results.size();
    }
    tf::CancellationManager* manager = call.context->cancellation_manager();
    const auto is_cancelled = [manager] { return manager && manager->IsCancelled(); };
    (is_stack_ ? RunStack : RunSweeps)(call.processor, sweeps, is_cancelled);
    return is_cancelled() ? tf::errors::Cancelled("Loop execution was cancelled.") : tf::OkStatus();
  }

 private:
  const std::vector<Recurrence> loops_;
  const bool is_stack_;
};

}  // namespace

tf::core::RefCountPtr<Layer> NewRecurrentLayer(std::vector<Recurrence> recurrences, bool is_stack) {
  return tf::core::RefCountPtr<Layer>(new RecurrentLayer(std::move(recurrences), is_stack));
}

}  // namespace tfsmith
