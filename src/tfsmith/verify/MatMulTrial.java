import java.util.Arrays;
import org.tensorflow.DataType;
import org.tensorflow.Graph;
import org.tensorflow.Output;
import org.tensorflow.Session;
import org.tensorflow.Tensor;

/** Prints the product of two matrices. They are fed, so that it cannot be folded away. */
public final class MatMulTrial {
  private static Output<?> input(Graph graph, String name) {
    return graph.opBuilder("Placeholder", name).setAttr("dtype", DataType.FLOAT).build().output(0);
  }

  public static void main(String[] arguments) {
    try (Graph graph = new Graph()) {
      Output<?> left = input(graph, "left");
      Output<?> right = input(graph, "right");
      graph.opBuilder("MatMul", "product").addInput(left).addInput(right).build();
      try (Session session = new Session(graph);
          Tensor<?> a = Tensor.create(new float[][] {{1, 2}, {3, 4}});
          Tensor<?> b = Tensor.create(new float[][] {{5, 6}, {7, 8}});
          Tensor<?> product =
              session.runner().feed(left, a).feed(right, b).fetch("product").run().get(0)) {
        System.out.println(Arrays.deepToString(product.copyTo(new float[2][2])));
      }
    }
  }
}
