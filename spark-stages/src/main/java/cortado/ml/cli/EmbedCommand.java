package cortado.ml.cli;

import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetEmbeddingModel;
import cortado.ml.cli.data.UserPaths;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "embed", description = "Write the rows with an embedding of each text or image.")
final class EmbedCommand extends SparkCommand {
  @Option(
      names = "--base-model",
      required = true,
      paramLabel = "M",
      description = "A Hugging Face model: a folder, or a hub name with an optional @revision.")
  String baseModel = "";

  @Option(
      names = "--column",
      paramLabel = "C",
      description = "The column to embed; by default the images, or the column named text.")
  String column = "";

  @Option(
      names = "--max-tokens",
      paramLabel = "N",
      description = "Where to truncate a text; by default at the model's own limit.")
  @Nullable Integer maxTokens;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "P",
      description = ScoredOutput.DESCRIPTION)
  String out = "";

  @Option(
      names = "--overwrite",
      description = "Replace earlier embeddings, once the new ones are whole.")
  boolean overwrite;

  @Mixin PrecisionOption precision = new PrecisionOption();

  @Override
  void run(SparkSession session) throws IOException {
    var output = new ScoredOutput(out, data);
    Path source = UserPaths.parse("--base-model", baseModel);
    try (var destination = destination(session, out, overwrite, Stream.of(source))) {
      Dataset<Row> rows = data.read(session, 0, err()::println);
      String input =
          column.isEmpty()
              ? BaseModelInputs.usual(List.of(rows.schema().fields()), "--column")
              : data.column(rows, "--column", column).name();
      NeuralNetEmbeddingModel model =
          new NeuralNetEmbedder()
              .setBaseModel(baseModel)
              .setInputCol(input)
              .setOutputCol(SavedPipeline.free("embedding", rows))
              .setMaxTokens(maxTokens == null ? 0 : positive("--max-tokens", maxTokens))
              .setDevice(device.name())
              .setHandleInvalid(data.handleInvalid())
              .pretrained();
      precision.applyTo(model);
      output.write(new SavedPipeline(List.of(model), model), rows, destination);
      output.noteRows(model, "embedding", out()::println);
      printf(
          "Wrote %s, with %d values in column \"%s\"%n",
          out, model.embeddingSize(), model.getOutputCol());
    }
  }
}
