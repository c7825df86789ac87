package org.tensorflow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * A model of a tfsmith bundle, run by its inputs' and outputs' names, from any number of threads.
 *
 * <p>A file or an input that does not fit throws {@link IllegalArgumentException}, and any other
 * failure {@link TensorFlowException}.
 */
public final class Model implements AutoCloseable {
  /** An input or an output. A size that is not fixed is -1. */
  public static final class Port {
    public final DataType type;
    public final Shape shape;

    private Port(DataType type, long[] sizes) {
      this.type = type;
      this.shape = new Shape(sizes);
    }
  }

  private static final int INVALID_ARGUMENT = 3;
  private static final int OUT_OF_RANGE = 11;

  static {
    TensorFlow.init();
  }

  private final Map<String, Port> inputs;
  private final Map<String, Port> outputs;
  private final ReadWriteLock lifetime = new ReentrantReadWriteLock();
  private long handle;

  /** Opens a {@code .pb} file, with a thread for each core. */
  public static Model open(Path file) {
    return open(file, 0);
  }

  public static Model open(Path file, int threads) {
    return new Model(openFile(file.toString().getBytes(UTF_8), threads));
  }

  /** Opens {@code NAME.pb} at the root of the class path, with a thread for each core. */
  public static Model load(String name) {
    return load(name, 0);
  }

  public static Model load(String name, int threads) {
    String resource = name + ".pb";
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    try (InputStream stream =
        (loader == null ? Model.class.getClassLoader() : loader).getResourceAsStream(resource)) {
      if (stream == null) {
        throw new IllegalArgumentException(
            "the class path has no " + resource + ". Add it to the project's resources.");
      }
      ByteArrayOutputStream graph = new ByteArrayOutputStream();
      byte[] block = new byte[1 << 16];
      for (int count; (count = stream.read(block)) >= 0; ) {
        graph.write(block, 0, count);
      }
      return new Model(openBytes(resource.getBytes(UTF_8), graph.toByteArray(), threads));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private Model(long handle) {
    try {
      byte[] error = openError(handle);
      if (error != null) {
        throw new IllegalArgumentException(new String(error, UTF_8));
      }
      this.inputs = ports(handle, true);
      this.outputs = ports(handle, false);
    } catch (RuntimeException error) {
      free(handle);
      throw error;
    }
    this.handle = handle;
  }

  public Map<String, Port> inputs() {
    return inputs;
  }

  public Map<String, Port> outputs() {
    return outputs;
  }

  /**
   * Computes every output, as a Java array such as {@code float[][]}, or a boxed scalar.
   *
   * <p>An input is such a value, or a {@link Tensor}. A string goes in as a {@code String} or a
   * {@code byte[]}, and comes out as a {@code byte[]}. There is nothing to close.
   */
  public Map<String, Object> run(Map<String, ?> given) {
    Map<String, Tensor<?>> tensors = runToTensors(given);
    try {
      Map<String, Object> values = new LinkedHashMap<>();
      tensors.forEach((name, tensor) -> values.put(name, JavaValues.fromTensor(tensor)));
      return values;
    } finally {
      tensors.values().forEach(Tensor::close);
    }
  }

  /** As {@link #run}, without copying the outputs. Close each of them. */
  public Map<String, Tensor<?>> runToTensors(Map<String, ?> given) {
    if (!given.keySet().equals(inputs.keySet())) {
      throw new IllegalArgumentException(
          "the model takes " + inputs.keySet() + ", but was given " + given.keySet());
    }
    List<Tensor<?>> made = new ArrayList<>();
    try {
      long[] fed = new long[inputs.size()];
      int index = 0;
      for (Map.Entry<String, Port> input : inputs.entrySet()) {
        Object value = given.get(input.getKey());
        if (!(value instanceof Tensor)) {
          made.add(JavaValues.toTensor(input.getKey(), value, input.getValue().type));
          value = made.get(made.size() - 1);
        }
        if ((fed[index++] = ((Tensor<?>) value).getNativeHandle()) == 0) {
          throw new IllegalArgumentException("the input '" + input.getKey() + "' is closed");
        }
      }
      long[] fetched = compute(fed);
      Map<String, Tensor<?>> results = new LinkedHashMap<>();
      for (String name : outputs.keySet()) {
        results.put(name, Tensor.fromHandle(fetched[results.size()]));
      }
      return results;
    } finally {
      made.forEach(Tensor::close);
    }
  }

  /** Waits for the runs in progress, then frees the model's memory. */
  @Override
  public void close() {
    lifetime.writeLock().lock();
    try {
      free(handle);
      handle = 0;
    } finally {
      lifetime.writeLock().unlock();
    }
  }

  private long[] compute(long[] fed) {
    long[] fetched = new long[outputs.size()];
    int[] code = new int[1];
    lifetime.readLock().lock();
    try {
      if (handle == 0) {
        throw new IllegalStateException("the model is closed");
      }
      byte[] error = compute(handle, fed, fetched, code);
      if (error == null) {
        return fetched;
      }
      String message = new String(error, UTF_8);
      boolean isInput = code[0] == INVALID_ARGUMENT || code[0] == OUT_OF_RANGE;
      throw isInput ? new IllegalArgumentException(message) : new TensorFlowException(message);
    } finally {
      lifetime.readLock().unlock();
    }
  }

  private static Map<String, Port> ports(long handle, boolean isInput) {
    Map<String, Port> ports = new LinkedHashMap<>();
    byte[] bytes;
    for (int index = 0; (bytes = portName(handle, isInput, index)) != null; ++index) {
      String name = new String(bytes, UTF_8);
      int number = portType(handle, isInput, index);
      // An older file does not give its outputs' types.
      DataType type = number == 0 ? null : JavaValues.type(name, number);
      if (ports.put(name, new Port(type, portShape(handle, isInput, index))) != null) {
        throw new IllegalArgumentException("the model's signature names '" + name + "' twice");
      }
    }
    return Collections.unmodifiableMap(ports);
  }

  private static native long openFile(byte[] path, int threads);

  private static native long openBytes(byte[] name, byte[] graph, int threads);

  private static native byte[] openError(long model);

  private static native void free(long model);

  private static native byte[] portName(long model, boolean isInput, int index);

  private static native int portType(long model, boolean isInput, int index);

  private static native long[] portShape(long model, boolean isInput, int index);

  private static native byte[] compute(long model, long[] inputs, long[] outputs, int[] code);
}
