package cortado.ml.cli.demo;

import cortado.ml.NeuralNetClassifier;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.commons.io.IOUtils;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.feature.ElementwiseProduct;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** The pipeline that the demo and the GPU check train on {@link FashionMnist}. */
public final class DemoPipeline {
  public static final int EPOCHS = 3;

  private DemoPipeline() {}

  /** Returns the first stage, which makes {@code features} from 0 to 1 of {@code pixels}. */
  public static ElementwiseProduct scaler() {
    double[] toUnit = new double[FashionMnist.Images.PIXELS];
    Arrays.fill(toUnit, 1 / 255.0);
    return new ElementwiseProduct()
        .setScalingVec(Vectors.dense(toUnit))
        .setInputCol("pixels")
        .setOutputCol("features");
  }

  /** Returns the second stage, LeNet. */
  public static NeuralNetClassifier classifier() {
    try {
      return new NeuralNetClassifier()
          .setNet(
              IOUtils.resourceToString(
                  "cortado/ml/cli/lenet.prototxt",
                  StandardCharsets.UTF_8,
                  DemoPipeline.class.getClassLoader()))
          .setEpochs(EPOCHS)
          .setLearningRate(2e-3)
          .setLrPolicy("cosine");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static Pipeline around(NeuralNetClassifier classifier) {
    return new Pipeline().setStages(new PipelineStage[] {scaler(), classifier});
  }

  public static double accuracy(PipelineModel model, Dataset<Row> images) {
    return new MulticlassClassificationEvaluator()
        .setMetricName("accuracy")
        .evaluate(model.transform(images));
  }
}
