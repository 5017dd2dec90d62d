package cortado.ml;

import static java.util.Objects.requireNonNull;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.HadoopStorage;
import cortado.ml.internals.Internals;
import cortado.ml.internals.Packed;
import cortado.ml.internals.ScoreFunction;
import cortado.runtime.ScoringTask;
import cortado.runtime.export.Export;
import cortado.runtime.export.ModelParts;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.TrainedNet;
import java.io.Serializable;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.param.Param;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What every model holds: its net and weights, and their scoring task, which is planned and
 * broadcast once.
 */
final class Scoring implements Serializable {
  private static final long serialVersionUID = 1;
  private static final Logger LOG = LoggerFactory.getLogger(Scoring.class);

  private final TrainedNet net;
  private final Encoding encoding;
  private final @Nullable TrainingSummary summary;
  private transient @Nullable Object taskKey;
  private transient @Nullable ScoringTask task;
  private transient @Nullable SparkContext context;
  private transient @Nullable UUID broadcastId;
  private transient @Nullable LongAccumulator invalidRows;
  private transient @Nullable Broadcast<Packed> broadcast;

  Scoring(TrainedNet net, Encoding encoding, @Nullable TrainingSummary summary) {
    this.net = net;
    this.encoding = encoding;
    this.summary = summary;
  }

  /** Returns what an estimator's files or initial model make without a fit. */
  static Scoring pretrained(NeuralNetParams estimator, @Nullable Scoring initial) {
    return new Scoring(
        new Setup(estimator, HadoopStorage.active(), initial).net(),
        initial == null ? Encoding.NONE : initial.encoding,
        null);
  }

  static Scoring present(@Nullable Scoring scoring) {
    return requireNonNull(scoring, "this model was neither fitted nor loaded");
  }

  TrainedNet net() {
    return net;
  }

  Encoding encoding() {
    return encoding;
  }

  synchronized long invalidRows() {
    return invalidRows == null ? 0 : invalidRows.sum();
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

  /** Writes the files of another format, and logs what they leave out. */
  void export(NeuralNetParams model, Function<ModelParts, Export> format) {
    Map<String, String> params = new HashMap<>();
    Stream.of(model.params())
        .filter(model::isSet)
        .forEach(param -> params.put(param.name(), json(model, param)));
    Export export =
        format.apply(ModelParts.of(net, model.getClass().getName(), params, encoding.toJson()));
    export.write(HadoopStorage.active(), false);
    export.notes().forEach(LOG::warn);
  }

  private static <T> String json(NeuralNetParams model, Param<T> param) {
    return param.jsonEncode(model.getOrDefault(param));
  }

  /** {@code wanted} is whatever decides the blueprint. */
  synchronized ScoringTask task(
      NeuralNetParams model, Object wanted, Function<NetSpec, Blueprint> plan) {
    Object key = List.of(wanted, model.getPrecision());
    if (task == null || !key.equals(taskKey)) {
      task =
          ScoringTask.of(plan.apply(net.spec()).withPrecision(model.getPrecision()), net.weights());
      taskKey = key;
    }
    return task;
  }

  /** Adds the columns that {@code adding} computes from {@link #outputs}, less any rows to skip. */
  Dataset<Row> transform(
      Dataset<?> data,
      ScoringTask planned,
      List<ColumnReader> readers,
      NeuralNetParams model,
      BiFunction<Dataset<?>, Column, Dataset<Row>> adding) {
    Column all = outputs(data, planned, readers, model);
    if (!model.getHandleInvalid().equals("skip")) {
      return adding.apply(data, all);
    }
    // Catalyst would push a filter below the projection and score twice. It leaves a generator
    // alone.
    String scored = OutputColumns.temporaryName();
    String valid = OutputColumns.temporaryName();
    Column each = functions.col(scored);
    Dataset<Row> kept =
        data.withColumn(scored, all)
            .withColumn(
                valid, functions.explode(functions.when(each.isNotNull(), functions.array(each))));
    return adding.apply(kept, functions.col(valid)).drop(scored, valid);
  }

  /** Returns a column with an array of the task's outputs, which is null for an invalid row. */
  synchronized Column outputs(
      Dataset<?> data, ScoringTask planned, List<ColumnReader> readers, NeuralNetParams model) {
    SparkContext current = Internals.context(data);
    if (!current.equals(context)) {
      invalidRows = current.longAccumulator("Cortado: invalid rows");
    }
    if (broadcast == null || !current.equals(context) || !planned.id().equals(broadcastId)) {
      context = current;
      broadcastId = planned.id();
      broadcast = JavaSparkContext.fromSparkContext(current).broadcast(new Packed(planned));
    }
    int rows = Stages.batchSize(model, net.spec(), false);
    if (!model.isSet(model.batchSize()) && net.spec().batchSize(false).isEmpty()) {
      rows = Math.max(rows, planned.cachedRows());
    }
    return ScoreFunction.outputs(
        data,
        broadcast,
        readers,
        model.getDevice(),
        planned.batchRows(rows),
        model.getHandleInvalid().equals("error") ? null : invalidRows);
  }
}
