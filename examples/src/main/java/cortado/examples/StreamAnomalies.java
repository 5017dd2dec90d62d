package cortado.examples;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;

import cortado.ml.NetBuilder;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.StreamingQueryException;
import org.apache.spark.sql.streaming.Trigger;

/**
 * Finds the odd readings in a stream: those that an autoencoder of normal ones reconstructs badly.
 */
public final class StreamAnomalies {
  private static final int SENSORS = 8;

  private StreamAnomalies() {}

  public static void main(String[] args)
      throws IOException, StreamingQueryException, TimeoutException {
    SparkConf conf = new SparkConf().setIfMissing("spark.master", "local[*]");
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      System.out.println("odd readings " + run(spark, Files.createTempDirectory("readings-")));
    }
  }

  static List<Long> run(SparkSession spark, Path folder)
      throws StreamingQueryException, TimeoutException {
    var net = new NetBuilder();
    NetBuilder.Blob reading = net.input("reading", SENSORS);
    reading
        .dense(16)
        .tanh()
        .dense(2)
        .dense(16)
        .tanh()
        .dense(SENSORS)
        .named("rebuilt")
        .euclideanLoss(reading);
    NeuralNetModel model =
        new NeuralNet()
            .setNet(net)
            .setLearningRate(0.01)
            .setLrPolicy("cosine")
            .fit(readings(spark, 0, 2000, "false"));

    // A sensor jumps in every hundredth of the readings that arrive.
    Dataset<Row> arriving = readings(spark, 2000, 2300, "id % 100 = 42");
    arriving.write().parquet(folder + "/incoming");
    Dataset<Row> stream =
        spark.readStream().schema(arriving.schema()).parquet(folder + "/incoming");

    Column gaps =
        functions.zip_with(
            col("reading"),
            org.apache.spark.ml.functions.vector_to_array(col("rebuilt"), "float64"),
            (a, b) -> a.minus(b));
    model
        .transform(stream)
        .withColumn(
            "error", functions.aggregate(gaps, lit(0.0), (sum, gap) -> sum.plus(gap.multiply(gap))))
        .filter("error > 1")
        .writeStream()
        .option("checkpointLocation", folder + "/checkpoint")
        .trigger(Trigger.AvailableNow()) // Without this, it would go on as more files arrive.
        .start(folder + "/alerts")
        .awaitTermination();
    return spark.read().parquet(folder + "/alerts").orderBy("id").collectAsList().stream()
        .map(row -> row.<Long>getAs("id"))
        .toList();
  }

  /** The sensors normally follow one wave. */
  private static Dataset<Row> readings(SparkSession spark, long from, long to, String faulty) {
    return spark
        .range(from, to, 1, 2)
        .selectExpr(
            "id",
            "transform(sequence(1, %d), s -> sin(id + s) + if(s = 3 and %s, 3, 0)) as reading"
                .formatted(SENSORS, faulty));
  }
}
