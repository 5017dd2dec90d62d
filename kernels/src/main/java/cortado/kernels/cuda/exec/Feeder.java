package cortado.kernels.cuda.exec;

import cortado.kernels.Resources;
import cortado.kernels.cuda.driver.Driver;
import cortado.kernels.cuda.driver.Event;
import cortado.kernels.cuda.driver.PinnedMemory;
import java.util.List;
import java.util.stream.Stream;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/**
 * Sends batches over a stream of its own, so that one travels while the last is computed on. Two
 * buffers take turns. The computing stream only copies a batch within the GPU.
 */
final class Feeder implements AutoCloseable {
  /** A smaller batch costs less to send than the extra calls do. */
  static final int MIN_BYTES = 1 << 16;

  private static final int MAX_BYTES = 1 << 26;

  private record TransferBuffer(PinnedMemory host, GpuMemory onGpu, Event arrived, Event taken) {}

  private final Gpu device;
  private final CUstream computing;
  private final CUstream copying;
  private final Resources resources = new Resources();
  private List<TransferBuffer> buffers = List.of();
  private int turn;

  Feeder(Gpu device, CUstream computing, CUstream copying) {
    this.device = device;
    this.computing = computing;
    this.copying = copying;
  }

  void feed(HostCopy from, long to, long bytes) {
    reserve((int) Math.min(bytes, MAX_BYTES));
    for (long done = 0; done < bytes; ) {
      int chunk = (int) Math.min(bytes - done, MAX_BYTES);
      turn = 1 - turn;
      TransferBuffer buffer = buffers.get(turn);
      buffer.taken.await();
      from.copy(buffer.host, 0, chunk, done);
      buffer.host.send(0, buffer.onGpu.address(), chunk, copying);
      buffer.arrived.mark(copying);
      buffer.arrived.precede(computing);
      Driver.check(
          JCudaDriver.cuMemcpyDtoDAsync(
              Driver.pointer(to + done), Driver.pointer(buffer.onGpu.address()), chunk, computing),
          "copying within the GPU");
      buffer.taken.mark(computing);
      done += chunk;
    }
  }

  private void reserve(int bytes) {
    if (buffers.isEmpty() || buffers.get(0).onGpu.bytes() < bytes) {
      Driver.await(computing);
      close();
      buffers = Stream.generate(() -> buffer(bytes)).limit(2).toList();
    }
  }

  private TransferBuffer buffer(int bytes) {
    return new TransferBuffer(
        new PinnedMemory(bytes, resources),
        resources.add(device.allocate("a batch in transit", bytes)),
        Event.plain(resources),
        Event.plain(resources));
  }

  @Override
  public void close() {
    buffers = List.of();
    resources.close();
  }
}
