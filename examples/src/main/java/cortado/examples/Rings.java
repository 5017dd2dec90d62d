package cortado.examples;

import cortado.ml.NeuralNetClassifier;
import java.io.IOException;
import org.apache.spark.SparkConf;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Tells three concentric rings apart, which no linear model can. */
public final class Rings {
  private static final String NET =
      """
      input: "point"
      input_shape { dim: 1 dim: 2 }
      layer {
        name: "hidden" type: "InnerProduct" bottom: "point" top: "hidden"
        inner_product_param { num_output: 64 weight_filler { type: "msra" } }
      }
      layer { name: "relu" type: "ReLU" bottom: "hidden" top: "hidden" }
      layer {
        name: "scores" type: "InnerProduct" bottom: "hidden" top: "scores"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } }
      }
      """;

  private Rings() {}

  public static void main(String[] args) throws IOException {
    SparkConf conf = new SparkConf().setAppName("Rings").setIfMissing("spark.master", "local[*]");
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      Dataset<Row> points =
          spark
              .range(3000)
              .selectExpr(
                  "id % 3 as label", "(1 + id % 3) * cos(id) as x", "(1 + id % 3) * sin(id) as y");
      Dataset<Row>[] parts = points.randomSplit(new double[] {0.8, 0.2}, 1);

      var assembler =
          new VectorAssembler().setInputCols(new String[] {"x", "y"}).setOutputCol("features");
      var classifier = new NeuralNetClassifier().setNet(NET).setLearningRate(0.01).setEpochs(10);
      PipelineModel model =
          new Pipeline().setStages(new PipelineStage[] {assembler, classifier}).fit(parts[0]);

      var evaluator = new MulticlassClassificationEvaluator().setMetricName("accuracy");
      System.out.println("test accuracy " + evaluator.evaluate(model.transform(parts[1])));
    }
  }
}
