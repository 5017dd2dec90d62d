package cortado.runtime.program;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Literal;
import cortado.kernels.Memory;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.FloatSource;
import java.nio.FloatBuffer;

/** Moves whole arrays, which may be empty, to and from a device. */
public final class Transfers {
  private Transfers() {}

  /** Allocates a vector that {@code owner} will free. */
  public static Tensor allocate(Device device, Resources owner, String name, int size) {
    return allocate(device, owner, name, DataType.FLOAT32, size);
  }

  public static Tensor allocate(
      Device device, Resources owner, String name, DataType type, int size) {
    Memory memory = owner.add(device.allocate(name, type.bytes(size)));
    return Tensor.of(Buffer.over(name, type, memory), 0, Shape.of(size));
  }

  /** Allocates a vector that {@code owner} will free, and queues the values' copy into it. */
  public static Tensor copyOf(
      Device device, Backend backend, Resources owner, String name, float[] values) {
    Tensor vector = allocate(device, owner, name, values.length);
    write(backend, values, vector);
    return vector;
  }

  /** Likewise, a piece at a time. */
  public static Tensor copyOf(
      Device device, Backend backend, Resources owner, String name, FloatSource values) {
    Tensor vector = allocate(device, owner, name, values.size());
    write(backend, values, vector);
    return vector;
  }

  public static Tensor zeros(
      Device device, Backend backend, Resources owner, String name, int size) {
    Tensor vector = allocate(device, owner, name, size);
    if (size > 0) {
      try (Kernel fill = backend.prepare(new Op.Fill(0, vector), Backend.Engine.FASTEST)) {
        fill.run();
        backend.synchronize();
      }
    }
    return vector;
  }

  public static void write(Backend backend, float[] values, Tensor to) {
    if (to.count() > 0) {
      backend.upload(FloatBuffer.wrap(values), to);
    }
  }

  /** Fills a vector, a piece at a time. */
  public static void write(Backend backend, FloatSource values, Tensor to) {
    values.forEachPiece(
        (at, piece, count) -> backend.upload(FloatBuffer.wrap(piece), to.slice(0, at, count)));
  }

  /** Converts the values to the tensor's type. */
  public static void write(Backend backend, int[] values, Tensor to) {
    Literal.of(values, Shape.of(values.length), to.type()).upload(backend, to);
  }

  /** Returns elements of any type, each truncated to an int. */
  public static int[] readInts(Backend backend, Tensor from) {
    return Literal.download(backend, from).ints();
  }

  /** Returns elements of any type, each as the nearest float. */
  public static float[] read(Backend backend, Tensor from) {
    if (from.type() != DataType.FLOAT32) {
      return Literal.download(backend, from).floats();
    }
    float[] values = new float[from.count()];
    if (values.length > 0) {
      backend.download(from, FloatBuffer.wrap(values));
    }
    return values;
  }

  /** Returns a vector of floats as it is whenever it is read, on the backend's thread. */
  public static FloatSource view(Backend backend, Tensor vector) {
    return new FloatSource() {
      @Override
      public int size() {
        return vector.count();
      }

      @Override
      public void read(int from, FloatBuffer into) {
        if (into.capacity() > 0) {
          backend.download(vector.slice(0, from, into.capacity()), into);
        }
      }
    };
  }
}
