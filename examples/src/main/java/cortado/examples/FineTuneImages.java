package cortado.examples;

import cortado.ml.NeuralNetClassifier;
import cortado.ml.TrainingSummary;
import java.io.IOException;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Fine-tunes a Caffe model on a folder of images that has a subfolder for each class.
 *
 * <p>Arguments: the folder, the deploy prototxt, the caffemodel, and the last layer to freeze.
 */
public final class FineTuneImages {
  private FineTuneImages() {}

  public static void main(String[] args) throws IOException {
    if (args.length != 4) {
      System.err.println("usage: FineTuneImages FOLDER PROTOTXT CAFFEMODEL LAST_FROZEN_LAYER");
      System.exit(2);
    }
    SparkConf conf = new SparkConf().setIfMissing("spark.master", "local[*]");
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      System.out.println(
          "validation " + run(spark, args[0], args[1], args[2], args[3]).validationMetrics());
    }
  }

  static TrainingSummary run(
      SparkSession spark, String folder, String net, String weights, String lastFrozen) {
    Dataset<Row> images =
        spark
            .read()
            .format("binaryFile")
            .option("recursiveFileLookup", true)
            .load(folder)
            .selectExpr("content", "element_at(split(path, '/'), -2) as label");

    return new NeuralNetClassifier()
        .setNetFile(net)
        .setWeightsFile(weights)
        .setNewHead(true)
        .setFreezeUpTo(lastFrozen)
        .setFeaturesCol("content")
        // What most Caffe models were trained on: BGR from 0 to 255, less ImageNet's mean.
        .setChannelOrder("bgr")
        .setImageScale(1)
        .setImageMean(104, 117, 123)
        .setRandomCrop(2)
        .setRandomMirror(true)
        .setHandleInvalid("skip") // Stray files that are not images.
        .setValidationFraction(0.2)
        .setPatience(10)
        .setBatchSize(16)
        .setEpochs(50)
        .fit(images)
        .summary();
  }
}
