package cortado.kernels.cuda.driver;

import com.sun.jna.Library;
import com.sun.jna.NativeLibrary;
import cortado.kernels.DeviceException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;
import jcuda.jcudnn.JCudnn;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Loads the native libraries, the cheapest check first. JCuda is touched only once all that it
 * links to is present, because it unpacks files and a class that fails to load stays broken.
 */
public final class Libraries {
  private static final Logger LOG = LoggerFactory.getLogger(Libraries.class);
  private static final String TEMPORARY_FOLDER = "java.io.tmpdir";
  private static final int RTLD_LAZY = 1;

  /** The oldest driver that accepts the PTX: CUDA 12.0. */
  private static final int MIN_DRIVER = 12_000;

  /** JNA unloads a library that nothing refers to. */
  private static final Map<String, NativeLibrary> LOADED = new HashMap<>();

  private static boolean started;
  private static boolean bound;

  /** Kept because a second attempt would say only that the class failed before. */
  private static @Nullable String bindingFailure;

  private Libraries() {}

  /** Makes JCuda and JCudnn usable, or throws {@link DeviceException} with the reason. */
  public static synchronized void load() {
    requirePlatform();
    startDriver(driver());
    open("libcudnn.so.9", "install cuDNN 9 and add its lib folder to LD_LIBRARY_PATH");
    if (bindingFailure != null) {
      throw new DeviceException(bindingFailure);
    }
    if (!bound) {
      try {
        bind();
        bound = true;
      } catch (LinkageError e) {
        bindingFailure = cannotBind(e);
        throw new DeviceException(bindingFailure, e);
      } catch (IOException e) {
        throw new DeviceException(cannotBind(e), e);
      }
    }
  }

  /** Returns {@code libcuda.so.1}. */
  static synchronized NativeLibrary driver() {
    return open(
        "libcuda.so.1",
        "install NVIDIA's driver, or give this container access to the host's GPUs");
  }

  /** Returns the driver's management library, or throws a {@link LinkageError}. */
  static synchronized NativeLibrary nvml() {
    return library("libnvidia-ml.so.1");
  }

  /** Returns cuBLASLt for a major version of CUDA, or throws a {@link LinkageError}. */
  static synchronized NativeLibrary cublasLt(int cuda) {
    return library("libcublasLt.so." + cuda);
  }

  /** Sets a variable that the driver reads when it starts, unless it has started already. */
  static synchronized void setBeforeStart(String variable, String value) {
    requirePlatform();
    if (!started) {
      NativeLibrary.getProcess().getFunction("setenv").invokeInt(new Object[] {variable, value, 1});
    }
  }

  private static void requirePlatform() {
    String os = System.getProperty("os.name");
    String arch = System.getProperty("os.arch");
    if (!os.equals("Linux") || !arch.equals("amd64")) {
      throw new DeviceException(
          "the cuda device needs Linux on x86-64, but this is %s on %s; use the cpu device"
              .formatted(os, arch));
    }
    try {
      NativeLibrary.getProcess();
    } catch (LinkageError e) {
      throw new DeviceException("JNA, which looks for NVIDIA's driver, cannot be loaded: " + e, e);
    }
  }

  /** Writes one of CUDA's version numbers as, for example, 12.4. */
  public static String cudaVersion(int number) {
    return number / 1000 + "." + number % 1000 / 10;
  }

  private static NativeLibrary open(String name, String fix) {
    try {
      return library(name);
    } catch (LinkageError e) {
      throw new DeviceException(name + " cannot be loaded; " + fix, e);
    }
  }

  private static NativeLibrary library(String name) {
    return LOADED.computeIfAbsent(
        name, key -> NativeLibrary.getInstance(key, Map.of(Library.OPTION_OPEN_FLAGS, RTLD_LAZY)));
  }

  private static void startDriver(NativeLibrary driver) {
    int[] version = {0};
    int status;
    started = true;
    try {
      status = driver.getFunction("cuInit").invokeInt(new Object[] {0});
      driver.getFunction("cuDriverGetVersion").invokeInt(new Object[] {version});
    } catch (LinkageError e) {
      throw new DeviceException("libcuda.so.1 is not NVIDIA's driver; reinstall the driver", e);
    }
    if (status == CUresult.CUDA_ERROR_NO_DEVICE) {
      throw new DeviceException(
          "NVIDIA's driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    }
    if (status != CUresult.CUDA_SUCCESS) {
      throw new DeviceException(
          "NVIDIA's driver (libcuda.so.1) cannot start: %s; check that nvidia-smi works"
              .formatted(CUresult.stringFor(status)));
    }
    if (version[0] < MIN_DRIVER) {
      throw new DeviceException(
          "NVIDIA's driver supports CUDA %s, but %s is needed; update the driver"
              .formatted(cudaVersion(version[0]), cudaVersion(MIN_DRIVER)));
    }
  }

  /**
   * JCuda unpacks its libraries under fixed names and trusts any file that is already there, so two
   * JVMs can load each other's half-written copy. It takes the folder only from a system property.
   */
  @SuppressWarnings("LockOnNonEnclosingClassLiteral") // Other class loaders share the property.
  private static void bind() throws IOException {
    Path folder = Files.createTempDirectory("cortado-jcuda");
    synchronized (System.class) {
      String shared = System.setProperty(TEMPORARY_FOLDER, folder.toString());
      try {
        // Statuses are checked by hand: JCudnn's names for them are cuDNN 8's.
        JCudaDriver.setExceptionsEnabled(false);
        JCudnn.setExceptionsEnabled(false);
      } finally {
        System.setProperty(TEMPORARY_FOLDER, shared);
        tidy(folder);
      }
    }
  }

  /** A loaded library needs no file. Whatever another thread has put here meanwhile stays. */
  private static void tidy(Path folder) {
    try (var libraries = Files.newDirectoryStream(folder, "libJCud*")) {
      for (Path library : libraries) {
        Files.delete(library);
      }
      Files.delete(folder);
    } catch (IOException e) {
      LOG.debug("Leaving {} behind", folder, e);
    }
  }

  private static String cannotBind(Throwable cause) {
    return "JCuda's native libraries cannot be loaded ("
        + cause.toString().lines().findFirst().orElseThrow()
        + "); java.io.tmpdir must be writable and not mounted noexec";
  }
}
