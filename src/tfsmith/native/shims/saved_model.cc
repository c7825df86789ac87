// TF_LoadSessionFromSavedModel, for SavedModels whose weights are constants of their graph.
//
// Upstream's loader needs checkpoints and a dozen more protobuf messages. This one reads the few
// fields that matter in place, and leaves the rest to the C API.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"
#include "tensorflow/c/c_api.h"

namespace tensorflow {
// Hands the graph to the session, which then finds each node's kernel.
bool ExtendSessionGraphHelper(TF_Session* session, TF_Status* status);
}  // namespace tensorflow

namespace {

using Bytes = std::string_view;
using Tags = std::set<Bytes>;

// Field numbers, from saved_model.proto and meta_graph.proto.
enum { kMetaGraphs = 2 };
enum { kMetaInfo = 1, kGraph = 2, kCollections = 4, kSignatures = 5, kAssets = 6 };
enum { kTags = 4, kOutputs = 2, kTensorName = 1, kNodeList = 1, kNodeNames = 1 };
enum { kKey = 1, kValue = 2 };

constexpr char kInitSignature[] = "__saved_model_init_op";
constexpr char kFreezeIt[] =
    "\nThis library is trimmed to its models. `tfsmith build --model FOLDER --want c,savedmodel` "
    "makes one for this model, and writes the model as that library opens it.";

// Each value of a field that holds bytes. Empty if `message` is not a whole message.
std::vector<Bytes> All(Bytes message, int number) {
  using Wire = google::protobuf::internal::WireFormatLite;
  const int end = static_cast<int>(message.size());
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()), end);
  std::vector<Bytes> values;
  while (in.CurrentPosition() < end) {
    const uint32_t tag = in.ReadTag();
    int size;
    if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      if (!Wire::SkipField(&in, tag)) return {};
    } else if (in.ReadVarintSizeAsInt(&size) && in.Skip(size)) {
      values.push_back(message.substr(in.CurrentPosition() - size, size));
    } else {
      return {};
    }
  }
  return values;
}

Bytes One(Bytes message, int number) {
  const std::vector<Bytes> values = All(message, number);
  return values.empty() ? Bytes() : values.back();
}

Bytes Lookup(Bytes message, int map, Bytes key) {
  for (Bytes entry : All(message, map)) {
    if (One(entry, kKey) == key) return One(entry, kValue);
  }
  return {};
}

// TensorFlow 2 names it in a signature, and TensorFlow 1 in one of two collections.
std::string InitOp(Bytes meta_graph) {
  const Bytes signature = Lookup(meta_graph, kSignatures, kInitSignature);
  Bytes name = One(Lookup(signature, kOutputs, kInitSignature), kTensorName);
  for (Bytes key : {"saved_model_main_op", "legacy_init_op"}) {
    if (name.empty()) name = One(One(Lookup(meta_graph, kCollections, key), kNodeList), kNodeNames);
  }
  return std::string(name.substr(0, name.find(':')));
}

std::string Listed(const Tags& tags) {
  std::string text = "{";
  for (Bytes tag : tags) text.append(" ").append(tag);
  return text + " }";
}

class Loader {
 public:
  Loader(const char* folder, TF_Status* status) : folder_(folder), status_(status) {}
  ~Loader() {
    if (!file_.empty()) munmap(const_cast<char*>(file_.data()), file_.size());
  }

  bool Read(const Tags& wanted) { return Map() && Choose(wanted) && IsFrozen(); }

  bool Import(TF_Graph* graph) {
    size_t position = 0;
    if (TF_GraphNextOperation(graph, &position)) {
      return Fail(TF_INVALID_ARGUMENT, "the graph to load it into is not empty");
    }
    const Bytes nodes = One(meta_graph_, kGraph);
    const TF_Buffer buffer = {nodes.data(), nodes.size(), nullptr};
    TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
    TF_GraphImportGraphDef(graph, &buffer, options, status_);
    TF_DeleteImportGraphDefOptions(options);
    return Succeeded();
  }

  bool Start(TF_Session* session, TF_Graph* graph, const TF_Buffer* run_options) {
    tensorflow::ExtendSessionGraphHelper(session, status_);
    if (!Succeeded()) return false;
    const std::string name = InitOp(meta_graph_);
    if (name.empty()) return true;
    const TF_Operation* init = TF_GraphOperationByName(graph, name.c_str());
    if (!init) return Fail(TF_DATA_LOSS, "its graph lacks its init op, " + name);
    TF_SessionRun(session, run_options, nullptr, nullptr, 0, nullptr, nullptr, 0, &init, 1, nullptr,
                  status_);
    return Succeeded();
  }

