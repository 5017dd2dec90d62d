package cortado.runtime.format.onnx.file;

import com.google.protobuf.UnsafeByteOperations;
import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Floats;
import cortado.runtime.UserFiles;
import cortado.runtime.format.schema.Onnx.OnnxAttribute;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Decodes and encodes tensors whose data is at hand. */
public final class Tensors {
  /** Exporters write "to the end" as an integer this far out, and so does any int's limit. */
  private static final double UNBOUNDED = 0x1p62;

  private Tensors() {}

  public static Shape shape(OnnxTensor tensor) {
    return Shape.checked(tensor.getDimList().stream().mapToLong(dim -> dim).toArray());
  }

  public static boolean holdsFloats(OnnxTensor tensor) {
    return !ElementType.of(tensor.getElementType()).isWhole();
  }

  /** Returns the values by their row-major index, having checked that all are there. */
  public static IntToDoubleFunction values(OnnxTensor tensor) {
    ElementType type = ElementType.stored(tensor.getElementType());
    Shape shape = shape(tensor);
    if (!tensor.hasRaw() || type == ElementType.STRING) {
      return listed(tensor, type, shape);
    }
    ByteBuffer raw = raw(tensor);
    requireSize(shape, (long) shape.count() * type.bytes, raw.remaining(), "bytes");
    return switch (type) {
      case FLOAT -> i -> raw.getFloat(i * Float.BYTES);
      case DOUBLE -> i -> narrowed(raw.getDouble(i * Double.BYTES));
      case FLOAT16, BFLOAT16 -> i -> ofHalf(type, raw.getShort(i * Short.BYTES));
      case INT64 -> i -> (double) raw.getLong(i * Long.BYTES);
      case UINT64 -> i -> unsigned(raw.getLong(i * Long.BYTES));
      case INT32 -> i -> raw.getInt(i * Integer.BYTES);
      case UINT32 -> i -> (double) Integer.toUnsignedLong(raw.getInt(i * Integer.BYTES));
      case INT16 -> i -> raw.getShort(i * Short.BYTES);
      case UINT16 -> i -> raw.getChar(i * Short.BYTES);
      case UINT8 -> i -> Byte.toUnsignedInt(raw.get(i));
      default -> raw::get;
    };
  }

  public static Blob blob(OnnxTensor tensor) {
    IntToDoubleFunction values = values(tensor);
    if (!tensor.hasRaw() || tensor.getElementType() != ElementType.FLOAT.code) {
      return Blob.of(shape(tensor), values);
    }
    Blob blob = Blob.zeros(shape(tensor));
    raw(tensor).asFloatBuffer().get(blob.values());
    return blob;
  }

