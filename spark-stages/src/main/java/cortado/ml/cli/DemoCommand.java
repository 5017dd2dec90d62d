package cortado.ml.cli;

import cortado.ml.NeuralNetClassifier;
import cortado.runtime.ExecutorRuntime;
import cortado.runtime.Placement;
import cortado.runtime.cli.DeviceOption;
import cortado.runtime.cli.Subcommand;
import cortado.runtime.spec.BadInputException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.feature.ElementwiseProduct;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "demo",
    description = "Train LeNet on Fashion-MNIST in a Spark pipeline, save it, load it and test it.")
final class DemoCommand extends Subcommand {
  @Option(
      names = "--epochs",
      paramLabel = "N",
      description = "Passes over the images; 3 by default.")
  int epochs = 3;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Decides the first weights and the order of the images.")
  long seed;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description =
          "Keep the saved pipeline in this new folder. With --master, executors must reach it.")
  @Nullable String out;

  @Mixin DeviceOption device = new DeviceOption();
  @Mixin SparkOption spark = new SparkOption();

  @Override
  public Integer call() throws IOException {
    var classifier =
        new NeuralNetClassifier()
            .setNet(
                IOUtils.resourceToString("/cortado/ml/cli/lenet.prototxt", StandardCharsets.UTF_8))
            .setEpochs(positive("--epochs", epochs))
            .setLearningRate(2e-3)
            .setLrPolicy("cosine")
            .setSeed(seed)
            .setDevice(device.name());
    Path scratch = Files.createTempDirectory("cortado-demo-");
    try (SparkSession session = spark.session("Cortado demo")) {
      String folder = out == null ? scratch.resolve("pipeline").toString() : out;
      var path = UserPaths.parse("--out", folder);
      if (UserPaths.fileSystem(session, path).exists(path)) {
        throw new BadInputException("--out " + folder + " already exists; expected a new folder");
      }
      String place =
          session.sparkContext().isLocal()
              ? ExecutorRuntime.shared().describe(new Placement(device.name(), 0, 1))
              : session.sparkContext().master();
      FashionMnist data =
          FashionMnist.load(
              FashionMnistSource.standard(), FashionMnist.cacheFolder(), err()::println);
      printf(
          "Training LeNet on %,d Fashion-MNIST images for %d epochs, on %s%n",
          data.train().count(), epochs, place);
      fit(classifier, frame(session, data.train())).save(folder);
      printf("Saved the pipeline %s%n", out == null ? "and loaded it again" : "in " + out);
      Dataset<Row> predictions = PipelineModel.load(folder).transform(frame(session, data.test()));
      printf(
          "test accuracy %.4f%n",
          new MulticlassClassificationEvaluator().setMetricName("accuracy").evaluate(predictions));
    } finally {
      FileUtils.deleteDirectory(scratch.toFile());
    }
    return 0;
  }

  private static PipelineModel fit(NeuralNetClassifier classifier, Dataset<Row> images) {
    double[] toUnit = new double[FashionMnist.Images.PIXELS];
    Arrays.fill(toUnit, 1 / 255.0);
    var scaler =
        new ElementwiseProduct()
            .setScalingVec(Vectors.dense(toUnit))
            .setInputCol("pixels")
            .setOutputCol("features");
    try (var display = new ProgressDisplay()) {
      return new Pipeline()
          .setStages(new PipelineStage[] {scaler, classifier.setProgressListener(display)})
          .fit(images);
    }
  }

  private static Dataset<Row> frame(SparkSession session, FashionMnist.Images images) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(session.sparkContext());
    Broadcast<FashionMnist.Images> shared = context.broadcast(images);
    JavaRDD<Row> rows =
        context
            .parallelize(IntStream.range(0, images.count()).boxed().toList())
            .map(
                i ->
                    RowFactory.create(
                        Vectors.dense(shared.value().pixels(i)), (double) shared.value().label(i)));
    return session.createDataFrame(
        rows,
        new StructType()
            .add("pixels", SQLDataTypes.VectorType())
            .add("label", DataTypes.DoubleType));
  }
}
