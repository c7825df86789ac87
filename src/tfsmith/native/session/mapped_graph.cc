// One function more than upstream's C API has.
#include "google/protobuf/wire_format_lite.h"
#include "native/fusion/constant.h"
#include "tensorflow/c/c_api_internal.h"
#include "tensorflow/core/common_runtime/device_mgr.h"

namespace tfsmith {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

struct WireField {
  int number;
  std::string_view whole, content;  // It has content only if it has a length.
};

// False at anything malformed.
bool TakeField(std::string_view* rest, WireField* field) {
  CodedInputStream stream(reinterpret_cast<const uint8_t*>(rest->data()), rest->size());
  const uint32_t tag = stream.ReadTag();
  const bool has_length =
      WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
  int length = 0;
  if (has_length ? !stream.ReadVarintSizeAsInt(&length) || !stream.Skip(length)
                 : !WireFormatLite::SkipField(&stream, tag)) {
    return false;
  }
  const std::string_view whole = rest->substr(0, stream.CurrentPosition());
  *field = {WireFormatLite::GetTagFieldNumber(tag), whole, whole.substr(whole.size() - length)};
  rest->remove_prefix(whole.size());
  return true;
}

// Copies a NodeDef, or a message `depth` levels down in it, but for one tensor's large values.
bool CopyWithoutValues(std::string_view message, int depth, std::string* copy,
                       Constant::Stored* values) {
  // An attribute's entry, its value, and the tensor in that.
  constexpr int kPath[] = {tf::NodeDef::kAttrFieldNumber, 2, tf::AttrValue::kTensorFieldNumber};
  for (WireField field; !message.empty();) {
    if (!TakeField(&message, &field)) return false;
    const bool is_floats = field.number == tf::TensorProto::kFloatValFieldNumber;
    if (field.content.size() < Constant::kSmallest) {
      copy->append(field.whole);
    } else if (depth == std::size(kPath)) {
      if (!values->bytes.empty()) return false;
      *values = {field.content, is_floats};
      if (!is_floats && field.number != tf::TensorProto::kTensorContentFieldNumber) return false;
    } else {
      std::string inner;
      if (field.number != kPath[depth] ||
          !CopyWithoutValues(field.content, depth + 1, &inner, values)) {
        return false;
      }
      uint8_t header[16];
      uint8_t* end = WireFormatLite::WriteTagToArray(
          field.number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED, header);
      copy->append(header, CodedOutputStream::WriteVarint32ToArray(inner.size(), end))
          .append(inner);
    }
  }
  return true;
}

tf::Status ReadMapped(std::string_view file, tf::ResourceMgr* resources, tf::GraphDef* graph) {
  const tf::Status invalid = tf::errors::InvalidArgument("Invalid GraphDef");
  if (file.size() > INT_MAX) return invalid;
  WireField field;
  for (std::string_view rest = file; !rest.empty();) {
    if (!TakeField(&rest, &field)) return invalid;
    std::string bare;
    Constant::Stored values{};
    if (tf::NodeDef node; field.number == tf::GraphDef::kNodeFieldNumber &&
                          field.content.size() >= Constant::kSmallest &&
                          CopyWithoutValues(field.content, 0, &bare, &values) &&
                          node.ParseFromString(bare) && Constant::CanTake(&node, values)) {
      TF_RETURN_IF_ERROR(Constant::Take(&node, values.bytes, resources));
      *graph->add_node() = std::move(node);
      // From the very start, because the system maps a page's neighbours with it.
      DropPages(file.data(), file.size() - rest.size());
      continue;
    }
    CodedInputStream stream(reinterpret_cast<const uint8_t*>(field.whole.data()),
                            field.whole.size());
    if (!graph->MergeFromCodedStream(&stream)) return invalid;
  }
  DropPages(file.data(), file.size());
  return tf::OkStatus();
}

}  // namespace
}  // namespace tfsmith

// TF_ExtendGraph for a read-only mapping of a file, and a session with default options. Weights go
// straight from the file to their place, and the pages that have been read are dropped.
extern "C" TF_CAPI_EXPORT void TF_ExtendMappedGraph(TF_DeprecatedSession* session,
                                                    const void* proto, size_t size,
                                                    TF_Status* status) {
  const tensorflow::DeviceMgr* devices;
  tensorflow::GraphDef graph;
  if (!(status->status = session->session->LocalDeviceManager(&devices)).ok()) return;
  status->status = tfsmith::ReadMapped({static_cast<const char*>(proto), size},
                                       devices->HostCPU()->resource_manager(), &graph);
  if (status->status.ok()) status->status = session->session->Extend(std::move(graph));
}