  /** Refuses an integer that does not fit 32 bits. */
  public static Literal literal(OnnxTensor tensor) {
    IntToDoubleFunction values = values(tensor);
    DataType type = ElementType.of(tensor.getElementType()).held;
    if (tensor.hasRaw()
        && tensor.getElementType() == ElementType.FLOAT.code
        && ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN)) {
      ByteBuffer raw = raw(tensor);
      return new Literal(type, shape(tensor), ByteBuffer.allocate(raw.remaining()).put(raw).flip());
    }
    return Literal.of(
        type,
        shape(tensor),
        i -> {
          double value = values.applyAsDouble(i);
          if (type == DataType.INT32 && value != (int) value && Math.abs(value) < UNBOUNDED) {
            throw new IllegalArgumentException(
                "it holds the integer " + (long) value + "; expected one that fits 32 bits");
          }
          return value;
        });
  }

  public static OnnxTensor floats(String name, Blob blob) {
    UserFiles.requireWithinLimit("the ONNX tensor " + name, (long) Float.BYTES * blob.count());
    ByteBuffer raw = ByteBuffer.allocate(Float.BYTES * blob.count()).order(ByteOrder.LITTLE_ENDIAN);
    raw.asFloatBuffer().put(blob.floats());
    return empty(name, ElementType.FLOAT, blob.shape())
        .setRaw(UnsafeByteOperations.unsafeWrap(raw.array()))
        .build();
  }

  public static OnnxTensor integers(String name, Shape shape, int... values) {
    OnnxTensor.Builder tensor = empty(name, ElementType.INT64, shape);
    IntStream.of(values).forEach(tensor::addLongs);
    return tensor.build();
  }

  public static OnnxTensor.Builder empty(String name, ElementType type, Shape shape) {
    OnnxTensor.Builder tensor = OnnxTensor.newBuilder().setName(name).setElementType(type.code);
    IntStream.of(shape.dims()).forEach(tensor::addDim);
    return tensor;
  }

  /** Returns the value of a Constant node, under the name of its output. */
  public static OnnxTensor ofConstant(OnnxNode node) {
    if (node.getAttributeCount() != 1 || node.getOutputCount() != 1) {
      throw new IllegalArgumentException("expected one attribute and one output");
    }
    OnnxAttribute value = node.getAttribute(0);
    String name = node.getOutput(0);
    return (switch (value.getName()) {
          case "value" -> value.getTensor().toBuilder().setName(name);
          case "value_float" ->
              empty(name, ElementType.FLOAT, Shape.SCALAR).addFloats(value.getNumber());
          case "value_floats" ->
              empty(name, ElementType.FLOAT, Shape.of(value.getNumbersCount()))
                  .addAllFloats(value.getNumbersList());
          case "value_int" ->
              empty(name, ElementType.INT64, Shape.SCALAR).addLongs(value.getInteger());
          case "value_ints" ->
              empty(name, ElementType.INT64, Shape.of(value.getIntegersCount()))
                  .addAllLongs(value.getIntegersList());
          default ->
              throw new IllegalArgumentException(
                  "it holds a " + value.getName() + "; expected numbers");
        })
        .build();
  }

  private static ByteBuffer raw(OnnxTensor tensor) {
    return tensor.getRaw().asReadOnlyByteBuffer().slice().order(ByteOrder.LITTLE_ENDIAN);
  }

  private static IntToDoubleFunction listed(OnnxTensor tensor, ElementType type, Shape shape) {
    List<?> list =
        switch (type) {
          case FLOAT -> tensor.getFloatsList();
          case DOUBLE -> tensor.getDoublesList();
          case INT64 -> tensor.getLongsList();
          case UINT32, UINT64 -> tensor.getUnsignedList();
          case STRING -> tensor.getTextsList();
          default -> tensor.getIntsList();
        };
    requireSize(shape, shape.count(), list.size(), "values");
    return switch (type) {
      case STRING -> i -> i;
      case DOUBLE -> i -> narrowed(tensor.getDoubles(i));
      case FLOAT16, BFLOAT16 -> i -> ofHalf(type, (short) tensor.getInts(i));
      case UINT32, UINT64 -> i -> unsigned(tensor.getUnsigned(i));
      default -> i -> ((Number) list.get(i)).doubleValue();
    };
  }

  /** A mask of the lowest double has to stay finite, since it is multiplied by 0. */
  private static double narrowed(double value) {
    return Double.isFinite(value)
        ? Math.max(-Float.MAX_VALUE, Math.min(value, Float.MAX_VALUE))
        : value;
  }

  private static double unsigned(long bits) {
    return bits < 0 ? UNBOUNDED - 1024 : (double) bits;
  }

  private static float ofHalf(ElementType type, short bits) {
    return type == ElementType.BFLOAT16
        ? Float.intBitsToFloat(bits << Short.SIZE)
        : Floats.fromHalf(bits);
  }

  private static void requireSize(Shape shape, long needed, int found, String unit) {
    if (needed != found) {
      throw new IllegalArgumentException(
          "it has " + found + " " + unit + "; expected " + needed + " for shape " + shape);
    }
  }
}
