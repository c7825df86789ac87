import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.tensorflow.DataType;
import org.tensorflow.Model;
import org.tensorflow.Tensor;
import org.tensorflow.types.UInt8;

/**
 * Arguments: a model, then each input's name and its sizes, joined by commas. In the current folder
 * it reads input-N.bin and writes output-N.bin, in the starter projects' format.
 */
public final class ModelTrial {
  private static final Map<DataType, Class<?>> CLASSES =
      Map.of(
          DataType.FLOAT, Float.class,
          DataType.DOUBLE, Double.class,
          DataType.INT32, Integer.class,
          DataType.INT64, Long.class,
          DataType.UINT8, UInt8.class,
          DataType.BOOL, Boolean.class);

  private static Object strings(ByteBuffer data, int[] sizes) {
    if (sizes.length == 0) {
      byte[] text = new byte[data.getInt()];
      data.get(text);
      return text;
    }
    Object[] items = (Object[]) Array.newInstance(byte[].class, sizes);
    Arrays.setAll(items, index -> strings(data, Arrays.copyOfRange(sizes, 1, sizes.length)));
    return items;
  }

  private static void write(Object value, boolean isText, ByteArrayOutputStream out) {
    ByteBuffer one = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN);
    if (isText && value instanceof byte[]) {
      out.write(one.putInt(((byte[]) value).length).array(), 0, 4);
      out.writeBytes((byte[]) value);
      return;
    }
    for (int index = 0; value.getClass().isArray() && index < Array.getLength(value); ++index) {
      write(Array.get(value, index), isText, out);
    }
    if (value instanceof Float) one.putFloat((Float) value);
    if (value instanceof Double) one.putDouble((Double) value);
    if (value instanceof Integer) one.putInt((Integer) value);
    if (value instanceof Long) one.putLong((Long) value);
    if (value instanceof Byte) one.put((Byte) value);
    if (value instanceof Boolean) one.put((byte) ((Boolean) value ? 1 : 0));
    out.write(one.array(), 0, one.position());
  }

  public static void main(String[] arguments) throws IOException {
    try (Model model = Model.open(Paths.get(arguments[0]))) {
      Map<String, Object> inputs = new HashMap<>();
      for (int at = 1; at < arguments.length; at += 2) {
        byte[] bytes = Files.readAllBytes(Paths.get("input-" + inputs.size() + ".bin"));
        ByteBuffer data = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        int[] sizes =
            Arrays.stream(arguments[at + 1].split(","))
                .filter(size -> !size.isEmpty())
                .mapToInt(Integer::parseInt)
                .toArray();
        long[] shape = Arrays.stream(sizes).asLongStream().toArray();
        Class<?> type = CLASSES.get(model.inputs().get(arguments[at]).type);
        inputs.put(
            arguments[at], type == null ? strings(data, sizes) : Tensor.create(type, shape, data));
      }
      int number = 0;
      for (Map.Entry<String, Object> output : model.run(inputs).entrySet()) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        write(output.getValue(), model.outputs().get(output.getKey()).type == DataType.STRING, out);
        Files.write(Paths.get("output-" + number++ + ".bin"), out.toByteArray());
      }
    }
  }
}
