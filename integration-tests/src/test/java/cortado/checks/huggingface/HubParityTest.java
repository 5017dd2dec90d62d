package cortado.checks.huggingface;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Child;
import cortado.checks.support.Fixtures;
import cortado.runtime.Storage;
import cortado.runtime.format.huggingface.BaseModel;
import cortado.runtime.hub.Hub;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A download from the hub itself, into a cache that Python then takes for its own. */
@Tag("slow")
class HubParityTest {
  private static final String NAME = "sentence-transformers/all-MiniLM-L6-v2";
  private static final String READ =
      """
      import sys
      from huggingface_hub import hf_hub_download, scan_cache_dir
      assert not scan_cache_dir().warnings
      for file in "model.safetensors", "1_Pooling/config.json":
          print(hf_hub_download(sys.argv[1], file))
      """;

  @Test
  void pythonFindsWhatWasDownloaded(@TempDir Path cache) throws Exception {
    String python = Files.readString(Fixtures.huggingFace("token_ids").resolveSibling("python"));
    Map<String, String> variables = new HashMap<>(System.getenv());
    variables.put("HF_HUB_CACHE", cache.toString());
    Path folder = Hub.of(variables).resolve(NAME).folder();
    assertThat(BaseModel.open(Storage.LOCAL, folder.toString(), NAME).readsImages()).isFalse();

    Map<String, String> offline = Map.of("HF_HUB_CACHE", cache.toString(), "HF_HUB_OFFLINE", "1");
    assertThat(Child.run(offline, python, "-c", READ, NAME).success().lines().map(Path::of))
        .containsExactly(
            folder.resolve("model.safetensors"), folder.resolve("1_Pooling/config.json"));
    assertThat(Hub.of(offline).resolve(NAME).folder()).isEqualTo(folder);
  }
}
