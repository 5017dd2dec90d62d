package cortado.ml.cli;

import cortado.ml.cli.data.UserPaths;
import java.io.IOException;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "predict", description = "Write the rows with their predictions.")
final class PredictCommand extends SparkCommand {
  @Mixin ModelOption model = new ModelOption();

  @Option(
      names = "--out",
      required = true,
      paramLabel = "P",
      description = ScoredOutput.DESCRIPTION)
  String out = "";

  @Option(
      names = "--overwrite",
      description = "Replace earlier predictions, once the new ones are whole.")
  boolean overwrite;

  @Mixin PrecisionOption precision = new PrecisionOption();

  @Override
  void run(SparkSession session) throws IOException {
    var output = new ScoredOutput(out, data);
    Path source = UserPaths.parse("--model", model.folder);
    try (var destination = destination(session, out, overwrite, Stream.of(source))) {
      SavedPipeline pipeline = model.load(session);
      precision.applyTo(pipeline.model());
      Dataset<Row> rows = pipeline.read(session, data, device.name(), err()::println);
      output.write(pipeline, rows, destination);
      output.noteRows(pipeline.model(), "prediction", out()::println);
      pipeline.noteUnseenCategories(out()::println);
      printf("Wrote %s%n", out);
    }
  }
}
