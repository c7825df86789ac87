// Uses its own protobuf and zlib, and the ones inside libtensorflow.a, in one process.
#include <google/protobuf/descriptor.pb.h>
#include <tensorflow/c/c_api.h>
#include <zlib.h>

#include <cstdio>
#include <string>

int main() {
  google::protobuf::FileDescriptorProto message, copy;
  message.set_name("theirs.proto");
  if (!copy.ParseFromString(message.SerializeAsString()) || !zlibVersion()) return 1;

  TF_Status* status = TF_NewStatus();
  TF_OperationDescription* description = TF_NewOperation(TF_NewGraph(), "Placeholder", "x");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_Operation* operation = TF_FinishOperation(description, status);
  if (TF_GetCode(status) != TF_OK) return 1;

  std::printf("%d.%d %s %s %s\n", GOOGLE_PROTOBUF_VERSION / 1000000,
              GOOGLE_PROTOBUF_VERSION / 1000 % 1000, copy.name().c_str(), TF_Version(),
              TF_OperationOpType(operation));
}
