package cortado.checks.gpu;

import cortado.ml.cli.demo.DemoPipeline;
import cortado.ml.cli.demo.FashionMnist;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * What a check works with.
 *
 * @param device the one under test, which is compared with {@code cpu}
 * @param standIn whether that is the stand-in, whose times mean nothing
 * @param full whether the jobs have their full size, or one that the stand-in can finish
 * @param scratch an empty folder
 */
record CheckContext(
    SparkSession spark,
    String device,
    boolean standIn,
    boolean full,
    FashionMnist images,
    Path scratch) {
  /** Returns the folder of the unpacked GPU check. */
  Path home() {
    return Path.of(System.getProperty("cortado.check.home"));
  }

  /** Returns the one of two sizes that this run uses. */
  int size(int ifFull, int ifSmall) {
    return full ? ifFull : ifSmall;
  }

  /** Returns the first training images, as {@code features} from 0 to 1 and a {@code label}. */
  Dataset<Row> train(int rows) {
    return features(images.train().frame(spark, rows));
  }

  /** Likewise, the first test images. */
  Dataset<Row> test(int rows) {
    return features(images.test().frame(spark, rows));
  }

  private static Dataset<Row> features(Dataset<Row> pixels) {
    return DemoPipeline.scaler().transform(pixels).select("features", "label");
  }
}
