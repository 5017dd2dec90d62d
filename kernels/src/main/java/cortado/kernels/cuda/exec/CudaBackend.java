package cortado.kernels.cuda.exec;

import cortado.kernels.Backend;
import cortado.kernels.Bfloat16Operands;
import cortado.kernels.DataType;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Precision;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.kernels.TypeRules;
import cortado.kernels.cuda.driver.Driver;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A queue of work on a GPU. That queue is its first stream, and the other streams only run beside
 * it.
 */
public final class CudaBackend implements Backend {
  private static final String MAX_BLOCKS = "cortado.cuda.maxBlocks";

  /** With 0, operations take the first algorithm that works, so every run gives the same bits. */
  private static final boolean TUNES = !"0".equals(System.getenv("CORTADO_CUDA_TUNE"));

  private static final int STREAMS = 4;

  /** A multiprocessor holds up to eight blocks; a few rounds of them even out the last. */
  private static final int BLOCKS_PER_MULTIPROCESSOR = 32;

  /** Keeps a grid under 2^31 threads, which the kernels' index arithmetic relies on. */
  private static final int BLOCK_LIMIT = Integer.MAX_VALUE / Launch.BLOCK;

  private final Gpu device;
  private final Resources resources;
  private final int maxBlocks;
  private final List<CudaStream> streams;
  private final Staging staging;
  private final Feeder feeder;
  private Precision precision = Precision.FP32;
  private boolean closed;

  private CudaBackend(Gpu device, Resources resources) {
    this.device = device;
    this.resources = resources;
    int wanted =
        Integer.getInteger(MAX_BLOCKS, BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors());
    maxBlocks = Math.max(1, Math.min(wanted, BLOCK_LIMIT));
    var main = CudaStream.newHandle(resources);
    streams =
        IntStream.range(0, STREAMS)
            .mapToObj(
                i ->
                    new CudaStream(
                        device, i == 0 ? main : CudaStream.newHandle(resources), main, resources))
            .toList();
    staging = new Staging(main, resources);
    feeder = resources.add(new Feeder(device, main, CudaStream.newHandle(resources)));
  }

  static CudaBackend open(Gpu device) {
    device.enter();
    Resources resources = new Resources();
    return resources.orClose(() -> new CudaBackend(device, resources));
  }

  /** Tensor cores and our own tiles both read along the channels. */
  @Override
  public Layout imageLayout() {
    return Layout.CHANNELS_LAST;
  }

  @Override
  public Layout filterLayout() {
    return Layout.CHANNELS_LAST;
  }

  @Override
  public int concurrency() {
    return streams.size();
  }

  @Override
  public void allow(Precision lowest) {
    precision = lowest.allowsBfloat16() ? Precision.BF16 : lowest;
  }

  @Override
  public Bfloat16Operands bfloat16Operands(Op op, Engine engine) {
    return precision == Precision.BF16 && engine == Engine.FASTEST && device.hasTensorCores()
        ? device.algorithms().bfloat16Operands(op)
        : Bfloat16Operands.NONE;
  }

  @Override
  public Kernel prepare(Op op, Engine engine) {
    enter();
    TypeRules.check(op);
    List<Algorithm> candidates = device.algorithms().candidates(op, engine, precision);
    return prepare(op, TUNES ? device.tuner().fastestFirst(this, op, candidates) : candidates);
  }

  /** Takes the first of the algorithms that does not decline, else our own default. */
  LaunchPlan prepare(Op op, List<Algorithm> candidates) {
    Consumer<LaunchPlan> own = device.algorithms().own(op);
    LaunchPlan plan =
        candidates.stream()
            .flatMap(algorithm -> attempt(op, algorithm).stream())
            .findFirst()
            .orElseGet(() -> LaunchPlan.write(this, op, own));
    var pending = new Resources();
    pending.add(plan);
    return pending.orClose(
        () -> {
          plan.backUpWith(own);
          stream(0).scratch.growTo(plan.scratchBytes());
          return plan;
        });
  }

  private Optional<LaunchPlan> attempt(Op op, Algorithm algorithm) {
    try {
      return Optional.of(LaunchPlan.write(this, op, algorithm.author()));
    } catch (Algorithm.Unsupported e) {
      return Optional.empty();
    }
  }

  @Override
  public Kernel sequence(List<Kernel> kernels) {
    if (kernels.size() < 2) {
      return Kernel.inTurn(kernels);
    }
    enter();
    List<LaunchPlan> plans = kernels.stream().map(LaunchPlan.class::cast).toList();
    var owned = new Resources();
    return owned.orClose(() -> new Sequence(this, plans, owned));
  }

  @Override
  public void upload(FloatBuffer from, Tensor to) {
    send(HostCopy.from(from), to.require(DataType.FLOAT32), false);
  }

  @Override
  public void upload(ByteBuffer from, Tensor to) {
    send(HostCopy.from(from), to, false);
  }

  @Override
  public void feed(FloatBuffer from, Tensor to) {
    send(HostCopy.from(from), to.require(DataType.FLOAT32), true);
  }

  @Override
  public void feed(ByteBuffer from, Tensor to) {
    send(HostCopy.from(from), to, true);
  }

  @Override
  public void download(Tensor from, FloatBuffer to) {
    receive(from.require(DataType.FLOAT32), HostCopy.to(to));
  }

  @Override
  public void download(Tensor from, ByteBuffer to) {
    receive(from, HostCopy.to(to));
  }

  private void send(HostCopy from, Tensor to, boolean isBatch) {
    enter();
    if (isBatch && to.bytes() >= Feeder.MIN_BYTES) {
      feeder.feed(from, rowMajorAddress(to), to.bytes());
    } else {
      staging.upload(from, rowMajorAddress(to), to.bytes());
    }
  }

  private void receive(Tensor from, HostCopy to) {
    enter();
    staging.download(rowMajorAddress(from), to, from.bytes());
  }

  private long rowMajorAddress(Tensor tensor) {
    if (!tensor.is(Layout.ROW_MAJOR)) {
      throw new IllegalArgumentException(tensor + " is not row-major");
    }
    return GpuMemory.address(device, tensor);
  }

  @Override
  public void synchronize() {
    enter();
    Driver.await(stream(0).handle);
  }

  /** Readies the calling thread. The driver would crash on the handles of a closed backend. */
  void enter() {
    if (closed) {
      throw new IllegalStateException("the cuda backend is closed");
    }
    device.enter();
  }

  public Gpu device() {
    return device;
  }

  public CudaStream stream(int index) {
    return streams.get(index);
  }

  /** A graph holds for as long as these stay the same. */
  List<Long> scratchAddresses() {
    return streams.stream().map(stream -> stream.scratch.address(new Scratch.Area(0))).toList();
  }

  int maxBlocks() {
    return maxBlocks;
  }

  @Override
  public void close() {
    if (!closed) {
      try (resources) {
        synchronize();
      } finally {
        closed = true;
      }
    }
  }
}
