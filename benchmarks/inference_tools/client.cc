// Prints the median milliseconds of a MobileNetV2 session that has default options.
// Usage: PROGRAM MODEL.pb INPUT_NODE OUTPUT_NODE RUNS. With -DC_API it goes through a TF_Graph.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#ifdef C_API
#include "tensorflow/c/c_api.h"

auto Open(const std::string& bytes, const char* input, const char* output) {
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  const TF_Buffer buffer{bytes.data(), bytes.size(), nullptr};
  TF_GraphImportGraphDef(graph, &buffer, TF_NewImportGraphDefOptions(), status);
  TF_Session* session = TF_NewSession(graph, TF_NewSessionOptions(), status);
  const TF_Output in{TF_GraphOperationByName(graph, input), 0};
  const TF_Output out{TF_GraphOperationByName(graph, output), 0};
  const int64_t dims[] = {1, 224, 224, 3};
  TF_Tensor* x = TF_AllocateTensor(TF_FLOAT, dims, 4, 224 * 224 * 3 * sizeof(float));
  std::fill_n(static_cast<float*>(TF_TensorData(x)), 224 * 224 * 3, 0.5f);
  return [=] {
    TF_Tensor* y = nullptr;
    TF_SessionRun(session, nullptr, &in, &x, 1, &out, &y, 1, nullptr, 0, nullptr, status);
    TF_DeleteTensor(y);
    return TF_GetCode(status) == TF_OK;
  };
}
#else
#include "tensorflow/core/public/session.h"

auto Open(const std::string& bytes, const char* input, const char* output) {
  tensorflow::GraphDef graph;
  tensorflow::Session* session = tensorflow::NewSession({});
  const bool is_open = graph.ParseFromString(bytes) && session->Create(std::move(graph)).ok();
  tensorflow::Tensor x(tensorflow::DT_FLOAT, {1, 224, 224, 3});
  x.flat<float>().setConstant(0.5f);
  return [=] {
    std::vector<tensorflow::Tensor> y;
    return is_open && session->Run({{input, x}}, {output}, {}, &y).ok();
  };
}
#endif

int main(int, char** argv) {
  std::ostringstream bytes;
  bytes << std::ifstream(argv[1], std::ios::binary).rdbuf();
  const auto run = Open(bytes.str(), argv[2], argv[3]);
  std::vector<double> times(std::atoi(argv[4]));
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    if (!run()) return 1;
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  std::printf("%f\n", times[times.size() / 2]);
}
