package cortado.runtime.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.runtime.exec.Rig;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.huggingface.TinyModels;
import cortado.runtime.layout.Parameter;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CliTest {
  @TempDir Path folder;
  private String net;
  private StringWriter out;
  private StringWriter err;

  @BeforeEach
  void writeNet() throws IOException {
    String text =
        Rig.input("x", 8, 3, 6, 6)
            + Rig.input("label", 8)
            + Rig.layer(
                "Convolution",
                "x",
                "conv",
                "convolution_param { num_output: 4 kernel_size: 3 weight_filler { type: 'xavier' }"
                    + " }")
            + Rig.layer("ReLU", "conv", "conv", "")
            + Rig.dense("conv", "scores", 5)
            + Rig.layer("SoftmaxWithLoss", "scores label", "loss", "");
    net = Files.writeString(folder.resolve("my net.prototxt"), text).toString();
  }

  @Test
  void describeCountsParametersAndFlops() throws IOException {
    assertThat(run("describe", "--net", net, "--json")).isZero();
    JsonNode result = new ObjectMapper().readTree(out.toString());
    assertThat(result.get("parameters").asInt()).isEqualTo(4 * 27 + 4 + 5 * 64 + 5);
    assertThat(result.get("flops").asInt()).isEqualTo(2 * 8 * (64 * 27 + 5 * 64));
    assertThat(result.get("blobs").toString())
        .isEqualTo(
            "{\"x\":[8,3,6,6],\"label\":[8],\"conv\":[8,4,4,4],\"scores\":[8,5],\"loss\":[]}");
    assertThat(run("describe", "--net", net)).isZero();
    assertThat(out.toString()).contains("conv [8, 4, 4, 4]", "437 parameters", "for training");
  }

  @Test
  void aHuggingFaceFolderIsDescribedTimedAndConverted() throws IOException {
    String model = TinyModels.write(folder.resolve("model"), "mpnet");
    assertThat(run("describe", "--net", model)).isZero();
    assertThat(out.toString()).contains("encoder.layer.1.attention.attn.qkv", "embedding [1, 16]");
    assertThat(
            run(
                "time",
                "--net",
                model,
                "--mode",
                "infer",
                "--device",
                "cpu",
                "--batch",
                "3",
                "--tokens",
                "5",
                "--seconds",
                "0.05",
                "--json"))
        .isZero();
    assertThat(new ObjectMapper().readTree(out.toString()).get("batch").asInt()).isEqualTo(3);
    assertThat(run("convert", "--net", model, "--out", model + ".onnx")).isZero();
    assertThat(err.toString()).contains("truncated to 32 tokens");
    assertThat(run("convert", "--net", model, "--out", model + ".prototxt")).isNotZero();
    assertThat(err.toString()).contains("no form in Caffe's layers");
  }

  @ParameterizedTest
  @CsvSource({"train, loss", "infer, scores"})
  void timeReportsTheRateAndEachLayer(String mode, String lastLayer) throws IOException {
    assertThat(
            run(
                "time",
                "--net",
                net,
                "--mode",
                mode,
                "--device",
                "cpu",
                "--batch",
                "3",
                "--threads",
                "1",
                "--seconds",
                "0.05",
                "--json"))
        .isZero();
    JsonNode result = new ObjectMapper().readTree(out.toString());
    assertThat(result.get("samples_per_s").asDouble() * result.get("step_ms").asDouble())
        .isCloseTo(3000, within(1e-6));
    assertThat(result.get("layers").findValuesAsText("name"))
        .startsWith("conv")
        .endsWith(lastLayer);
  }

  @ParameterizedTest
  @CsvSource({"train, classifier", "infer, encoder.layer.0.output.dense"})
  void timeTakesAHuggingFaceFolder(String mode, String layer, @TempDir Path model)
      throws IOException {
    String flags = "time --device cpu --batch 3 --tokens 5 --seconds 0.02 --json --mode " + mode;
    String[] arguments = (flags + " --net FOLDER").split(" ");
    arguments[arguments.length - 1] = TinyModels.write(model, "bert");
    assertThat(run(arguments)).as("%s", err).isZero();
    JsonNode result = new ObjectMapper().readTree(out.toString());
    assertThat(result.get("batch").asInt()).isEqualTo(3);
    assertThat(result.get("layers").findValuesAsText("name")).contains(layer);
  }

  @Test
  void timeDrawsTheWeightsThatADeployFileLeavesZero() {
    String text =
        Rig.input("x", 2, 8)
            + Rig.layer("InnerProduct", "x", "y", "inner_product_param { num_output: 4 }")
            + Rig.layer("BatchNorm", "y", "z", "");
    Workload work = Workload.of(CaffeNet.parse("deploy", text), false, null);
    float[] flat = RandomData.weights(work);
    List<Parameter> parameters = work.blueprint().parameters().distinct();
    assertThat(parameters.get(0).in(flat).values()).hasSize(32).doesNotContain(0f);
    assertThat(parameters.stream().skip(1).map(p -> p.in(flat).values()[0]))
        .as("the bias, and the sums of the mean, the variance and 1")
        .containsExactly(0f, 0f, 1f, 1f);
  }

  @Test
  void devicesSaysWhatAutoPicks() {
    assertThat(run("devices")).isZero();
    assertThat(out.toString())
        .containsPattern(
            "(?s)portable +yes.*cpu +yes +oneDNN.*cuda +(yes|no).*auto picks (cpu|cuda)");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          describe --net absent                | absent: no such file
          describe                             | --net
          time --net NET --device tpu          | --device is "tpu"; expected one of auto, portable, cpu, cuda
          time --net NET --batch 0             | --batch is 0; expected 1 or more
          time --net NET --batch 2000000000    | is too large
          time --net NET --mode fast           | fast
          trace --out-dir NET absent           | case.json: no such file
          frobnicate                           | frobnicate
          """)
  void aMistakeGivesAShortMessageAndStatusTwo(String arguments, String message) {
    assertThat(
            run(
                Stream.of(arguments.split(" "))
                    .map(word -> word.replace("NET", net))
                    .toArray(String[]::new)))
        .isEqualTo(2);
    assertThat(err.toString()).startsWith("cortado: ").contains(message).doesNotContain("\tat ");
    assertThat(out.toString()).isEmpty();
  }

  @Test
  void convertWritesAFileThatMeansTheSameAndOverwritesNothingUnasked() throws IOException {
    Path copy = folder.resolve("copy.prototxt");
    assertThat(run("convert", "--net", net, "--out", copy.toString())).isZero();
    assertThat(CaffeNet.read(copy).text()).isEqualTo(CaffeNet.read(Path.of(net)).text());
    Files.writeString(copy, "mine");
    assertThat(run("convert", "--net", net, "--out", copy.toString())).isEqualTo(2);
    assertThat(copy).hasContent("mine");
    assertThat(run("convert", "--net", net, "--out", copy.toString(), "--overwrite")).isZero();
    assertThat(run("convert", "--net", net, "--out", folder.resolve("model").toString()))
        .isEqualTo(2);
    assertThat(err.toString()).contains("no weights for the layers [conv, scores]");
    Files.writeString(copy, "layer { name: 'a' type: 'ReLU' bottom: 'absent' top: 'a' }");
    assertThat(
            run(
                "convert",
                "--net",
                copy.toString(),
                "--out",
                folder.resolve("other.prototxt").toString()))
        .isEqualTo(2);
  }

  @Test
  void everyCommandHasHelp() {
    for (String command : Cli.commandLine().getSubcommands().keySet()) {
      assertThat(run(command, "--help")).isZero();
      assertThat(out.toString()).startsWith("Usage: cortado " + command);
    }
  }

  private int run(String... arguments) {
    out = new StringWriter();
    err = new StringWriter();
    return Cli.commandLine()
        .setOut(new PrintWriter(out))
        .setErr(new PrintWriter(err))
        .execute(arguments);
  }
}
