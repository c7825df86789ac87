// The native half of org.tensorflow.Model. Text crosses as UTF-8 bytes, which JNI's strings are
// not.
#include <jni.h>

#include <string>

#include "native/model/model.h"

#define NATIVE(result, name) extern "C" JNIEXPORT result JNICALL Java_org_tensorflow_Model_##name

namespace {

TfsmithModel* ModelAt(jlong handle) { return reinterpret_cast<TfsmithModel*>(handle); }

const TfsmithPort* PortAt(jlong handle, jboolean is_input, jint index) {
  return (is_input ? tfsmith_input_port : tfsmith_output_port)(ModelAt(handle), index);
}

std::string FromJava(JNIEnv* env, jbyteArray bytes) {
  const jsize size = env->GetArrayLength(bytes);
  std::string text(size, '\0');
  env->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(text.data()));
  return text;
}

jbyteArray ToJava(JNIEnv* env, const char* text) {
  if (!text) return nullptr;
  const jsize size = strlen(text);
  jbyteArray bytes = env->NewByteArray(size);
  if (bytes) env->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(text));
  return bytes;
}

}  // namespace

NATIVE(jlong, openFile)(JNIEnv* env, jclass, jbyteArray path, jint threads) {
  return reinterpret_cast<jlong>(tfsmith_open(FromJava(env, path).c_str(), threads));
}

NATIVE(jlong, openBytes)(JNIEnv* env, jclass, jbyteArray name, jbyteArray graph, jint threads) {
  jbyte* data = env->GetByteArrayElements(graph, nullptr);
  if (!data) return 0;
  TfsmithModel* model =
      tfsmith_open_bytes(FromJava(env, name).c_str(), data, env->GetArrayLength(graph), threads);
  env->ReleaseByteArrayElements(graph, data, JNI_ABORT);
  return reinterpret_cast<jlong>(model);
}

NATIVE(jbyteArray, openError)(JNIEnv* env, jclass, jlong model) {
  return ToJava(env, tfsmith_model_error(ModelAt(model)));
}

NATIVE(void, free)(JNIEnv*, jclass, jlong model) { tfsmith_close(ModelAt(model)); }

NATIVE(jbyteArray, portName)(JNIEnv* env, jclass, jlong model, jboolean is_input, jint index) {
  const TfsmithPort* port = PortAt(model, is_input, index);
  return port ? ToJava(env, port->name) : nullptr;
}

NATIVE(jint, portType)(JNIEnv*, jclass, jlong model, jboolean is_input, jint index) {
  return PortAt(model, is_input, index)->type;
}

NATIVE(jlongArray, portShape)(JNIEnv* env, jclass, jlong model, jboolean is_input, jint index) {
  const TfsmithPort* port = PortAt(model, is_input, index);
  jlongArray shape = port->rank < 0 ? nullptr : env->NewLongArray(port->rank);
  if (shape && port->rank > 0) env->SetLongArrayRegion(shape, 0, port->rank, port->shape);
  return shape;
}

// Takes and gives tensors in the ports' order. Returns null, or an error and its `code`.
NATIVE(jbyteArray, compute)
(JNIEnv* env, jclass, jlong handle, jlongArray inputs, jlongArray outputs, jintArray code) {
  const TfsmithModel* model = ModelAt(handle);
  TfsmithCall* call = tfsmith_begin(model);
  for (jsize index = 0; index < model->inputs.count; ++index) {
    jlong tensor;
    env->GetLongArrayRegion(inputs, index, 1, &tensor);
    const char* name = model->inputs.items[index].name;
    tfsmith_input_tensor(call, name, reinterpret_cast<TF_Tensor*>(tensor));
  }
  const bool is_done = tfsmith_run(call);
  for (jsize index = 0; is_done && index < model->outputs.count; ++index) {
    const jlong tensor = reinterpret_cast<jlong>(call->outputs[index]);
    call->outputs[index] = nullptr;  // It is Java's now.
    env->SetLongArrayRegion(outputs, index, 1, &tensor);
  }
  const jint number = tfsmith_code(call);
  env->SetIntArrayRegion(code, 0, 1, &number);
  jbyteArray error = ToJava(env, tfsmith_error(call));
  tfsmith_end(call);
  return error;
}
