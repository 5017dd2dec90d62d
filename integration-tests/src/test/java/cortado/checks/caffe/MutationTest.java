package cortado.checks.caffe;

import static org.assertj.core.api.Assertions.catchThrowable;

import cortado.checks.support.Fixtures;
import cortado.runtime.BadInputException;
import cortado.runtime.MappedFile;
import cortado.runtime.Storage;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.caffe.Caffemodel;
import cortado.runtime.format.caffe.NetFiles;
import cortado.runtime.format.caffe.SolverFile;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Damages the conformance cases' files at random. A reader may accept the result, or refuse it by
 * name.
 */
class MutationTest {

  private static final Pattern TOKEN = Pattern.compile("\"[^\"]*\"|[\\w.+-]+|\\S");
  private static final List<String> NUMBERS =
      List.of(
          "0",
          "1",
          "-1",
          "2",
          "3",
          "7",
          "-5",
          "1e30",
          "nan",
          "65536",
          "2147483647",
          "4294967295",
          "99999999999");

  @ParameterizedTest
  @MethodSource("cortado.checks.support.Fixtures#cases")
  @Timeout(60)
  void onlyNamedErrorsComeOut(Path folder, @TempDir Path scratch) throws IOException {
    var random = new SplittableRandom(folder.getFileName().toString().hashCode());
    String net = Files.readString(folder.resolve("net.prototxt"));
    for (int round = 0; round < Fixtures.MUTATIONS; round++) {
      String text = mutate(net, random);
      refusedByName(
          text,
          () -> {
            CaffeNet spec =
                NetFiles.complete(CaffeNet.parse("the-file", text), Storage.LOCAL, List.of(), "");
            Graph graph = spec.graph(Phase.TRAIN);
            new Blueprint(
                graph,
                new Goal(
                    graph.outputs(),
                    List.of(),
                    true,
                    Goal.Gradients.PARAMETERS_AND_INPUTS,
                    List.of()));
          });
      byte[] inputs = mutate(Files.readAllBytes(folder.resolve("inputs.safetensors")), random);
      refusedByName("safetensors", () -> Safetensors.read(MappedFile.of("the-file", inputs)));
      if (Files.exists(folder.resolve("weights.caffemodel"))) {
        byte[] weights = mutate(Files.readAllBytes(folder.resolve("weights.caffemodel")), random);
        refusedByName("caffemodel", () -> Caffemodel.read(MappedFile.of("the-file", weights)));
      }
      if (Files.exists(folder.resolve("solver.prototxt"))) {
        Path solver =
            Files.writeString(
                scratch.resolve("the-file"),
                mutate(Files.readString(folder.resolve("solver.prototxt")), random));
        refusedByName(
            Files.readString(solver),
            () -> new SolverFile(Storage.LOCAL, solver.toString()).settings().checked().rate(3));
      }
    }
  }

  private static void refusedByName(String input, Runnable read) {
    Throwable thrown = catchThrowable(read::run);
    if (thrown != null
        && !(thrown instanceof BadInputException && thrown.getMessage().contains("the-file"))) {
      throw new AssertionError(thrown + " from\n" + input, thrown);
    }
  }

  /** Mostly changes numbers, which gets past the parser and into the layers. */
  private static String mutate(String text, SplittableRandom random) {
    List<String> tokens =
        new ArrayList<>(
            TOKEN
                .matcher(text.replaceAll("(?m)(^| )#.*", ""))
                .results()
                .map(match -> match.group())
                .toList());
    List<Integer> numbers =
        IntStream.range(0, tokens.size())
            .filter(i -> tokens.get(i).matches("-?[\\d.]+"))
            .boxed()
            .toList();
    for (int change = random.nextInt(2); change < 2; change++) {
      int at = random.nextInt(tokens.size());
      switch (numbers.isEmpty() ? random.nextInt(2) : random.nextInt(6)) {
        case 0 -> tokens.set(at, "");
        case 1 -> tokens.set(at, tokens.get(random.nextInt(tokens.size())));
        default ->
            tokens.set(
                numbers.get(random.nextInt(numbers.size())),
                NUMBERS.get(random.nextInt(NUMBERS.size())));
      }
    }
    return String.join(" ", tokens);
  }

  private static byte[] mutate(byte[] bytes, SplittableRandom random) {
    byte[] changed =
        Arrays.copyOf(
            bytes, random.nextInt(4) == 0 ? 1 + random.nextInt(bytes.length) : bytes.length);
    for (int change = random.nextInt(3); change < 3; change++) {
      changed[
              random.nextInt(
                  Math.min(changed.length, random.nextBoolean() ? 150 : Integer.MAX_VALUE))] =
          (byte) random.nextInt(256);
    }
    return changed;
  }
}
