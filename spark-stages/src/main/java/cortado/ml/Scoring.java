package cortado.ml;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Internals;
import cortado.ml.internals.ScoreFunction;
import cortado.runtime.ScoringTask;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.TrainedNet;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;

/**
 * What every model holds: its net and weights, and their scoring task, which is planned and
 * broadcast once.
 */
final class Scoring implements Serializable {
  private static final long serialVersionUID = 1;

  private final TrainedNet net;
  private final @Nullable TrainingSummary summary;
  private transient @Nullable Object outputs;
  private transient @Nullable ScoringTask task;
  private transient @Nullable SparkContext context;
  private transient @Nullable UUID broadcastId;
  private transient @Nullable Broadcast<ScoringTask> broadcast;

  Scoring(TrainedNet net, @Nullable TrainingSummary summary) {
    this.net = net;
    this.summary = summary;
  }

  /** Reads a model's Params as Spark does, and hands it the rest. */
  static <M> MLReader<M> reader(Class<M> type, BiConsumer<M, Scoring> install) {
    return new DefaultParamsReader<>() {
      @Override
      public M load(String path) {
        var scoring = new Scoring(TrainedNet.load(HadoopStorage.of(sc()), path), null);
        Object stage = super.load(path);
        if (!type.isInstance(stage)) {
          throw new BadInputException(
              "%s holds a %s; expected a %s. Load it with its own class"
                  .formatted(path, stage.getClass().getSimpleName(), type.getSimpleName()));
        }
        M model = type.cast(stage);
        install.accept(model, scoring);
        return model;
      }
    };
  }

  MLWriter writer(NeuralNetParams model) {
    return new DefaultParamsWriter(model) {
      @Override
      public void saveImpl(String path) {
        super.saveImpl(path);
        net.save(HadoopStorage.of(sc()), path);
      }
    };
  }

  boolean hasSummary() {
    return summary != null;
  }

  TrainingSummary summary() {
    if (summary == null) {
      throw new IllegalStateException("a loaded or pretrained model has no training summary");
    }
    return summary;
  }

  Map<String, float[]> weights() {
    Map<String, float[]> values = new LinkedHashMap<>();
    net.weights().tensors().forEach((name, blob) -> values.put(name, blob.values().clone()));
    return values;
  }

  void export(String path) {
    net.export(HadoopStorage.active(), path, false);
  }

  /** {@code wanted} is whatever decides the blueprint. */
  synchronized ScoringTask task(Object wanted, Function<NetSpec, Blueprint> plan) {
    if (task == null || !wanted.equals(outputs)) {
      task = ScoringTask.of(plan.apply(net.spec()), net.weights());
      outputs = wanted;
    }
    return task;
  }

  /** Returns a column with an array of the task's outputs. */
  synchronized Column outputs(
      Dataset<?> data, ScoringTask planned, List<ColumnReader> readers, NeuralNetParams model) {
    SparkContext current = Internals.context(data);
    if (broadcast == null || !current.equals(context) || !planned.id().equals(broadcastId)) {
      context = current;
      broadcastId = planned.id();
      broadcast = JavaSparkContext.fromSparkContext(current).broadcast(planned);
    }
    return ScoreFunction.outputs(
        data,
        broadcast,
        readers,
        model.getDevice(),
        planned.batchRows(Stages.batchSize(model, net.spec(), false)));
  }
}
