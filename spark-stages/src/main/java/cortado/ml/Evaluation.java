package cortado.ml;

import cortado.ml.internal.metrics.ClassMeasure;
import cortado.ml.internal.metrics.Measure;
import cortado.ml.internal.metrics.Measurement;
import cortado.runtime.BadInputException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * How well a classifier or a regressor does on some rows. Every figure counts rows by their
 * weights.
 */
public final class Evaluation implements Serializable {
  private static final long serialVersionUID = 1;

  private final Measure measure;
  private final double[] sums;
  private final Measurement measured;

  Evaluation(Measurement measured) {
    measure = measured.measure();
    sums = measured.sums();
    this.measured = measured;
  }

  /** Returns the number of rows that were measured. Invalid and ignored ones are not. */
  public long rows() {
    return (long) sums[Measure.ROWS];
  }

  /**
   * Returns the metrics under MLlib's names. For classes they are {@code accuracy}, {@code
   * balancedAccuracy}, {@code f1} (weighted by each class's rows) and {@code logLoss}, and for two
   * classes also {@code areaUnderROC} and {@code areaUnderPR}. For several labels they are {@code
   * subsetAccuracy}, {@code microF1Measure}, {@code hammingLoss} and {@code logLoss}. For a
   * regression they are {@code rmse}, {@code mse}, {@code mae} and {@code r2}.
   */
  public Map<String, Double> metrics() {
    return measure.metrics(sums);
  }

  /** Returns one of {@link #metrics}. */
  public double metric(String name) {
    Double value = metrics().get(name);
    if (value == null) {
      throw new BadInputException(
          "this model has no metric \"" + name + "\"; expected one of " + metrics().keySet());
    }
    return value;
  }

  /** Returns each class's name, or else its number. It is empty unless each row has one class. */
  public List<String> labels() {
    return measured.classNames();
  }

  /** Returns the share of rows whose class is among the k highest scores. A tie is a miss. */
  public double topKAccuracy(int k) {
    if (k < 0) {
      throw new BadInputException("k is " + k + "; expected no negative number");
    }
    return classes().topKAccuracy(sums, k);
  }

  /** Returns {@link #topKAccuracy} for each k from 1 to the number of classes. */
  public double[] topKAccuracies() {
    return classes().topKAccuracies(sums);
  }

  /** Returns the rows of each class. */
  public double[] rowsByLabel() {
    return classes().totals(sums);
  }

  /** Returns the share of each class's predictions that are right; NaN if it has none. */
  public double[] precisionByLabel() {
    return classes().precisions(sums);
  }

  /**
   * Returns each class's recall: the share of its rows that are predicted right; NaN without any.
   */
  public double[] accuracyByLabel() {
    return classes().recalls(sums);
  }

  /** Returns the rows of each actual class by predicted class. Beyond 256 classes it is empty. */
  public double[][] confusionMatrix() {
    return classes().confusion(sums);
  }

  @Override
  public String toString() {
    return metrics() + " on " + rows() + " rows";
  }

  Measurement measured() {
    return measured;
  }

  private ClassMeasure classes() {
    if (measure instanceof ClassMeasure classes) {
      return classes;
    }
    throw new IllegalStateException("this model does not predict one class for each row");
  }
}
