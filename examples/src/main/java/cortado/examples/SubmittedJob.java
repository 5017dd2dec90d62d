package cortado.examples;

import cortado.ml.NeuralNetRegressionModel;
import cortado.ml.NeuralNetRegressor;
import java.io.IOException;
import org.apache.spark.sql.SparkSession;

/**
 * A job for {@code spark-submit}, which supplies the master: it fits a regressor with early
 * stopping to Parquet rows of {@code features} and {@code label}, and saves the model and its
 * report.
 *
 * <p>Arguments: the rows, and a new folder.
 */
public final class SubmittedJob {
  private SubmittedJob() {}

  public static void main(String[] args) throws IOException {
    if (args.length != 2) {
      System.err.println("usage: SubmittedJob PARQUET OUT");
      System.exit(2);
    }
    try (SparkSession spark = SparkSession.builder().appName("SubmittedJob").getOrCreate()) {
      NeuralNetRegressionModel model =
          new NeuralNetRegressor()
              .setValidationFraction(0.1)
              .setPatience(10)
              .setTensorBoardDir(args[1] + "/tensorboard")
              .fit(spark.read().parquet(args[0]));
      model.save(args[1] + "/model");
      model.summary().saveReport(args[1] + "/report.html");
      System.out.println("validation r2 " + model.summary().validationMetrics().get("r2"));
    }
  }
}
