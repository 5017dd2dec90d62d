package cortado.ml.internal.fit;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.checkpoint.CheckpointFolder;
import cortado.ml.internal.explain.Background;
import cortado.ml.internal.input.statistics.SparseCounts;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.PredictorColumns;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.exec.TrainingTask;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.SparseInputNet;
import cortado.runtime.model.Target;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;

/** Decides whether a net of the user's own takes its features as sparse vectors. */
record SparseFit(NeuralNetPredictorParams stage, Dataset<?> training, @Nullable FittedNet initial) {
  /** Returns the net's sparse form, if it has one and the features are wide with few values. */
  Optional<SparseInputNet> form(TrainedNet net, Target target, Encoding encoding) {
    if (!encoding.inputs().isEmpty()
        || !encoding.fills().isEmpty()
        || !encoding.featureOffsets().isEmpty()
        || stage.getRandomCrop() > 0
        || stage.getRandomMirror()) {
      return Optional.empty();
    }
    var predictor = new PredictorNet(net.spec(), stage.getOutputBlob(), target, List.of());
    return SparseInputNet.of(net.spec())
        .filter(form -> form.width() >= SparseCounts.MIN_WIDTH && form.takes(net.weights()))
        .filter(form -> predictor.features(Phase.TRAIN).equals(List.of(form.input())))
        .filter(form -> !List.of(stage.getOutputBlobs()).contains(form.input()))
        .filter(form -> !resumesDenseFit(form))
        .filter(
            form ->
                // A model's background is for the form that it was fitted in.
                (initial != null && !initial.background().equals(Background.NONE))
                    ? initial.encoding().sparseWidth() > 0
                    : SparseCounts.areSparse(
                        training,
                        new PredictorColumns(stage, predictor).column(Phase.TRAIN, form.input()),
                        form.width()));
  }

  /** A checkpoint holds the weights in the form that its fit had. */
  private boolean resumesDenseFit(SparseInputNet form) {
    if (stage.getCheckpointDir().isEmpty()) {
      return false;
    }
    List<Node> readers = form.readers(Phase.TRAIN);
    return CheckpointFolder.identitiesIn(
            stage.getCheckpointDir(), HadoopStorage.settings(training.sparkSession()))
        .stream()
        .anyMatch(
            identity -> readers.stream().anyMatch(node -> TrainingTask.hasLayer(identity, node)));
  }
}
