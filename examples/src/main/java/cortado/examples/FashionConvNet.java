package cortado.examples;

import cortado.ml.NetBuilder;
import cortado.ml.NetBuilder.Kernel;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/**
 * A small convolutional net with BatchNorm on Fashion-MNIST.
 *
 * <p>Arguments: the folder of its four gzipped IDX files, where {@code cortado demo} leaves them,
 * and optionally a folder for checkpoints, from which an interrupted run goes on.
 */
public final class FashionConvNet {
  private static final int SIDE = 28;
  private static final int EPOCHS = 10;

  private FashionConvNet() {}

  public static void main(String[] args) throws IOException {
    if (args.length == 0) {
      System.err.println("usage: FashionConvNet ~/.cache/cortado/fashion-mnist [CHECKPOINTS]");
      System.exit(2);
    }
    SparkConf conf = new SparkConf().setIfMissing("spark.master", "local[*]");
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      System.out.println(
          "test accuracy " + run(spark, Path.of(args[0]), EPOCHS, args.length > 1 ? args[1] : ""));
    }
  }

  static double run(SparkSession spark, Path folder, int epochs, String checkpoints)
      throws IOException {
    var net = new NetBuilder();
    NetBuilder.Blob x =
        block(net.input("image", 1, SIDE, SIDE), 32).maxPool(Kernel.of(2).stride(2));
    x = block(block(x, 48), 48).maxPool(Kernel.of(2).stride(2));
    x = block(block(x, 80), 80);
    x.dropout(0.3).dense(10);

    NeuralNetClassificationModel model =
        new NeuralNetClassifier()
            .setNet(net)
            .setRandomCrop(1)
            .setSolver("nesterov")
            .setLearningRate(0.05)
            .setWarmupSteps(300)
            .setLrPolicy("cosine")
            .setWeightDecay(5e-4)
            .setEpochs(epochs)
            .setCheckpointDir(checkpoints)
            .setProgressListener(
                progress -> {
                  if (progress.step() % 500 == 0) {
                    System.out.printf(
                        "step %d of %d, loss %.3f%n",
                        progress.step(), progress.totalSteps(), progress.loss());
                  }
                })
            .fit(read(spark, folder, "train"));
    return model.evaluate(read(spark, folder, "t10k")).metric("accuracy");
  }

  private static NetBuilder.Blob block(NetBuilder.Blob x, int channels) {
    return x.convolution(Kernel.of(3).pad(1), channels).batchNorm().relu();
  }

  /** Returns the part {@code train} or {@code t10k}, with pixels from 0 to 1 as the features. */
  public static Dataset<Row> read(SparkSession spark, Path folder, String part) throws IOException {
    byte[] images = unzipped(folder.resolve(part + "-images-idx3-ubyte.gz"), 16);
    byte[] labels = unzipped(folder.resolve(part + "-labels-idx1-ubyte.gz"), 8);
    var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    var shared = context.broadcast(images);
    JavaRDD<Row> rows =
        spark
            .range(labels.length)
            .javaRDD()
            .map(
                id -> {
                  int i = id.intValue();
                  byte[] all = shared.value();
                  double[] pixels = new double[SIDE * SIDE];
                  Arrays.setAll(
                      pixels, p -> Byte.toUnsignedInt(all[i * pixels.length + p]) / 255.0);
                  return RowFactory.create(Vectors.dense(pixels), (double) labels[i]);
                });
    return spark.createDataFrame(
        rows, new StructType().add("features", SQLDataTypes.VectorType()).add("label", "double"));
  }

  private static byte[] unzipped(Path file, int header) throws IOException {
    try (InputStream in = new GZIPInputStream(Files.newInputStream(file))) {
      in.skipNBytes(header);
      return in.readAllBytes();
    }
  }
}
