package cortado.checks.support;

import cortado.kernels.TestDevices;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Where the files are that several tests read. */
public final class Fixtures {
  public static final Path CASES = TestDevices.ROOT.resolve("integration-tests/conformance/cases");
  public static final Path ONNX = TestDevices.ROOT.resolve("integration-tests/onnx");

  public static final Path TINY_IMAGES = ONNX.resolveSibling("huggingface/tiny-images");

  /** How many damaged copies of a file a test makes. */
  public static final int MUTATIONS = Integer.getInteger("cortado.mutations", 25);

  /** Published nets and models, which may be absent. */
  public static final Path PUBLIC =
      Path.of(
          System.getProperty(
              "cortado.public", TestDevices.ROOT.resolveSibling("shared/public").toString()));

  private Fixtures() {}

  /** Returns a folder that {@code generate.py} makes, and skips the test if it has not. */
  public static Path generated(String name) {
    Path folder = ONNX.resolve("generated").resolve(name);
    TestDevices.require(
        Files.isDirectory(folder), "integration-tests/onnx/generate.py has not been run");
    return folder;
  }

  /**
   * Returns a folder that {@code huggingface/references.py} makes, and skips the test if it has
   * not.
   */
  public static Path huggingFace(String name) {
    Path folder = ONNX.resolveSibling("huggingface/generated").resolve(name);
    TestDevices.require(
        Files.isDirectory(folder), "integration-tests/huggingface/references.py has not been run");
    return folder;
  }

  /** Returns the folder of each conformance case, in order. */
  public static List<Path> cases() {
    return Stream.of(CASES.toFile().listFiles()).map(File::toPath).sorted().toList();
  }
}
