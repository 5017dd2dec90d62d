package cortado.checks;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Child;
import cortado.kernels.TestDevices;
import cortado.runtime.format.caffe.CaffeNet;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;

/** The product as a user meets it, on a host without CUDA. */
class LauncherTest {
  private static final String LENET = "integration-tests/bench/nets/lenet.prototxt";

  @Test
  void askingForCudaSaysWhatIsMissingAndTheDefaultStillWorks() throws Exception {
    Child refused = Child.cortado("time", "--net", LENET, "--device", "cuda");
    assertThat(refused.status()).isEqualTo(2);
    assertThat(refused.err().lines())
        .singleElement()
        .asString()
        .containsAnyOf("libcuda.so.1 cannot be loaded", "finds no GPU");
    assertThat(Child.cortado("time", "--net", LENET, "--seconds", "0.1", "--json").success())
        .contains("\"device\":\"cpu\"");
  }

  @Test
  void withoutOneDnnCpuWarnsOnceAndRunsPortably() throws Exception {
    String path =
        Stream.of(classpath().split(File.pathSeparator))
            .filter(jar -> !jar.matches(".*/dnnl-.*-(linux|macosx|windows)-.*"))
            .collect(joining(File.pathSeparator));
    Child child =
        Child.run(
            Child.withoutCuda(),
            Child.JAVA,
            "-Dlog4j2.configurationFile=classpath:cortado/ml/cli/log4j2.properties",
            "-cp",
            path,
            "cortado.ml.cli.Main",
            "time",
            "--net",
            LENET,
            "--device",
            "cpu",
            "--batch",
            "1",
            "--seconds",
            "0.01",
            "--json");
    assertThat(child.success()).contains("\"device\":\"portable\"");
    assertThat(child.err()).containsOnlyOnce("oneDNN cannot be loaded");
  }

  @Test
  void theExampleRunsOnTheClassPathThatTheLauncherPrints() throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(
                Child.JAVA, TestDevices.QUICK_JVM, "-Dspark.ui.enabled=false", "-cp", classpath()));
    command.addAll(
        List.of(Child.cortado("classpath", "--jvm-options").success().strip().split(" ", -1)));
    command.add("examples/src/main/java/cortado/examples/Rings.java");
    String out = Child.run(Child.withoutCuda(), command.toArray()).success();
    assertThat(Double.parseDouble(out.substring(out.lastIndexOf("test accuracy ") + 14)))
        .isGreaterThan(0.98);
  }

  @Test
  void theRuntimesProtobufIsRelocated() throws Exception {
    try (var jar =
        new ZipFile(
            new File(CaffeNet.class.getProtectionDomain().getCodeSource().getLocation().toURI()))) {
      assertThat(jar.stream().map(ZipEntry::getName))
          .contains("cortado/shaded/protobuf/TextFormat.class")
          .noneMatch(name -> name.startsWith("com/google"));
    }
  }

  private static String classpath() throws Exception {
    return Child.cortado("classpath").success().strip();
  }
}
