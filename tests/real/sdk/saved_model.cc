// Runs upstream's half_plus_two, which has variables and an asset, on 1 and 2.
#include <iostream>

#include "tensorflow/cc/saved_model/loader.h"
#include "tensorflow/cc/saved_model/signature_constants.h"
#include "tensorflow/cc/saved_model/tag_constants.h"

namespace tf = tensorflow;

int main(int, char** argv) {
  tf::SavedModelBundle model;
  if (!tf::LoadSavedModel({}, {}, argv[1], {tf::kSavedModelTagServe}, &model).ok()) return 1;
  const auto& signature = model.GetSignatures().at(tf::kDefaultServingSignatureDefKey);
  tf::Tensor x(tf::DT_FLOAT, tf::TensorShape({2, 1}));
  x.flat<float>().setValues({1, 2});
  std::vector<tf::Tensor> y;
  const auto status = model.session->Run({{signature.inputs().at("x").name(), x}},
                                         {signature.outputs().at("y").name()}, {}, &y);
  if (!status.ok()) return 2;
  std::cout << y[0].flat<float>()(0) << " " << y[0].flat<float>()(1) << "\n";
}
