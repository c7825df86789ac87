package org.tensorflow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.tensorflow.types.UInt8;

/** Between tensors and Java's arrays, boxed scalars and strings. */
final class JavaValues {
  private JavaValues() {}

  static DataType type(String port, int number) {
    try {
      return DataType.fromC(number);
    } catch (IllegalArgumentException error) {
      throw new IllegalArgumentException(
          String.format(
              "'%s' has TensorFlow's type %d, and Java has only %s. Cast it in the model.",
              port, number, Arrays.toString(DataType.values())));
    }
  }

  static Tensor<?> toTensor(String name, Object value, DataType type) {
    try {
      // Bytes could be either, and anything else says its own type.
      boolean isBytes = element(value.getClass()) == byte.class || value instanceof Byte;
      return isBytes && type == DataType.UINT8
          ? Tensor.create(value, UInt8.class)
          : Tensor.create(encoded(value));
    } catch (IllegalArgumentException | NullPointerException error) {
      throw new IllegalArgumentException(
          "the input '" + name + "' is not a rectangular array of " + type + ": " + error, error);
    }
  }

  static Object fromTensor(Tensor<?> tensor) {
    if (tensor.numDimensions() == 0) {
      return scalar(tensor);
    }
    int[] sizes = Arrays.stream(tensor.shape()).mapToInt(Math::toIntExact).toArray();
    Object array = Array.newInstance(element(tensor.dataType()), sizes);
    return tensor.numElements() == 0 ? array : tensor.copyTo(array);
  }

  /** {@code value}, with UTF-8 in place of each String. */
  private static Object encoded(Object value) {
    if (value instanceof String) {
      return ((String) value).getBytes(UTF_8);
    }
    if (element(value.getClass()) != String.class) {
      return value;
    }
    Object[] items = (Object[]) value;
    Class<?> itemType = encodedType(value.getClass().getComponentType());
    Object[] result = (Object[]) Array.newInstance(itemType, items.length);
    Arrays.setAll(result, index -> encoded(items[index]));
    return result;
  }

  private static Class<?> encodedType(Class<?> type) {
    return type.isArray()
        ? Array.newInstance(encodedType(type.getComponentType()), 0).getClass()
        : byte[].class;
  }

  private static Class<?> element(Class<?> type) {
    return type.isArray() ? element(type.getComponentType()) : type;
  }

  private static Class<?> element(DataType type) {
    switch (type) {
      case FLOAT:
        return float.class;
      case DOUBLE:
        return double.class;
      case INT32:
        return int.class;
      case INT64:
        return long.class;
      case BOOL:
        return boolean.class;
      case UINT8:
        return byte.class;
      default:
        return byte[].class;
    }
  }

  private static Object scalar(Tensor<?> tensor) {
    switch (tensor.dataType()) {
      case FLOAT:
        return tensor.floatValue();
      case DOUBLE:
        return tensor.doubleValue();
      case INT32:
        return tensor.intValue();
      case INT64:
        return tensor.longValue();
      case BOOL:
        return tensor.booleanValue();
      case UINT8:
        ByteBuffer one = ByteBuffer.allocate(1);
        tensor.writeTo(one);
        return one.get(0);
      default:
        return tensor.bytesValue();
    }
  }
}
