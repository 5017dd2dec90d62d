package cortado.ml.cli;

import cortado.ml.NeuralNetClassifier;
import cortado.ml.cli.data.UserPaths;
import cortado.ml.cli.demo.DemoPipeline;
import cortado.ml.cli.demo.FashionMnist;
import cortado.runtime.BadInputException;
import cortado.runtime.cli.DeviceOption;
import cortado.runtime.cli.Subcommand;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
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
  int epochs = DemoPipeline.EPOCHS;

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
        DemoPipeline.classifier()
            .setEpochs(positive("--epochs", epochs))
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
      FashionMnist data = FashionMnist.load(err()::println);
      printf(
          "Training LeNet on %,d Fashion-MNIST images for %d epochs, on %s%n",
          data.train().count(), epochs, place);
      fit(classifier, data.train().frame(session)).save(folder);
      printf("Saved the pipeline %s%n", out == null ? "and loaded it again" : "in " + out);
      printf(
          "test accuracy %.4f%n",
          DemoPipeline.accuracy(PipelineModel.load(folder), data.test().frame(session)));
    } finally {
      FileUtils.deleteDirectory(scratch.toFile());
    }
    return 0;
  }

  private static PipelineModel fit(NeuralNetClassifier classifier, Dataset<Row> images) {
    try (var display = new ProgressDisplay()) {
      return DemoPipeline.around(classifier.setProgressListener(display)).fit(images);
    }
  }
}
