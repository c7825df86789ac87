// Opens each SavedModel that is named, as a client of TensorFlow's C API does.
#include <stdio.h>

#include "tensorflow/c/c_api.h"

int main(int argc, char** argv) {
  const char* tag = "serve";
  TF_Status* status = TF_NewStatus();
  TF_SessionOptions* options = TF_NewSessionOptions();
  for (int index = 1; index < argc && TF_GetCode(status) == TF_OK; ++index) {
    TF_Graph* graph = TF_NewGraph();
    TF_Session* session =
        TF_LoadSessionFromSavedModel(options, NULL, argv[index], &tag, 1, graph, NULL, status);
    if (session) TF_DeleteSession(session, status);
    TF_DeleteGraph(graph);
  }
  fputs(TF_Message(status), stderr);
  return TF_GetCode(status) != TF_OK;
}
