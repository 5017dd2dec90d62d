package cortado.runtime;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * A tensor on the host, in row-major order. It shares the array that it is given, or else lies
 * {@link #offHeap outside the heap}, where it stays through serialization.
 */
public final class Blob implements Serializable {
  private static final long serialVersionUID = 2;

  /** Up to this many values are not worth a file. */
  private static final int SMALL = 1 << 16;

  private final Shape shape;
  private final float @Nullable [] values;
  private transient @Nullable FloatBuffer mapped;

  public Blob(Shape shape, float[] values) {
    if (values.length != shape.count()) {
      throw new BadInputException(
          "shape " + shape + " needs " + shape.count() + " values, but there are " + values.length);
    }
    this.shape = shape;
    this.values = values;
  }

  private Blob(Shape shape, FloatBuffer mapped) {
    this.shape = shape;
    this.values = null;
    this.mapped = mapped;
  }

  public static Blob of(Shape shape, IntToDoubleFunction valueAt) {
    float[] values = new float[shape.count()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) valueAt.applyAsDouble(i);
    }
    return new Blob(shape, values);
  }

  public static Blob zeros(Shape shape) {
    return new Blob(shape, new float[shape.count()]);
  }

  /**
   * Keeps little-endian floats in a mapped temporary file, which has no name and goes when the blob
   * is collected. The user's own file is not mapped, since it may be overwritten meanwhile.
   */
  public static Blob offHeap(Shape shape, Storage.Contents floats) {
    long bytes = (long) Float.BYTES * shape.count();
    UserFiles.requireWithinLimit("a tensor of shape " + shape, bytes);
    try {
      if (shape.count() <= SMALL) {
        var out = new ByteArrayOutputStream((int) bytes);
        floats.writeTo(out);
        return new Blob(
            shape, Floats.read(new ByteArrayInputStream(out.toByteArray()), shape.count()));
      }
      Path name = Files.createTempFile("cortado-", ".weights");
      try (FileChannel file = FileChannel.open(name, READ, WRITE, DELETE_ON_CLOSE)) {
        floats.writeTo(Channels.newOutputStream(file));
        ByteBuffer all = file.map(FileChannel.MapMode.READ_ONLY, 0, bytes);
        return new Blob(shape, all.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer());
      }
    } catch (IOException e) {
      throw new BadInputException(
          "weights cannot be kept in %s: %s; expected room there, or another java.io.tmpdir"
              .formatted(System.getProperty("java.io.tmpdir"), e),
          e);
    }
  }

  /** Returns the same values outside the heap, unless they are few. */
  public Blob offHeap() {
    return values == null || values.length <= SMALL
        ? this
        : offHeap(shape, out -> Floats.write(floats(), out));
  }

  /** Returns the transpose of a matrix, on the heap. */
  public Blob transposed() {
    int rows = shape.dim(0);
    int columns = shape.dim(1);
    float[] matrix = values();
    float[] result = new float[matrix.length];
    for (int row = 0; row < rows; row++) {
      for (int column = 0; column < columns; column++) {
        result[column * rows + row] = matrix[row * columns + column];
      }
    }
    return new Blob(Shape.of(columns, rows), result);
  }

  public Shape shape() {
    return shape;
  }

  public int count() {
    return shape.count();
  }

  /** Returns the shared array, or a new copy of values that lie outside the heap. */
  public float[] values() {
    if (values != null) {
      return values;
    }
    float[] copy = new float[shape.count()];
    floats().get(copy);
    return copy;
  }

  /** Returns a view to read the values from, wherever they lie. */
  public FloatBuffer floats() {
    return values != null ? FloatBuffer.wrap(values) : requireNonNull(mapped).duplicate();
  }

  private void writeObject(ObjectOutputStream out) throws IOException {
    out.defaultWriteObject();
    if (values == null) {
      Floats.write(floats(), out);
    }
  }

  private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
    in.defaultReadObject();
    if (values == null) {
      mapped = offHeap(shape, out -> Floats.copy(in, shape.count(), out)).floats();
    }
  }
}
