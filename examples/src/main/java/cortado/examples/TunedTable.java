package cortado.examples;

import cortado.ml.AccuracyEvaluator;
import cortado.ml.NeuralNetClassifier;
import java.io.IOException;
import java.util.Arrays;
import org.apache.spark.SparkConf;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.feature.StringIndexer;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.CrossValidatorModel;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Tunes a classifier on a table of unscaled numbers and a category, with {@code CrossValidator}.
 */
public final class TunedTable {
  private TunedTable() {}

  public static void main(String[] args) throws IOException {
    SparkConf conf = new SparkConf().setIfMissing("spark.master", "local[*]");
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      System.out.println("test accuracy " + run(spark));
    }
  }

  static double run(SparkSession spark) {
    // A loan goes wrong if the debt's share of the income is above its region's limit.
    Dataset<Row> loans =
        spark
            .range(0, 1200, 1, 2)
            .selectExpr(
                "20000 + 80000 * rand(1) as income",
                "50000 * rand(2) as debt",
                "elt(int(1 + id % 3), 'north', 'south', 'coast') as region")
            .selectExpr(
                "*",
                "if(debt / income > if(region = 'coast', 0.2, 0.6), 'default', 'repaid') as"
                    + " outcome");
    Dataset<Row>[] parts = loans.randomSplit(new double[] {0.8, 0.2}, 1);

    var classifier = new NeuralNetClassifier().setCategoricalCols("region").setEpochs(30);
    Pipeline pipeline =
        new Pipeline()
            .setStages(
                new PipelineStage[] {
                  new StringIndexer().setInputCol("outcome").setOutputCol("label"),
                  new VectorAssembler()
                      .setInputCols(new String[] {"income", "debt"})
                      .setOutputCol("features"),
                  classifier
                });
    ParamMap[] grid =
        new ParamGridBuilder()
            .addGrid(classifier.learningRate(), new double[] {1e-5, 3e-3})
            .build();
    var evaluator = new AccuracyEvaluator();
    CrossValidatorModel tuned =
        new CrossValidator()
            .setEstimator(pipeline)
            .setEstimatorParamMaps(grid)
            .setEvaluator(evaluator)
            .setNumFolds(2)
            .setParallelism(2)
            .setSeed(1)
            .fit(parts[0]);

    System.out.println("accuracy of each learning rate " + Arrays.toString(tuned.avgMetrics()));
    return evaluator.evaluate(tuned.transform(parts[1]));
  }
}
