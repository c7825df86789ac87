"""The lean C and C++ libraries, and the bindings on them."""

import pytest
from support.bundles import go, results, run
from support.cli import tfsmith

from tfsmith.sdk.java.jar import jdk

GRADIENT = """
#include <stdio.h>
#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

int main(void) {
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* op = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(op, "dtype", TF_FLOAT);
  TF_Output x = {TF_FinishOperation(op, status), 0}, slope;
  op = TF_NewOperation(graph, "Square", "y");
  TF_AddInput(op, x);
  TF_Output y = {TF_FinishOperation(op, status), 0};
  TF_AddGradients(graph, &y, 1, &x, 1, NULL, status, &slope);
  TF_Tensor *three = TF_AllocateTensor(TF_FLOAT, NULL, 0, 4), *result;
  *(float*)TF_TensorData(three) = 3;
  TF_Session* session = TF_NewSession(graph, TF_NewSessionOptions(), status);
  TF_SessionRun(session, NULL, &x, &three, 1, &slope, &result, 1, NULL, 0, NULL, status);

  TFE_Op* negate = TFE_NewOp(TFE_NewContext(TFE_NewContextOptions(), status), "Neg", status);
  TFE_OpAddInput(negate, TFE_NewTensorHandle(result, status), status);
  TFE_TensorHandle* negated;
  int count = 1;
  TFE_Execute(negate, &negated, &count, status);
  printf("%g\\n", *(float*)TF_TensorData(TFE_TensorHandleResolve(negated, status)));
}
"""

HELLO_TF = """
import org.tensorflow.*;

public class HelloTF {
  public static void main(String[] arguments) throws Exception {
    Tensor<?> text = Tensors.create("Hello " + TensorFlow.version());
    try (Graph graph = new Graph()) {
      graph.opBuilder("Const", "text")
          .setAttr("dtype", text.dataType()).setAttr("value", text).build();
      try (Session session = new Session(graph)) {
        System.out.println(new String(session.runner().fetch("text").run().get(0).bytesValue()));
      }
    }
  }
}
"""

GENERATED_OPS = """
import org.tensorflow.*;
import org.tensorflow.op.Scope;
import org.tensorflow.op.core.*;

public class Generated {
  public static void main(String[] arguments) {
    try (Graph graph = new Graph(); Session session = new Session(graph)) {
      Scope scope = new Scope(graph);
      Operand<Integer> shape = Constant.create(scope, new int[] {2, 3});
      Operand<Integer> size = Size.create(scope, Zeros.create(scope, shape, Float.class));
      Operand<Integer> twice = org.tensorflow.op.math.Add.create(scope, size, size);
      System.out.println(session.runner().fetch(twice).run().get(0).intValue());
    }
  }
}
"""


@pytest.fixture(scope="module")
def libraries(folder):
    out = folder / "libraries"
    tfsmith("build", "--lean", "--cpu=x86-64", "--want=static,c,cc,go,java", "--out", out)
    return out


def test_a_program_ran_on_each_library(libraries):
    assert {"c-static", "c-shared", "cc", "go", "java"} <= set(results(libraries))
    assert set(results(libraries).values()) == {"passed"}


def test_the_archive_has_gradients_and_eager_with_a_plain_link_line(libraries, tmp_path):
    (tmp_path / "main.c").write_text(GRADIENT)
    archive, system = libraries / "lib/libtensorflow.a", ["-lm", "-lpthread", "-ldl", "-lrt"]
    run("gcc", "main.c", f"-I{libraries}/include", archive, *system, cwd=tmp_path)
    assert run(tmp_path / "a.out") == "-6\n"


def test_upstreams_go_tests_pass(context, libraries):
    assert "ok" in go(context, "test", ".", "./op", cwd=libraries / "go/tensorflow/go")


@pytest.mark.parametrize(
    ("program", "printed"),
    [(HELLO_TF, "Hello 2.14.1\n"), (GENERATED_OPS, "12\n")],
    ids=["hello", "generated-ops"],
)
def test_java_runs(context, libraries, tmp_path, program, printed):
    (tmp_path / "Main.java").write_text(program)
    java, folder = jdk(context, "11") / "bin/java", libraries / "java"
    options = [f"-Djava.library.path={folder}", "-cp", folder / "libtensorflow.jar"]
    assert run(java, *options, tmp_path / "Main.java") == printed
