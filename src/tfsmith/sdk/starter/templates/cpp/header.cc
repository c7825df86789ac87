// Runs a bundle's model, and prints the shape and the start of each output.
//
// Usage: app [FOLDER]    With FOLDER, also writes each whole output there.
#include <cstdint>
#include <fstream>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "sample.h"
#include "tfsmith/model.h"

namespace {

using Model = std::unique_ptr<TfsmithModel, void (*)(TfsmithModel*)>;
using Call = std::unique_ptr<TfsmithCall, void (*)(TfsmithCall*)>;

std::string Read(std::istream& file, size_t size) {
  std::string bytes(size, '\0');
  file.read(&bytes[0], size);
  return bytes;
}

void GiveInput(TfsmithCall* call, const Input& input) {
  const auto type = static_cast<TF_DataType>(input.type);
  size_t count = 1;
  for (int axis = 0; axis < input.rank; ++axis) count *= input.shape[axis];
  std::ifstream file(input.file, std::ios::binary);
  if (type == TF_STRING) {
    std::vector<std::string> texts(count);
    std::vector<const char*> starts;
    std::vector<size_t> sizes;
    for (std::string& text : texts) {
      uint32_t length = 0;
      file.read(reinterpret_cast<char*>(&length), sizeof length);
      text = Read(file, length);
      starts.push_back(text.data());
      sizes.push_back(length);
    }
    tfsmith_input_strings(call, input.name, starts.data(), sizes.data(), input.shape, input.rank);
  } else {
    const std::string values = Read(file, count * TF_DataTypeSize(type));
    tfsmith_input(call, input.name, type, values.data(), input.shape, input.rank);
  }
  if (!file) throw std::runtime_error(std::string("cannot read ") + input.file);
}

void PrintOutput(const char* name, const TF_Tensor* tensor) {
  std::cout << name << " [";
  for (int axis = 0; axis < TF_NumDims(tensor); ++axis) {
    std::cout << (axis ? " " : "") << TF_Dim(tensor, axis);
  }
  std::cout << "]";
  const void* data = TF_TensorData(tensor);
  const TF_DataType type = TF_TensorType(tensor);
  for (int64_t i = 0; i < TF_TensorElementCount(tensor) && i < 5; ++i) {
    if (type == TF_FLOAT) std::cout << " " << static_cast<const float*>(data)[i];
    if (type == TF_INT32) std::cout << " " << static_cast<const int32_t*>(data)[i];
    if (type == TF_INT64) std::cout << " " << static_cast<const int64_t*>(data)[i];
  }
  std::cout << "\n";
}

void WriteOutput(const std::string& path, const TF_Tensor* tensor) {
  std::ofstream file(path, std::ios::binary);
  if (TF_TensorType(tensor) == TF_STRING) {
    const auto* strings = static_cast<const TF_TString*>(TF_TensorData(tensor));
    for (int64_t i = 0; i < TF_TensorElementCount(tensor); ++i) {
      const uint32_t length = TF_TString_GetSize(&strings[i]);
      file.write(reinterpret_cast<const char*>(&length), sizeof length);
      file.write(TF_TString_GetDataPointer(&strings[i]), length);
    }
  } else {
    file.write(static_cast<const char*>(TF_TensorData(tensor)), TF_TensorByteSize(tensor));
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace

int main(int argc, char** argv) try {
  const Model model(tfsmith_open(MODEL_FILE, /*threads=*/0), tfsmith_close);
  const Call call(tfsmith_begin(model.get()), tfsmith_end);
  for (int i = 0; i < INPUT_COUNT; ++i) GiveInput(call.get(), INPUTS[i]);
  for (int i = 0; i < OUTPUT_COUNT; ++i) {
    const TF_Tensor* output = tfsmith_output(call.get(), OUTPUTS[i].name);
    if (!output) throw std::runtime_error(tfsmith_error(call.get()));
    PrintOutput(OUTPUTS[i].name, output);
    if (argc > 1) WriteOutput(argv[1] + ("/output-" + std::to_string(i)) + ".bin", output);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
