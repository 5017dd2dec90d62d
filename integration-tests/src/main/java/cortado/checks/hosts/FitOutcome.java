package cortado.checks.hosts;

import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.TrainingSummary;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.TreeMap;
import org.apache.commons.codec.binary.Hex;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.spark.SparkExecutorInfo;
import org.apache.spark.sql.SparkSession;

/**
 * What a submitted program tells its test of a fit.
 *
 * @param weights a digest of their bits
 * @param hosts those of the driver and the executors
 */
public record FitOutcome(
    String weights,
    List<Double> losses,
    int workers,
    String exchange,
    List<String> notes,
    List<String> hosts) {
  static FitOutcome of(NeuralNetClassificationModel model, SparkSession spark) {
    TrainingSummary summary = model.summary();
    return new FitOutcome(
        digest(model),
        Arrays.stream(summary.lossHistory()).boxed().toList(),
        summary.numWorkers(),
        summary.gradientExchange(),
        summary.notes(),
        Arrays.stream(spark.sparkContext().statusTracker().getExecutorInfos())
            .map(SparkExecutorInfo::host)
            .sorted()
            .toList());
  }

  static String digest(NeuralNetClassificationModel model) {
    var digest = DigestUtils.getSha256Digest();
    for (float[] blob : new TreeMap<>(model.weights()).values()) {
      ByteBuffer bytes = ByteBuffer.allocate(Float.BYTES * blob.length);
      bytes.asFloatBuffer().put(blob);
      digest.update(bytes);
    }
    return Hex.encodeHexString(digest.digest());
  }
}
