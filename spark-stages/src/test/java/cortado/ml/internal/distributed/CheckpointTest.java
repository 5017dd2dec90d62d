package cortado.ml.internal.distributed;

import static cortado.ml.Fixtures.NET;
import static cortado.ml.Fixtures.SPARK;
import static cortado.ml.Fixtures.classifier;
import static cortado.ml.Fixtures.flat;
import static cortado.ml.Fixtures.frame;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.TrainingProgress;
import cortado.ml.TrainingSummary;
import cortado.ml.WatchedFiles;
import cortado.ml.internal.checkpoint.CheckpointFolder;
import cortado.ml.internal.checkpoint.CheckpointLease;
import cortado.ml.internal.checkpoint.EarlyStopping;
import cortado.ml.internal.checkpoint.Snapshot;
import cortado.ml.internal.checkpoint.SnapshotStore;
import cortado.ml.internal.checkpoint.Times;
import cortado.runtime.FloatSource;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CheckpointTest {
  private static final Path FIXTURE = Path.of("src/test/resources/checkpoints/version-1");
  private static final String NOISY =
      NET.replace(
          "layer { name: \"act\"",
          """
          layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" }
          layer { name: "drop" type: "Dropout" bottom: "conv" top: "conv" }
          layer { name: "act"\
          """);

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"sync, 1, 1, 15", "sync, 2, 3, 15", "rounds, 2, 1, 16"})
  void anInterruptedFitGoesOnToTheSameBits(String how, int workers, int iterSize, long saved)
      throws IOException {
    NeuralNetClassifier estimator =
        classifier()
            .setNet(NOISY)
            .setAggregation(how)
            .setLocalSteps(2)
            .setNumWorkers(workers)
            .setIterSize(iterSize)
            .setLrPolicy("cosine")
            .setEpochs(10);
    NeuralNetClassificationModel whole = estimator.fit(frame(60));
    interrupt(estimator.setCheckpointDir(folder.toUri().toString()));
    List<TrainingProgress> heard = new ArrayList<>();
    NeuralNetClassificationModel resumed =
        estimator.setProgressListener(heard::add).fit(frame(60).repartition(5));
    assertThat(resumed.summary().notes()).singleElement().asString().startsWith("Resumed from");
    assertThat(heard.get(0).step()).isEqualTo(saved / iterSize + 1);
    assertThat(flat(resumed.weights())).isEqualTo(flat(whole.weights()));
    assertThat(resumed.summary().lossHistory()).isEqualTo(whole.summary().lossHistory());
    assertThat(resumed.summary().rowsSeen()).isEqualTo(600);
    assertThat(files()).singleElement().asString().endsWith("-done.zip");
  }

  @Test
  void anotherFitIsRefusedWithTheDifference() throws IOException {
    interrupt(estimator());
    List<Path> before = files();
    Map<NeuralNetClassifier, String> others =
        Map.of(
            estimator().setLearningRate(0.5),
            "base_lr is 0.02 there and 0.5 here",
            estimator().setNet(NET.replace("num_output: 4", "num_output: 5")),
            "layer \"conv\" is .*num_output: 4.* there and .*num_output: 5.* here",
            estimator().setPrecision("bf16"),
            "precision is absent there and bf16 here",
            estimator().setIterSize(2),
            "iter_size is \\w+ there and 2 here",
            estimator().setSeed(6),
            "seed is 5 there and 6 here",
            estimator().setNumWorkers(2),
            "numWorkers is 0 there and 2 here");
    others.forEach(
        (other, difference) ->
            assertThatThrownBy(() -> other.fit(frame(60)))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageFindingMatch("another, unfinished fit: .*" + difference));
    assertThatThrownBy(() -> estimator().fit(frame(59)))
        .hasMessageContaining("the number of rows is 60 there and 59 here");
    assertThatThrownBy(
            () ->
                estimator().fit(frame(60).selectExpr("features", "if(id = 7, 1, label) as label")))
        .hasMessageFindingMatch("fit: the checksum of the rows is \\w+ there and \\w+ here\\.");
    assertThat(files()).isEqualTo(before);
  }

  /** An epoch has 4 batches, so both fits take 2 steps. */
  @Test
  void fitsThatDifferOnlyInTheBatchesOfTheirLastStepAreNotTheSame() {
    NeuralNetClassifier estimator = estimator().setIterSize(8);
    TrainingSummary shorter = estimator.setEpochs(3).fit(frame(60)).summary();
    TrainingSummary longer = estimator.setEpochs(4).fit(frame(60)).summary();
    assertThat(List.of(shorter.steps(), longer.steps())).containsOnly(2L);
    assertThat(longer.notes()).isEmpty();
    assertThat(longer.rowsSeen()).isEqualTo(4 * 60);
  }

  /** The fixture is of {@link #estimator}, on {@code frame(60)}. */
  @Test
  void aCheckpointOfVersion1Resumes() throws IOException {
    FileUtils.copyDirectory(FIXTURE.toFile(), folder.toFile());
    TrainingSummary summary = estimator().fit(frame(60)).summary();
    assertThat(summary.notes()).singleElement().asString().startsWith("Resumed from");
    assertThat(summary.rowsSeen()).isEqualTo(60 * 300);
    assertThat(Arrays.copyOf(summary.lossHistory(), 10))
        .containsExactly(
            Arrays.copyOf(classifier().setEpochs(10).fit(frame(60)).summary().lossHistory(), 10),
            within(1e-4));
  }

  @Test
  void aDamagedCheckpointGivesWayToTheOneBefore() throws IOException {
    FileUtils.copyDirectory(FIXTURE.toFile(), folder.toFile());
    List<Path> both = files();
    Path partial = Path.of(both.get(1).toString().replace(".zip", "0.partial"));
    Files.write(partial, new byte[100]);
    Path copy = Files.copy(both.get(1), Path.of(both.get(1) + ".bak"));
    byte[] first = Files.readAllBytes(both.get(0));
    Files.write(both.get(0), new byte[0]);
    Files.write(both.get(1), Arrays.copyOf(Files.readAllBytes(both.get(1)), 2000));
    assertThatThrownBy(() -> estimator().fit(frame(60)))
        .hasMessageStartingWith("no checkpoint of this fit is whole")
        .hasMessageContaining(both.get(1).toString());
    Files.write(both.get(0), first);
    List<String> notes = estimator().fit(frame(60)).summary().notes();
    assertThat(notes).hasSize(2);
    assertThat(notes.get(0)).startsWith("Passed over").contains(both.get(1).toString());
    assertThat(notes.get(1)).startsWith("Resumed from").endsWith(both.get(0).toString());
    assertThat(partial).doesNotExist();
    assertThat(copy).exists();
  }

  @Test
  void aCheckpointOfMoreWorkersThanThereIsRoomForIsRefused() throws IOException {
    interrupt(estimator());
    ascribeTo99Workers();
    assertThatThrownBy(() -> estimator().fit(frame(60)))
        .hasMessageContaining("only with as many workers as it had: numWorkers is 99");
  }

  @Test
  void aFinishedCheckpointNeedsNoRoomForItsWorkers() throws IOException {
    NeuralNetClassifier estimator = estimator().setEpochs(2);
    NeuralNetClassificationModel trained = estimator.fit(frame(60));
    ascribeTo99Workers();
    NeuralNetClassificationModel reopened = estimator.fit(frame(60));
    assertThat(reopened.summary().notes()).singleElement().asString().startsWith("Took the result");
    assertThat(flat(reopened.weights())).isEqualTo(flat(trained.weights()));
  }

  /** After the first checkpoint, a file takes the folder's place. */
  @Test
  void aFitGoesOnWithOneNoteWhenItsCheckpointsCannotBeWritten() {
    Path inner = folder.resolve("inner");
    String watched =
        WatchedFiles.folder(
            inner,
            names -> {
              if (!names.isEmpty()) {
                assertThatCode(
                        () -> {
                          Files.move(inner, folder.resolve("moved"));
                          Files.createFile(inner);
                        })
                    .doesNotThrowAnyException();
              }
            });
    NeuralNetClassificationModel model =
        classifier().setSnapshotSeconds(0).setCheckpointDir(watched).fit(frame(60));
    assertThat(model.summary().notes())
        .singleElement()
        .asString()
        .startsWith("Could not write a checkpoint in");
    assertThat(flat(model.weights())).isEqualTo(flat(classifier().fit(frame(60)).weights()));
  }

  @Test
  void theFitsOfACrossValidatorShareAFolderAndAreNotRepeated() throws IOException {
    var steps = new AtomicInteger();
    NeuralNetClassifier estimator =
        estimator().setEpochs(2).setProgressListener(progress -> steps.incrementAndGet());
    CrossValidator validator =
        new CrossValidator()
            .setEstimator(estimator)
            .setEvaluator(new MulticlassClassificationEvaluator())
            .setEstimatorParamMaps(
                new ParamGridBuilder()
                    .addGrid(estimator.learningRate(), new double[] {1e-6, 0.05})
                    .build())
            .setNumFolds(2)
            .setParallelism(2);
    double[] metrics = validator.fit(frame(60)).avgMetrics();
    assertThat(files()).hasSize(5);
    assertThat(steps.getAndSet(0)).isPositive();
    assertThat(validator.fit(frame(60)).avgMetrics()).isEqualTo(metrics);
    assertThat(steps).hasValue(0);
  }

  @Test
  void aFitThatEndsWhileAnotherListsTheFolderIsNotTakenForUnfinished() throws InterruptedException {
    var leaving = new CheckpointLease(folder.toString());
    var ending = filesOf(leaving, "1");
    ending.save(after(1), false);
    String watched =
        WatchedFiles.folder(
            folder,
            names -> {
              ending.save(after(2), true);
              leaving.close();
            });
    try (var lease = new CheckpointLease(watched)) {
      assertThat(filesOf(lease, "2").resumeOr(after(0), new SnapshotStore(null)).batches())
          .isZero();
    }
  }

  /** The unfinished checkpoint has the seed 1. The other fit speaks up at the second listing. */
  @ParameterizedTest
  @CsvSource({"1, false", "3, true"})
  void aFitWaitsToHearWhetherAnotherOwnsAnUnfinishedCheckpoint(String otherSeed, boolean refused)
      throws InterruptedException {
    try (var earlier = new CheckpointLease(folder.toString())) {
      filesOf(earlier, "1").save(after(1), false);
    }
    String watched = WatchedFiles.folder(folder, names -> {});
    try (var other = new CheckpointLease(watched);
        var lease = new CheckpointLease(watched)) {
      var listings = new AtomicInteger();
      WatchedFiles.folder(
          folder,
          names -> {
            if (listings.incrementAndGet() == 2) {
              filesOf(other, otherSeed);
            }
          });
      CheckpointFolder waiting = filesOf(lease, "2");
      if (refused) {
        assertThatThrownBy(() -> waiting.resumeOr(after(0), new SnapshotStore(null)))
            .hasMessageContaining("unfinished fit: seed is 1 there and 2 here");
      } else {
        assertThat(waiting.resumeOr(after(0), new SnapshotStore(null)).batches()).isZero();
      }
      assertThat(listings).hasValueGreaterThanOrEqualTo(2);
    }
  }

  @Test
  void aFolderThatTakesNoFilesIsRefusedBeforeTraining() throws IOException {
    String file = Files.createFile(folder.resolve("file")).toString();
    for (String name : List.of(file, file + "/below", "nowhere://x/y")) {
      assertThatThrownBy(() -> estimator().setCheckpointDir(name).fit(frame(9)))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageStartingWith("checkpointDir \"" + name + "\" cannot be used");
    }
  }

  @Test
  void aFolderWhoseConnectorIsMissingIsRefused() {
    var hadoop = new Configuration();
    hadoop.set("fs.cloud.impl", "no.such.Connector");
    try (var lease = new CheckpointLease("cloud:///fits")) {
      assertThatThrownBy(() -> new CheckpointFolder(lease, hadoop, Map.of(), null, note -> {}))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageStartingWith("checkpointDir \"cloud:///fits\" cannot be used")
          .hasMessageContaining("no.such.Connector");
    }
  }

  private NeuralNetClassifier estimator() {
    return classifier().setEpochs(300).setCheckpointDir(folder.toString());
  }

  private void interrupt(NeuralNetClassifier estimator) {
    WatchedFiles.interrupt(estimator, frame(60), folder, 15);
  }

  private void ascribeTo99Workers() throws IOException {
    for (Path file : files()) {
      try (var zip = FileSystems.newFileSystem(file)) {
        Path header = zip.getPath("checkpoint.json");
        String text = Files.readString(header);
        assertThat(text).contains("\"workers\" : 1");
        Files.writeString(header, text.replace("\"workers\" : 1", "\"workers\" : 99"));
      }
    }
  }

  /** Makes the lease known, as a fit whose identity is its seed. */
  private static CheckpointFolder filesOf(CheckpointLease lease, String seed) {
    return new CheckpointFolder(
        lease, SPARK.sparkContext().hadoopConfiguration(), Map.of("seed", seed), null, note -> {});
  }

  private static Snapshot after(long batches) {
    return new Snapshot(
        FloatSource.of(new float[1]), 1, batches, List.of(), Times.NONE, EarlyStopping.NONE);
  }

  private List<Path> files() throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.sorted().toList();
    }
  }
}
