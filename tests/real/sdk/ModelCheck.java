import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.tensorflow.Graph;
import org.tensorflow.Model;
import org.tensorflow.Session;
import org.tensorflow.Tensor;

/** Model on the zoo's models, which are in the current folder and on the class path. */
public final class ModelCheck {
  private static void refuses(String words, Runnable step) {
    try {
      step.run();
    } catch (IllegalArgumentException | IllegalStateException error) {
      assert error.getMessage().contains(words) : error;
      return;
    }
    throw new AssertionError("no error: " + words);
  }

  private static float first(Model linear, Object x) {
    return ((float[][]) linear.run(Map.of("x", x)).get("y"))[0][0];
  }

  private static void numbers() {
    Model linear = Model.load("linear", 2);
    assert linear.outputs().get("y").shape.toString().equals("[?, 2]");
    assert IntStream.range(0, 200)
        .parallel()
        .allMatch(n -> first(linear, new float[][] {{n, 0, 0}}) == n + 0.5f);
    try (Tensor<Float> none = Tensor.create(new long[] {0, 3}, FloatBuffer.allocate(0))) {
      assert ((float[][]) linear.run(Map.of("x", none)).get("y")).length == 0;
    }
    refuses("takes [x], but was given [z]", () -> linear.run(Map.of("z", 1f)));
    refuses("takes float32, not float64", () -> first(linear, new double[][] {{1, 0, 0}}));
    refuses("takes shape [any, 3], not [3]", () -> first(linear, new float[] {1, 0, 0}));
    refuses("not a rectangular array", () -> first(linear, new float[][] {{1, 0, 0}, {1}}));
    linear.close();
    refuses("closed", () -> first(linear, new float[][] {{1, 0, 0}}));
  }

  private static long resident() throws Exception {
    return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) * 4096;
  }

  private static void strings() throws Exception {
    try (Model model = Model.open(Path.of("vocabulary.pb"))) {
      String[][] words = {{"two", "\u56db", "", "one"}};
      Map<String, Object> found = model.run(Map.of("words", words));
      assert Arrays.deepToString((long[][]) found.get("ids")).equals("[[2, 4, 5, 1]]");
      assert new String(((byte[][][]) found.get("known"))[0][1], UTF_8).equals("\u56db");

      Map<String, Object> picture = Map.of("words", new byte[][][] {{new byte[1 << 20], {}, {}, {}}});
      long before = resident();
      IntStream.range(0, 300).forEach(n -> model.run(picture));
      assert resident() - before < 150 << 20 : "strings leak";
    }
  }

  private static void upstreamsSession() throws Exception {
    try (Graph graph = new Graph()) {
      graph.importGraphDef(Files.readAllBytes(Path.of("linear.pb")));
      try (Session session = new Session(graph);
          Tensor<?> x = Tensor.create(new float[][] {{1, 0, 0}});
          Tensor<?> y = session.runner().feed("x", x).fetch("y").run().get(0)) {
        assert y.copyTo(new float[1][2])[0][0] == 1.5f;
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    refuses("the class path has no absent.pb", () -> Model.load("absent"));
    refuses("absent.pb: cannot open it", () -> Model.open(Path.of("absent.pb")));
    numbers();
    strings();
    upstreamsSession();
    System.out.println("done");
  }
}
