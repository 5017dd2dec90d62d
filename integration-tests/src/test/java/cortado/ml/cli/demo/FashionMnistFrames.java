package cortado.ml.cli.demo;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Lends the demo's images to the tests of another package. */
public record FashionMnistFrames(Dataset<Row> train, Dataset<Row> test) {
  public static FashionMnistFrames load(SparkSession spark) {
    FashionMnist all = FashionMnist.load(System.out::println);
    return new FashionMnistFrames(frame(spark, all.train()), frame(spark, all.test()));
  }

  /** The pixels travel as bytes, and the executors make numbers from 0 to 1 of them. */
  private static Dataset<Row> frame(SparkSession spark, FashionMnist.Images images) {
    List<byte[]> rows = new ArrayList<>();
    for (int image = 0; image < images.count(); image++) {
      double[] pixels = images.pixels(image);
      byte[] row = new byte[pixels.length + 1];
      for (int i = 0; i < pixels.length; i++) {
        row[i] = (byte) (int) pixels[i];
      }
      row[pixels.length] = (byte) images.label(image);
      rows.add(row);
    }
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(rows, 4)
            .map(new Decoder()),
        new StructType().add("features", SQLDataTypes.VectorType()).add("label", "int"));
  }

  /** A class of its own, since the test classes cannot see Cortado's on an executor. */
  private record Decoder() implements org.apache.spark.api.java.function.Function<byte[], Row> {
    @Override
    public Row call(byte[] bytes) {
      double[] pixels = new double[bytes.length - 1];
      Arrays.setAll(pixels, i -> Byte.toUnsignedInt(bytes[i]) / 255.0);
      return RowFactory.create(Vectors.dense(pixels), (int) bytes[pixels.length]);
    }
  }
}
