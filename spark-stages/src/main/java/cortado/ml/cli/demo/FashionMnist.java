package cortado.ml.cli.demo;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * Zalando Research's 70,000 labelled images of clothing (MIT licence), as four gzipped IDX files.
 */
public record FashionMnist(Images train, Images test) {
  /**
   * The SHA-256 of each file's contents. Debian compresses them anew, so a sum of the gzipped bytes
   * would fit only one source.
   */
  private static final Map<String, String> SUMS =
      Map.of(
          "train-images-idx3-ubyte.gz",
              "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
          "train-labels-idx1-ubyte.gz",
              "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
          "t10k-images-idx3-ubyte.gz",
              "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
          "t10k-labels-idx1-ubyte.gz",
              "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34");

  /** Reads the cache, after filling it if need be. */
  public static FashionMnist load(Consumer<String> say) {
    Map<String, byte[]> files =
        new DatasetCache("Fashion-MNIST", cacheFolder(), SUMS)
            .load(FashionMnistSource.standard(), say);
    Function<String, Images> part =
        name ->
            new Images(
                requireNonNull(files.get(name + "-images-idx3-ubyte.gz")),
                requireNonNull(files.get(name + "-labels-idx1-ubyte.gz")));
    return new FashionMnist(part.apply("train"), part.apply("t10k"));
  }

  public static Path cacheFolder() {
    String base = System.getenv("XDG_CACHE_HOME");
    return (base == null || base.isEmpty()
            ? Path.of(System.getProperty("user.home"), ".cache")
            : Path.of(base))
        .resolve("cortado/fashion-mnist");
  }

  /** One IDX file of images and one of their labels. */
  public static final class Images implements Serializable {
    static final int PIXELS = 28 * 28;
    private static final long serialVersionUID = 1;
    private static final int IMAGES_HEADER = 16;
    private static final int LABELS_HEADER = 8;

    private final byte[] images;
    private final byte[] labels;

    Images(byte[] images, byte[] labels) {
      this.images = images;
      this.labels = labels;
    }

    public int count() {
      return labels.length - LABELS_HEADER;
    }

    public Dataset<Row> frame(SparkSession session) {
      return frame(session, count());
    }

    /** Returns the first images, as {@code pixels} from 0 to 255 and a {@code label}. */
    public Dataset<Row> frame(SparkSession session, int count) {
      JavaSparkContext context = JavaSparkContext.fromSparkContext(session.sparkContext());
      Broadcast<Images> shared =
          context.broadcast(
              new Images(
                  Arrays.copyOf(images, IMAGES_HEADER + count * PIXELS),
                  Arrays.copyOf(labels, LABELS_HEADER + count)));
      JavaRDD<Row> rows =
          context
              .parallelize(IntStream.range(0, count).boxed().toList())
              .map(
                  i ->
                      RowFactory.create(
                          Vectors.dense(shared.value().pixels(i)),
                          (double) shared.value().label(i)));
      return session.createDataFrame(
          rows,
          new StructType()
              .add("pixels", SQLDataTypes.VectorType())
              .add("label", DataTypes.DoubleType));
    }

    /** Returns grey levels from 0 to 255, row by row. */
    double[] pixels(int image) {
      double[] pixels = new double[PIXELS];
      Arrays.setAll(pixels, i -> Byte.toUnsignedInt(images[IMAGES_HEADER + image * PIXELS + i]));
      return pixels;
    }

    int label(int image) {
      return labels[LABELS_HEADER + image];
    }
  }
}
