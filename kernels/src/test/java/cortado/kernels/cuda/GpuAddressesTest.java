package cortado.kernels.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** On the stand-in, the GPU with the index i has the UUID GPU-ai..., and its instances b and c. */
@Timeout(120)
class GpuAddressesTest {
  private static final String REST = "112233-4455-6677-8899-aabbccddeeff";
  private static final String MASK = "CUDA_VISIBLE_DEVICES";

  @TempDir Path folder;

  @BeforeAll
  static void requireTheStandIn() {
    StandIn.require();
  }

  @Test
  void anAddressNamesTheSameGpuThoughCudaPutsTheFastestFirst() throws Exception {
    assertThat(find("slow,fast", Map.of(), "0", "1", "GPU-a0" + REST, "GPU-A1", "2", "GPU-a", "x"))
        .contains(
            found("0", "GPU-a0", 1),
            found("1", "GPU-a1", 0),
            found("GPU-a0" + REST, "GPU-a0", 1),
            found("GPU-A1", "GPU-a1", 0),
            "2 failed: the assigned GPU 2 is not visible to CUDA",
            "GPU-a failed: the assigned GPU GPU-a could be several devices",
            "x failed: the GPU address is \"x\"; expected an index or a UUID");
  }

  @Test
  void anIndexCountsTheGpusThatTheMaskHides() throws Exception {
    assertThat(find("fast,fast,fast", Map.of(MASK, "2,1"), "1", "2", "0"))
        .contains(
            found("1", "GPU-a1", 1),
            found("2", "GPU-a2", 0),
            "0 failed: the assigned GPU 0 is not visible to CUDA: it sees [2: GPU-a2%s, 1: GPU-a1%s], and %s is \"2,1\""
                .formatted(REST, REST, MASK));
  }

  @Test
  void aProcessGetsTheMigInstanceThatItAsksForFirst() throws Exception {
    String path = "MIG-GPU-a1" + REST + "/2/0";
    assertThat(find("fast,mig", Map.of(), "MIG-c1" + REST, path, "1", "MIG-b1" + REST))
        .contains(
            found("MIG-c1" + REST, "MIG-c1", 0),
            found(path, "MIG-c1", 0),
            found("1", "MIG-c1", 0),
            "the assigned GPU MIG-b1" + REST + " is not visible to CUDA");
  }

  @Test
  void aMigInstanceThatTheMaskHidesStaysHidden() throws Exception {
    assertThat(find("mig", Map.of(MASK, "MIG-b0" + REST), "MIG-c0" + REST, "MIG-b0" + REST))
        .contains(
            "the assigned GPU MIG-c0" + REST + " is not visible to CUDA",
            found("MIG-b0" + REST, "MIG-b0", 0));
  }

  @Test
  void withoutNvmlAnIndexCountsAlongThePciBus() throws Exception {
    assertThat(find("slow,fast", Map.of("STAND_IN_NO_NVML", "1"), "0", "1"))
        .contains(found("0", "GPU-a0", 1), found("1", "GPU-a1", 0));
  }

  @Test
  void withoutNvmlOnlyAUuidIsSafeUnderAMask() throws Exception {
    assertThat(find("fast,fast", Map.of("STAND_IN_NO_NVML", "1", MASK, "1"), "0", "GPU-a1" + REST))
        .contains(
            "0 failed: the assigned GPU 0 cannot be told from the others",
            found("GPU-a1" + REST, "GPU-a1", 0));
  }

  private String find(String gpus, Map<String, String> more, String... addresses) throws Exception {
    Map<String, String> environment = new HashMap<>(more);
    environment.put("STAND_IN_GPUS", gpus);
    return CudaScenario.run(
        folder,
        environment,
        Stream.concat(Stream.of("find"), Stream.of(addresses)).toArray(String[]::new));
  }

  private static String found(String address, String uuid, int ordinal) {
    return "%s is host stand-in %s (GPU %d,".formatted(address, uuid, ordinal);
  }
}
