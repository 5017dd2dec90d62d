package cortado.checks.gpu;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;

/** The error by which the checks compare a device's numbers with a reference. */
final class RelativeError {
  private RelativeError() {}

  /** Returns {@code |values - reference| / |reference|} in the L2 norm. It keeps a NaN. */
  static double of(double[] values, double[] reference) {
    Vector wanted = Vectors.dense(reference);
    return Math.sqrt(Vectors.sqdist(Vectors.dense(values), wanted)) / Vectors.norm(wanted, 2);
  }

  /** Returns the name and the error of the blob that differs most, or of one that has a NaN. */
  static Map.Entry<String, Double> ofWorstBlob(
      Map<String, float[]> weights, Map<String, float[]> reference) {
    return reference.entrySet().stream()
        .map(
            blob ->
                Map.entry(
                    blob.getKey(),
                    of(
                        doubles(requireNonNull(weights.get(blob.getKey()))),
                        doubles(blob.getValue()))))
        .max(Map.Entry.comparingByValue())
        .orElseThrow();
  }

  private static double[] doubles(float[] values) {
    return IntStream.range(0, values.length).mapToDouble(i -> values[i]).toArray();
  }
}
