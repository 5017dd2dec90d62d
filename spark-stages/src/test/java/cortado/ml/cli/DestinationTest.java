package cortado.ml.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DestinationTest {
  @TempDir Path folder;

  @Test
  void aNewPlaceMayNotOverlapTheCommandsOthers() throws IOException {
    Path data = Files.writeString(folder.resolve("rows.csv"), "x,label\n1,a\n2,b\n");
    Path model = folder.resolve("model");
    for (String param : List.of("tensorBoardDir", "CHECKPOINTDIR", "meanFile")) {
      Run.of("train", "--data", data, "--out", model, "--set", param + "=" + model + "/inner")
          .isRefused("overlaps " + model + "/inner");
    }
    Run.of("predict", "--data", data, "--model", model, "--out", model + "/scored.csv")
        .isRefused("overlaps " + model);
    assertThat(folder.toFile().list()).containsExactly("rows.csv");
  }

  @ParameterizedTest
  @ValueSource(strings = {"metadata/_SUCCESS", "_SUCCESS"})
  void aFolderIsReplacedOnlyIfItHoldsNothingElse(String mark) throws IOException {
    Path out = folder.resolve("out");
    Files.createDirectories(out.resolve(mark).getParent());
    Files.createFile(out.resolve(mark));
    Path notes = Files.writeString(out.resolve("notes.txt"), "mine");
    assertThatThrownBy(() -> destination(true).close())
        .hasMessageContaining("holds \"notes.txt\" beside");
    Files.delete(notes);
    try (Destination destination = destination(true)) {
      Files.writeString(draft(destination), "result");
      destination.commit(false);
    }
    assertThat(out).hasContent("result");
    assertThat(folder.toFile().list()).containsExactly("out");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void nothingIsLostIfThePlaceIsTakenMeanwhile(boolean overwrite) throws IOException {
    Path draft;
    Path other = folder.resolve("out/events");
    try (Destination destination = destination(overwrite)) {
      draft = Files.writeString(draft(destination), "result");
      Files.createDirectories(other);
      assertThatThrownBy(() -> destination.commit(false)).hasMessageEndingWith(draft.toString());
    }
    assertThat(draft).hasContent("result");
    assertThat(other).exists();
  }

  private Destination destination(boolean overwrite) throws IOException {
    return new Destination(new Configuration(), folder + "/out", overwrite, List.of());
  }

  private static Path draft(Destination destination) {
    return Path.of(URI.create(destination.draft()));
  }
}
