package cortado.runtime.cli;

import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.NetFiles;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.Storage;
import cortado.runtime.spec.TrainedNet;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The flags that name a net and supply what its databases would have. */
final class NetOptions {
  @Option(
      names = "--net",
      required = true,
      paramLabel = "F",
      description = "The net's prototxt, or a saved model's folder.")
  Path net = Path.of("");

  @Option(
      names = "--input-shape",
      paramLabel = "BLOB=C,H,W",
      description = "The shape of one row of an input. Data layers need it.")
  List<String> rowShapes = new ArrayList<>();

  @Option(
      names = "--mean-file",
      paramLabel = "F",
      description = "A mean image (binaryproto), in place of the one that the net names.")
  String meanFile = "";

  TrainedNet read() {
    TrainedNet found;
    if (Files.isDirectory(net)) {
      found = TrainedNet.load(Storage.LOCAL, stageFolder().toString());
    } else {
      NetSpec spec = NetSpec.read(net);
      found = new TrainedNet(spec, spec.weights());
    }
    return new TrainedNet(
        NetFiles.complete(found.spec(), Storage.LOCAL, rowShapes, meanFile), found.weights());
  }

  /** A pipeline keeps each stage in a folder of its own. */
  private Path stageFolder() {
    try (Stream<Path> folders = Files.walk(net, 2)) {
      List<Path> stages =
          folders
              .filter(folder -> Files.exists(folder.resolve(TrainedNet.FORMAT)))
              .sorted()
              .toList();
      if (stages.size() != 1) {
        throw new BadInputException(
            "%s holds %d of Cortado's models %s; expected a prototxt, or a folder with one saved model"
                .formatted(net, stages.size(), stages));
      }
      return stages.get(0);
    } catch (IOException | UncheckedIOException e) {
      throw new BadInputException(net + ": cannot be read: " + e, e);
    }
  }
}
