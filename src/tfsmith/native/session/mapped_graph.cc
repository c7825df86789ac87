// One function more than upstream's C API has.
#include "google/protobuf/wire_format_lite.h"
#include "native/kernels/arena.h"
#include "tensorflow/c/c_api_internal.h"

// TF_ExtendGraph for a read-only mapping of a file. It drops the pages that it has read, so that
// the weights are resident only once.
extern "C" TF_CAPI_EXPORT void TF_ExtendMappedGraph(TF_DeprecatedSession* session,
                                                    const void* proto, size_t size,
                                                    TF_Status* status) {
  using google::protobuf::internal::WireFormatLite;
  using google::protobuf::io::CodedInputStream;
  constexpr int kPiece = 1 << 20;
  if (size > INT_MAX) return TF_ExtendGraph(session, proto, size, status);
  const auto* bytes = static_cast<const uint8_t*>(proto);
  CodedInputStream fields(bytes, size);
  tensorflow::GraphDef graph;
  for (int start = 0, end; start < static_cast<int>(size); start = end) {
    bool is_sound;
    do {
      is_sound = WireFormatLite::SkipField(&fields, fields.ReadTag());
      end = fields.CurrentPosition();
    } while (is_sound && end < static_cast<int>(size) && end - start < kPiece);
    CodedInputStream piece(bytes + start, end - start);
    if (!is_sound || !graph.MergeFromCodedStream(&piece)) {
      status->status = tensorflow::errors::InvalidArgument("Invalid GraphDef");
      return;
    }
    // From the very start, because the system maps a page's neighbours with it.
    tfsmith::DropPages(bytes, end);
  }
  status->status = session->session->Extend(std::move(graph));
}
