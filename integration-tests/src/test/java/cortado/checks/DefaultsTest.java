package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.LocalSpark;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.cli.demo.FashionMnistFrames;
import java.io.IOException;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What a user gets who sets nothing. */
@Tag("slow")
class DefaultsTest {
  @Test
  @Timeout(600)
  void theClassifierLearnsFashionMnist() throws IOException {
    try (SparkSession spark = LocalSpark.start()) {
      FashionMnistFrames images = FashionMnistFrames.load(spark);
      var model = new NeuralNetClassifier().setDevice("cpu").setSeed(0).fit(images.train());
      assertThat(model.evaluate(images.test()).metric("accuracy")).isGreaterThan(0.89);
    }
  }
}
