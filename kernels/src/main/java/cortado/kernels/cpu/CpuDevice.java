package cortado.kernels.cpu;

import static org.bytedeco.dnnl.global.dnnl.dnnl_cpu;
import static org.bytedeco.dnnl.global.dnnl.dnnl_engine_create;
import static org.bytedeco.dnnl.global.dnnl.dnnl_engine_destroy;
import static org.bytedeco.dnnl.global.dnnl.dnnl_version;

import com.sun.jna.Native;
import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.Ledger;
import cortado.kernels.Memory;
import cortado.kernels.Precision;
import cortado.kernels.cpu.onednn.OpenMp;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.NativeMemory;
import java.nio.ByteBuffer;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.bytedeco.dnnl.dnnl_engine;
import org.bytedeco.dnnl.dnnl_version_t;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The host's processors and native memory. */
public final class CpuDevice implements Device {
  private static final Logger LOG = LoggerFactory.getLogger(CpuDevice.class);

  /**
   * The JVM counts within the affinity mask and a container's CPU quota. OpenMP knows of no quota,
   * and threads beyond one would use it up by spinning. This is read before OpenMP loads, because
   * under {@code OMP_PROC_BIND} that narrows the loading thread's mask to one core.
   */
  private static final int PROCESSORS = Runtime.getRuntime().availableProcessors();

  private static final String PROCESS_LIMIT = "org.bytedeco.javacpp.maxPhysicalBytes";

  static {
    // JavaCPP, as it loads, limits the whole process to four times the heap. Weights and
    // activations lie outside the heap, so a small heap would refuse a large net.
    if (System.getProperty(PROCESS_LIMIT) == null
        && System.getProperty(PROCESS_LIMIT.toLowerCase(Locale.ROOT)) == null) {
      System.setProperty(PROCESS_LIMIT, "0");
    }
  }

  private final Ledger ledger = new Ledger();
  private final Set<Precision> asked = ConcurrentHashMap.newKeySet();
  private final dnnl_engine engine;
  private final String description;
  private final int maxThreads;

  private CpuDevice() {
    dnnl_version_t version = dnnl_version();
    Native.free(Native.malloc(1)); // Loads JNA now, where a failure can still fall back.
    maxThreads = Math.min(PROCESSORS, OpenMp.threadLimit());
    description =
        "oneDNN %d.%d on %d cores (%s)%s"
            .formatted(
                version.major(),
                version.minor(),
                PROCESSORS,
                System.getProperty("os.arch"),
                maxThreads < PROCESSORS ? ", of which OpenMP's settings allow " + maxThreads : "");
    engine = new dnnl_engine();
    Recipe.check(dnnl_engine_create(engine, dnnl_cpu, 0));
  }

  /** Loads oneDNN, or throws {@link DeviceException} with the reason. */
  public static Device open() {
    try {
      return new CpuDevice();
    } catch (LinkageError e) {
      throw new DeviceException("oneDNN cannot be loaded (on Linux it needs glibc 2.34): " + e, e);
    }
  }

  @Override
  public String name() {
    return "cpu";
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public NativeMemory allocate(String owner, long bytes) {
    return NativeMemory.allocate(ledger, owner, bytes);
  }

  @Override
  public Optional<Memory> adopt(ByteBuffer values) {
    return Optional.of(NativeMemory.over(ledger, values));
  }

  @Override
  public long bytesInUse() {
    return ledger.bytes();
  }

  @Override
  public Backend open(int threads) {
    return new CpuBackend(this, engine, Math.min(threads, maxThreads));
  }

  /** Warns once for each precision. */
  void warnIfWithoutEffect(Precision precision) {
    if (precision != Precision.FP32 && !Recipes.roundsIn(precision) && asked.add(precision)) {
      LOG.warn(
          "Computing in fp32, since precision {} needs {}",
          precision.name().toLowerCase(Locale.ROOT),
          precision == Precision.TF32
              ? "a GPU"
              : precision == Precision.BF16
                  ? "a processor with AVX512_BF16"
                  : "Linux, and a processor with AVX512_VNNI or with AVX2 but no AVX-512");
    }
  }

  @Override
  public void close() {
    ledger.requireEmpty();
    Recipe.check(dnnl_engine_destroy(engine));
    engine.setNull();
  }
}
