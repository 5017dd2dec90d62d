package cortado.examples;

import cortado.ml.NetBuilder;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetModel;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Learns a vector for each product from what is bought together, and finds a product's neighbours.
 */
public final class Embeddings {
  private static final int PRODUCTS = 60;

  private Embeddings() {}

  public static void main(String[] args) throws IOException {
    SparkConf conf = new SparkConf().setIfMissing("spark.master", "local[*]");
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      System.out.println("nearest to product 23: " + run(spark, 23));
    }
  }

  static List<Long> run(SparkSession spark, long product) {
    // Each ten products are an aisle, and a basket stays in one.
    Dataset<Row> pairs =
        spark
            .range(0, 6000, 1, 2)
            .selectExpr("id % " + PRODUCTS + " as product")
            .selectExpr("product", "product - product % 10 + floor(10 * rand(1)) as companion");

    var net = new NetBuilder();
    net.input("product")
        .embed(PRODUCTS, 8)
        .named("embedding")
        .dense(PRODUCTS)
        .softmaxLoss(net.input("companion"));
    NeuralNetModel model =
        new NeuralNet()
            .setNet(net)
            .setLearningRate(0.01)
            .setEpochs(5)
            .setOutput("embedding", "vector")
            .fit(pairs);

    List<Row> products = model.transform(spark.range(PRODUCTS).toDF("product")).collectAsList();
    Vector wanted = products.get((int) product).getAs("vector");
    return products.stream()
        .sorted(
            Comparator.comparingDouble(row -> Vectors.sqdist(wanted, row.<Vector>getAs("vector"))))
        .skip(1)
        .limit(5)
        .map(row -> row.<Long>getAs("product"))
        .toList();
  }
}
