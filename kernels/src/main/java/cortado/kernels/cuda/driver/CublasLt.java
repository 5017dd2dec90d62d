package cortado.kernels.cuda.driver;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import cortado.kernels.DeviceException;
import cortado.kernels.Resources;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * NVIDIA's library of matrix products, with a handle that all streams of one GPU share. It comes
 * with cuDNN. JCuda has no binding for it, so it is called through JNA.
 */
public final class CublasLt {
  private static final int OLDEST_CUDA = 12;
  private static final int NEWEST_CUDA = 13;

  private final NativeLibrary library;
  private final Pointer handle;

  private CublasLt(NativeLibrary library, Resources owner) {
    this.library = library;
    handle = create("cublasLt", owner);
  }

  /** Starts the newest version that the driver supports, on the calling thread's GPU. */
  public static Optional<CublasLt> open(int driverVersion, Resources owner) {
    for (int cuda = Math.min(driverVersion / 1000, NEWEST_CUDA); cuda >= OLDEST_CUDA; cuda--) {
      try {
        return Optional.of(new CublasLt(Libraries.cublasLt(cuda), owner));
      } catch (UnsatisfiedLinkError | DeviceException e) {
        LoggerFactory.getLogger(CublasLt.class).debug("No cuBLASLt for CUDA {}", cuda, e);
      }
    }
    LoggerFactory.getLogger(CublasLt.class)
        .warn(
            "No libcublasLt.so in LD_LIBRARY_PATH suits the driver, so dense layers will be"
                + " slower");
    return Optional.empty();
  }

  public Pointer handle() {
    return handle;
  }

  /** Makes an object with the function {@code kindCreate}; {@code kindDestroy} will free it. */
  public Pointer create(String kind, Resources owner, Object... arguments) {
    var made = new PointerByReference();
    call(kind + "Create", Stream.concat(Stream.of(made), Stream.of(arguments)).toArray());
    owner.onClose(() -> call(kind + "Destroy", made.getValue()));
    return made.getValue();
  }

  public void call(String function, @Nullable Object... arguments) {
    int status = status(function, arguments);
    if (status != 0) {
      throw Driver.explain("cuBLASLt failed: " + function + " gave the status " + status);
    }
  }

  public int status(String function, @Nullable Object... arguments) {
    return library.getFunction(function).invokeInt(arguments);
  }
}