  bool CopyMetaGraph(TF_Buffer* to) {
    if (to->data) return Fail(TF_INVALID_ARGUMENT, "the buffer for its meta graph is not empty");
    void* copy = std::malloc(meta_graph_.size());
    if (!copy) return Fail(TF_RESOURCE_EXHAUSTED, "there is no memory for its meta graph");
    std::memcpy(copy, meta_graph_.data(), meta_graph_.size());
    *to = {copy, meta_graph_.size(), [](void* data, size_t) { std::free(data); }};
    return true;
  }

 private:
  bool Has(const char* name) const { return access((folder_ + "/" + name).c_str(), F_OK) == 0; }

  bool Fail(TF_Code code, const std::string& why) {
    TF_SetStatus(status_, code, ("cannot load the SavedModel " + folder_ + ": " + why).c_str());
    return false;
  }

  bool Succeeded() {
    if (TF_GetCode(status_) == TF_OK) return true;
    const std::string message = TF_Message(status_);
    const bool lacks_op = message.find("Op type not registered") != std::string::npos ||
                          message.find("No OpKernel was registered") != std::string::npos;
    return Fail(TF_GetCode(status_), message + (lacks_op ? kFreezeIt : ""));
  }

  bool Map() {
    const int descriptor = open((folder_ + "/saved_model.pb").c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
      const int error = errno;
      if (Has("saved_model.pbtxt")) {
        return Fail(TF_UNIMPLEMENTED, std::string("it is in text form.") + kFreezeIt);
      }
      return Fail(error == EACCES ? TF_PERMISSION_DENIED : TF_NOT_FOUND,
                  std::string("saved_model.pb: ") + std::strerror(error));
    }
    struct stat facts;
    if (fstat(descriptor, &facts) == 0 && facts.st_size <= INT_MAX) {
      const size_t size = static_cast<size_t>(facts.st_size);
      void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
      if (start != MAP_FAILED) file_ = {static_cast<const char*>(start), size};
    }
    close(descriptor);
    return !file_.empty() || Fail(TF_DATA_LOSS, "saved_model.pb is empty, over 2 GB or unreadable");
  }

  bool Choose(const Tags& wanted) {
    std::string others;
    for (Bytes meta_graph : All(file_, kMetaGraphs)) {
      const std::vector<Bytes> listed = All(One(meta_graph, kMetaInfo), kTags);
      const Tags tags(listed.begin(), listed.end());
      if (tags == wanted && !One(meta_graph, kGraph).empty()) {
        meta_graph_ = meta_graph;
        return true;
      }
      if (tags != wanted) others += " " + Listed(tags);
    }
    if (others.empty()) return Fail(TF_DATA_LOSS, "saved_model.pb is damaged or cut short");
    return Fail(TF_NOT_FOUND, "no graph has the tags " + Listed(wanted) + ". It has" + others);
  }

  bool IsFrozen() {
    if (Has("variables/variables.index")) {
      return Fail(TF_UNIMPLEMENTED, std::string("it has variables.") + kFreezeIt);
    }
    const bool has_assets = !All(meta_graph_, kAssets).empty() ||
                            !Lookup(meta_graph_, kCollections, "saved_model_assets").empty();
    return !has_assets || Fail(TF_UNIMPLEMENTED, std::string("it has asset files.") + kFreezeIt);
  }

  const std::string folder_;
  TF_Status* const status_;
  Bytes file_, meta_graph_;
};

}  // namespace

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* session_options,
                                         const TF_Buffer* run_options, const char* export_dir,
                                         const char* const* tags, int tags_len, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  Loader loader(export_dir, status);
  if (!loader.Read(Tags(tags, tags + tags_len)) || !loader.Import(graph)) return nullptr;
  TF_Session* session = TF_NewSession(graph, session_options, status);
  if (!session) return nullptr;
  if (loader.Start(session, graph, run_options) &&
      (!meta_graph_def || loader.CopyMetaGraph(meta_graph_def))) {
    return session;
  }
  const std::unique_ptr<TF_Status, void (*)(TF_Status*)> ignored(TF_NewStatus(), TF_DeleteStatus);
  TF_DeleteSession(session, ignored.get());
  return nullptr;
}
