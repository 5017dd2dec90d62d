package example;

import cortado.ml.AccuracyEvaluator;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import java.io.IOException;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Trains, saves, loads and scores a pipeline, and prints what it ran on.
 *
 * <p>Arguments: a new folder, and optionally somebody else's pipeline to score the same rows with.
 */
public final class Job {
  private Job() {}

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("Job").getOrCreate()) {
      Dataset<Row> rows =
          spark
              .range(0, 600, 1, 2)
              .selectExpr("id", "sin(id) as x", "sin(id * id) as y")
              .selectExpr("*", "if(x * y > 0, 1, 0) as label");
      PipelineStage[] stages = {
        new VectorAssembler().setInputCols(new String[] {"x", "y"}).setOutputCol("features"),
        new NeuralNetClassifier().setHiddenLayers(32).setLearningRate(0.03).setEpochs(20)
      };
      PipelineModel fitted = new Pipeline().setStages(stages).fit(rows);
      fitted.save(args[0] + "/model");
      Dataset<Row> scored = PipelineModel.load(args[0] + "/model").transform(rows);
      System.out.println("accuracy: " + new AccuracyEvaluator().evaluate(scored));

      var net = (NeuralNetClassificationModel) fitted.stages()[1];
      System.out.println("workers: " + net.summary().workers());
      System.out.println("spark: " + spark.version());
      System.out.println("java: " + Runtime.version().feature());
      System.out.println("protobuf on the driver: " + protobuf());
      var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
      System.out.println(
          "protobuf in a task: " + context.parallelize(List.of(0), 1).map(i -> protobuf()).first());

      if (args.length > 1) {
        scored.write().parquet(args[0] + "/scores");
        PipelineModel.load(args[1]).transform(rows).write().parquet(args[0] + "/other-scores");
      }
    }
  }

  private static String protobuf() {
    return String.valueOf(Job.class.getResource("/com/google/protobuf/Message.class"));
  }
}
