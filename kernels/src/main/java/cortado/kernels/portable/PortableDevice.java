package cortado.kernels.portable;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Ledger;
import cortado.kernels.Memory;
import cortado.kernels.Op;
import cortado.kernels.TypeRules;
import java.nio.ByteBuffer;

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
  public Memory allocate(String owner, long bytes) {
    if (bytes > Integer.MAX_VALUE) {
      throw new DeviceException(
          "%s needs %s bytes, but one buffer on portable holds under 2 GiB; use a smaller net or batchSize"
              .formatted(owner, bytes));
    }
    try {
      Memory memory = new HeapMemory(ByteBuffer.allocate((int) bytes));
      ledger.add(memory, owner);
      return memory;
    } catch (OutOfMemoryError e) {
      throw new DeviceException(
          "the Java heap has no room for "
              + bytes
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
        TypeRules.check(op);
        if (op instanceof Op.FusedEpilogue finished) {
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
    private final ByteBuffer contents;

    HeapMemory(ByteBuffer contents) {
      this.contents = contents;
    }

    @Override
    public ByteBuffer contents() {
      return contents;
    }

    @Override
    public void close() {
      ledger.remove(this);
    }
  }
}
