package cortado.ml.cli;

import java.io.IOException;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Option;

/** The {@code --model} flag. */
final class ModelOption {
  @Option(
      names = "--model",
      required = true,
      paramLabel = "DIR",
      description = "A saved model or pipeline.")
  String folder = "";

  SavedPipeline load(SparkSession session) throws IOException {
    return SavedPipeline.load(session, "--model", folder);
  }
}
