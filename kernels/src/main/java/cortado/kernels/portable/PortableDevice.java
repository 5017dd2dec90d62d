package cortado.kernels.portable;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Ledger;
import cortado.kernels.Memory;
import cortado.kernels.Op;
import java.nio.FloatBuffer;

/** Computes on the Java heap, on the calling thread. */
public final class PortableDevice implements Device {
  private final Ledger ledger = new Ledger();

  @Override
  public String name() {
    return "portable";
  }

  @Override
  public String description() {
    return "plain Java " + Runtime.version().feature() + ", one thread";
  }

  @Override
  public Memory allocate(String owner, int floats) {
    try {
      Memory memory = new HeapMemory(FloatBuffer.allocate(floats));
      ledger.add(memory, owner);
      return memory;
    } catch (OutOfMemoryError e) {
      throw new DeviceException(
          "the Java heap has no room for "
              + 4L * floats
              + " bytes for "
              + owner
              + "; use a smaller batchSize or a larger heap",
          e);
    }
  }

  @Override
  public long bytesInUse() {
    return ledger.bytes();
  }

  @Override
  public Backend open(int threads) {
    return new HostBackend() {
      @Override
      public Layout imageLayout() {
        return Layout.ROW_MAJOR;
      }

      @Override
      public Kernel prepare(Op op, Engine engine) {
        if (op instanceof Op.Finished finished) {
          return Kernel.inTurn(
              finished.parts().stream().map(part -> prepare(part, engine)).toList());
        }
        return Loop.of(op)::run;
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public void close() {
    ledger.requireEmpty();
  }

  private final class HeapMemory implements HostMemory {
    private final FloatBuffer floats;

    HeapMemory(FloatBuffer floats) {
      this.floats = floats;
    }

    @Override
    public FloatBuffer floats() {
      return floats;
    }

    @Override
    public int size() {
      return floats.capacity();
    }

    @Override
    public void close() {
      ledger.remove(this);
    }
  }
}
