package cortado.runtime.cli;

import cortado.kernels.Device;
import cortado.runtime.ExecutorRuntime;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.Safetensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "trace",
    description =
        "Run conformance cases, and write each one's outputs and gradients to"
            + " DIR/<case>.safetensors.")
final class TraceCommand extends Subcommand {
  @Option(
      names = "--out-dir",
      required = true,
      paramLabel = "DIR",
      description = "Where the results go.")
  Path outDir = Path.of("");

  @Parameters(
      arity = "1..*",
      paramLabel = "CASE",
      description = "Folders with case.json, net.prototxt and inputs.safetensors.")
  List<Path> cases = List.of();

  @Mixin DeviceOption device = new DeviceOption();

  @Override
  public Integer call() {
    int status = 0;
    try (Device opened = device.open()) {
      for (Path folder : cases) {
        Path result =
            outDir.resolve(folder.toAbsolutePath().normalize().getFileName() + ".safetensors");
        try {
          byte[] bytes = Safetensors.encode(Trace.of(folder, opened));
          Files.createDirectories(outDir);
          Files.write(result, bytes);
        } catch (IOException e) {
          throw new BadInputException("cannot write " + result + ": " + e, e);
        } catch (RuntimeException e) {
          boolean expected = ExecutorRuntime.isForUsers(e);
          err().println("cortado: " + folder + ": " + e.getMessage());
          if (!expected) {
            e.printStackTrace(err());
          }
          status = Math.max(status, expected ? Cli.USER_ERROR : 1);
        }
      }
    }
    return status;
  }
}
