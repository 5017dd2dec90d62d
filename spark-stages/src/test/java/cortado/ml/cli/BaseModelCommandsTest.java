package cortado.ml.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.kernels.TestDevices;
import cortado.ml.Reviews;
import cortado.runtime.format.huggingface.TinyModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BaseModelCommandsTest {
  @TempDir static Path folder;
  private static String bert;
  private static Path table;

  @BeforeAll
  static void write() throws IOException {
    bert = Reviews.steadyBert(folder.resolve("bert"));
    table =
        Files.write(
            folder.resolve("reviews.csv"),
            Stream.concat(
                    Stream.of("id,review,animal,colour,kind"),
                    Reviews.rows(150).stream().map(row -> row.mkString(",")))
                .toList());
  }

  @Test
  void embedKeepsTheRowsInTheirOrder() throws IOException {
    Path out = folder.resolve("embedded.json");
    Object[] embed = {
      "embed", "--base-model", bert, "--data", table, "--out", out, "--device", "cpu"
    };
    Run.with(embed).isRefused("expected --column with one of [id, review");
    assertThat(Run.with(embed, "--column", "Review", "--max-tokens", 7).success())
        .contains("too long, and was truncated", "16 values in column \"embedding\"");
    List<String> lines = Files.readAllLines(out);
    assertThat(lines).hasSize(150);
    for (int i = 0; i < lines.size(); i++) {
      JsonNode row = new ObjectMapper().readTree(lines.get(i));
      assertThat(List.of(row.path("id").asInt(), row.path("embedding").size()))
          .containsExactly(i, TinyModels.WIDTH);
    }
  }

  @Test
  @Tag("slow")
  void embedRoundsOnlyWhenAskedTo() throws IOException {
    String wide = TinyModels.writeWide(folder.resolve("wide"));
    Path out = folder.resolve("wide.json");
    Object[] embed = {
      "embed",
      "--base-model",
      wide,
      "--data",
      table,
      "--column",
      "review",
      "--device",
      "cpu",
      "--overwrite",
      "--out",
      out
    };
    Run.with(embed, "--precision", "int4").isRefused("expected one of fp32, tf32, bf16, int8");
    Run.with(embed).success();
    JsonNode exact = new ObjectMapper().readTree(Files.readAllLines(out).get(0)).path("embedding");
    Run.with(embed, "--precision", "int8").success();
    JsonNode rounded =
        new ObjectMapper().readTree(Files.readAllLines(out).get(0)).path("embedding");
    assertThat(rounded.equals(exact)).isEqualTo(!TestDevices.cpuRoundsInInt8());
    for (int i = 0; i < exact.size(); i++) {
      assertThat(rounded.path(i).asDouble()).isCloseTo(exact.path(i).asDouble(), within(0.1));
    }
  }

  @Test
  @Tag("slow")
  void aBaseModelIsTrainedOnPairsAndGoesOn() throws IOException {
    Path model = folder.resolve("model");
    Object[] train = {"train", "--data", table, "--label", "animal", "--device", "cpu", "--out"};
    Run.with(train, model, "--base-model", bert).isRefused("expected --feature with one of");
    assertThat(
            Run.with(
                    train,
                    model,
                    "--base-model",
                    bert,
                    "--feature",
                    "review",
                    "--feature",
                    "colour")
                .success())
        .contains("one of 3 classes", "from review", "paired with colour");
    Path next = folder.resolve("next");
    Run.with(train, next, "--weights", model, "--set", "loraRank=2", "--epochs", 1).success();
    assertThat(
            Run.of("evaluate", "--model", next, "--data", table, "--json", "--device", "cpu")
                .json()
                .path("accuracy")
                .asDouble())
        .isGreaterThan(0.9);
    Path out = folder.resolve("scored.csv");
    Run.of("predict", "--model", next, "--data", table, "--out", out, "--device", "cpu").success();
    assertThat(Files.readAllLines(out).get(0)).contains("probability_bird", "prediction");
  }
}
