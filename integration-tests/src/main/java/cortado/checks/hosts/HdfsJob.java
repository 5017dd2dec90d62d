package cortado.checks.hosts;

import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Fine-tunes a base model, with all that it reads and writes on Hadoop's default file system.
 *
 * <p>Arguments: a CSV file of {@code text} and {@code intent}, the base model, a new folder, and a
 * local file for the {@link Outcome}.
 */
public final class HdfsJob {
  /**
   * What the job has seen.
   *
   * @param resumed the same fit once more, which finds the first one's checkpoint
   * @param loaded the digest of the saved model's weights
   * @param right the rows that the saved model gets right
   * @param files the URIs of all in the new folder
   */
  public record Outcome(
      String deployMode,
      FitOutcome fit,
      FitOutcome resumed,
      String loaded,
      long right,
      List<String> files) {}

  private HdfsJob() {}

  public static void main(String[] arguments) throws IOException {
    String out = arguments[2];
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      Dataset<Row> rows = spark.read().option("header", true).csv(arguments[0]);
      NeuralNetClassifier classifier =
          new NeuralNetClassifier()
              .setBaseModel(arguments[1])
              .setFeaturesCol("text")
              .setLabelCol("intent")
              .setNumWorkers(2)
              .setBatchSize(8)
              .setEpochs(8)
              .setLearningRate(0.01)
              .setCheckpointDir(out + "/checkpoints")
              .setTensorBoardDir(out + "/tensorboard");
      NeuralNetClassificationModel model = classifier.fit(rows);
      model.save(out + "/model");
      model.saveHuggingFace(out + "/tuned");
      model.saveOnnx(out + "/model.onnx");
      NeuralNetClassificationModel loaded = NeuralNetClassificationModel.load(out + "/model");

      var outcome =
          new Outcome(
              spark.sparkContext().deployMode(),
              FitOutcome.of(model, spark),
              FitOutcome.of(classifier.fit(rows), spark),
              FitOutcome.digest(loaded),
              loaded.transform(rows).where("predictedLabel = intent").count(),
              files(spark, out));
      new ObjectMapper().writeValue(new File(arguments[3]), outcome);
    }
  }

  private static List<String> files(SparkSession spark, String folder) throws IOException {
    List<String> names = new ArrayList<>();
    var found =
        FileSystem.get(spark.sparkContext().hadoopConfiguration())
            .listFiles(new Path(folder), true);
    while (found.hasNext()) {
      names.add(found.next().getPath().toString());
    }
    return names;
  }
}
