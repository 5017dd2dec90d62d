package cortado.kernels.cpu.x86;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import cortado.kernels.DeviceException;
import cortado.kernels.Ledger;
import cortado.kernels.portable.HostMemory;
import java.nio.ByteBuffer;

/**
 * Memory from {@code malloc}, aligned to a cache line. JavaCPP's own allocations will not do: they
 * count against {@code -Xmx} and are freed by the collector.
 */
public final class NativeMemory implements HostMemory {
  private static final int ALIGNMENT = 64;

  private static final long HUGE_PAGE = 1 << 21;
  private static final long MIN_HUGE_BYTES = 2 * HUGE_PAGE;
  private static final int MADV_HUGEPAGE = 14;

  private final Ledger ledger;
  private final long block;
  private final long address;
  private final ByteBuffer contents;

  private NativeMemory(Ledger ledger, long block, long address, long bytes) {
    this.ledger = ledger;
    this.block = block;
    this.address = address;
    contents = new Pointer(address).getByteBuffer(0, bytes);
  }

  public static NativeMemory allocate(Ledger ledger, String owner, long bytes) {
    // A direct buffer spans under 2 GiB.
    if (bytes > Integer.MAX_VALUE) {
      throw new DeviceException(
          owner
              + " needs "
              + bytes
              + " bytes, but one buffer on cpu holds under 2 GiB; use a smaller net or batchSize");
    }
    // The second line of slack keeps a vector load at the very end inside the block.
    long block = Native.malloc(bytes + 2 * ALIGNMENT);
    if (block == 0) {
      throw new DeviceException(
          "the host has no room for "
              + bytes
              + " bytes for "
              + owner
              + "; use a smaller batchSize");
    }
    if (bytes >= MIN_HUGE_BYTES && Platform.isLinux()) {
      adviseHugePages(block, bytes);
    }
    var memory = new NativeMemory(ledger, block, (block + ALIGNMENT - 1) & -ALIGNMENT, bytes);
    ledger.add(memory, owner);
    return memory;
  }

  /**
   * Large pages spare the processor many page-table walks. It is only advice, so its status means
   * nothing.
   */
  private static void adviseHugePages(long block, long bytes) {
    long start = (block + HUGE_PAGE - 1) & -HUGE_PAGE;
    NativeLibrary.getInstance(Platform.C_LIBRARY_NAME)
        .getFunction("madvise")
        .invokeVoid(new Object[] {start, (block + bytes - start) & -HUGE_PAGE, MADV_HUGEPAGE});
  }

  /**
   * Wraps a buffer that stays its owner's. It is not in the ledger, so closing it frees nothing.
   */
  public static NativeMemory over(Ledger ledger, ByteBuffer direct) {
    return new NativeMemory(
        ledger, 0, Pointer.nativeValue(Native.getDirectBufferPointer(direct)), direct.capacity());
  }

  public long address() {
    return address;
  }

  @Override
  public ByteBuffer contents() {
    return contents;
  }

  @Override
  public void close() {
    if (ledger.remove(this)) {
      Native.free(block);
    }
  }
}
