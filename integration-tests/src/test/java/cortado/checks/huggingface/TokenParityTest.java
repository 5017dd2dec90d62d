package cortado.checks.huggingface;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.checks.support.Fixtures;
import cortado.runtime.format.huggingface.files.ModelFiles;
import cortado.runtime.hub.Hub;
import cortado.runtime.text.Tokenizer;
import cortado.runtime.text.Tokens;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Published tokenizers against what {@code token_ids.py} has recorded. */
@Tag("slow")
class TokenParityTest {
  static Stream<Arguments> models() throws IOException {
    JsonNode all =
        new ObjectMapper()
            .readTree(Fixtures.huggingFace("token_ids").resolve("cases.json").toFile());
    return all.path("models").properties().stream()
        .map(model -> Arguments.of(model.getKey(), all.path("texts"), model.getValue()));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("models")
  void idsAreThoseOfTransformers(String name, JsonNode texts, JsonNode cases) throws IOException {
    Path folder = Hub.fromEnvironment().resolve(name).folder();
    Map<String, byte[]> files = new HashMap<>();
    for (String file : ModelFiles.OWN) {
      if (Files.exists(folder.resolve(file))) {
        files.put(file, Files.readAllBytes(folder.resolve(file)));
      }
    }
    var json = new ObjectMapper();
    String type = json.readTree(files.get(ModelFiles.CONFIG)).path("model_type").asText();
    Tokenizer tokenizer = Tokenizer.of(name, type, files);
    assertThat(cases).isNotEmpty();
    for (JsonNode one : cases) {
      JsonNode which = one.path("texts");
      Tokens got =
          tokenizer.encode(
              texts.path(which.path(0).asInt()).asText(),
              which.has(1) ? texts.path(which.path(1).asInt()).asText() : null,
              one.path("limit").asInt());
      String about = "texts " + which + " in " + one.path("limit") + " tokens";
      assertThat(got.ids()).as(about).isEqualTo(json.treeToValue(one.get("ids"), int[].class));
      assertThat(got.typeIds())
          .as(about)
          .isEqualTo(json.treeToValue(one.get("types"), int[].class));
      assertThat(got.truncated()).as(about).isEqualTo(one.path("truncated").asBoolean());
    }
  }
}
