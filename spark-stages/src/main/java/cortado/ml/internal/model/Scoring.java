package cortado.ml.internal.model;

import cortado.ml.internal.catalyst.Hardware;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Tokenizing;
import cortado.ml.internal.scoring.LocalRows;
import cortado.ml.internal.scoring.RowScorer;
import cortado.ml.internal.scoring.ScoreFunction;
import cortado.ml.param.NeuralNetParams;
import cortado.ml.param.Stages;
import cortado.runtime.exec.ScoringTask;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.huggingface.TextEncoder;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.plan.Blueprint;
import java.io.Serializable;
import java.util.List;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/** Scores frames with a net, whose task is planned and broadcast once. */
public final class Scoring implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int FEW_ROWS = 256;
  private static final int FEW_LARGE_ROWS = 16;

  private final TrainedNet net;
  private final RowCounts counts;
  private transient @Nullable Object taskKey;
  private transient @Nullable ScoringTask task;
  private transient @Nullable Object rowKey;
  private transient @Nullable List<ColumnReader> rowReaders;
  private transient @Nullable SparkContext context;
  private transient @Nullable UUID broadcastId;
  private transient @Nullable Broadcast<ScoringTask> broadcast;
  private transient @Nullable TextEncoder encoder;
  private transient int encoderLimit;
  private transient Tokenizing.@Nullable Shared tokenizing;

  Scoring(TrainedNet net, RowCounts counts) {
    this.net = net;
    this.counts = counts;
  }

  public RowCounts counts() {
    return counts;
  }

  /** Returns a base model's tokenizer. A limit of 0 stands for the model's own. */
  synchronized TextEncoder encoder(int maxTokens) {
    var spec = (HuggingFaceNet) net.spec();
    if (encoder == null || encoderLimit != maxTokens) {
      encoder = spec.textEncoder(maxTokens);
      encoderLimit = maxTokens;
      tokenizing = null;
    }
    return encoder;
  }

  /** Returns that tokenizer for the tasks of the data's Spark context. */
  public synchronized Tokenizing tokenizing(Dataset<?> data, int maxTokens) {
    SparkContext current = enter(data);
    TextEncoder wanted = encoder(maxTokens);
    if (tokenizing == null) {
      tokenizing = Tokenizing.Shared.of(current, wanted, counts.truncatedCounter(current));
    }
    return tokenizing;
  }

  /** Returns what counts the values of a categorical column that have no embedding of their own. */
  synchronized LongAccumulator unseenCounter(Dataset<?> data, String column) {
    return counts.unseenCounter(enter(data), column);
  }

  /**
   * Keeps the readers of single rows for their latest schema, since a vocabulary is slow to build.
   */
  synchronized List<ColumnReader> rowReaders(
      StructType schema, ScoringTask planned, Supplier<List<ColumnReader>> make) {
    Object key = List.of(schema, planned.id());
    if (rowReaders == null || !key.equals(rowKey)) {
      rowReaders = make.get();
      rowKey = key;
    }
    return rowReaders;
  }

  /** {@code wanted} is whatever decides the blueprint. */
  public synchronized ScoringTask task(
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
  public Dataset<Row> transform(
      Dataset<?> given,
      ScoringTask planned,
      List<ColumnReader> readers,
      NeuralNetParams model,
      BiFunction<Dataset<?>, Column, Dataset<Row>> adding) {
    Dataset<?> data = inTasks(given, planned);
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

  /** Returns the rows so that they are scored in batches, unless a job would take longer. */
  static Dataset<?> inTasks(Dataset<?> data, ScoringTask planned) {
    return LocalRows.inTasks(data, planned.isLarge() ? FEW_LARGE_ROWS : FEW_ROWS);
  }

  /** Returns a column with an array of the task's outputs, which is null for an invalid row. */
  synchronized Column outputs(
      Dataset<?> data, ScoringTask planned, List<ColumnReader> readers, NeuralNetParams model) {
    return ScoreFunction.outputs(
        data,
        rowScorer(data, planned, readers, model),
        model.getHandleInvalid().equals("error") ? null : counts.invalidCounter(enter(data)));
  }

  /** Returns what scores made-up rows in the tasks of the data's Spark context. */
  synchronized RowScorer rowScorer(
      Dataset<?> data, ScoringTask planned, List<ColumnReader> readers, NeuralNetParams model) {
    SparkContext current = enter(data);
    if (broadcast == null || !planned.id().equals(broadcastId)) {
      broadcastId = planned.id();
      broadcast = RowScorer.broadcast(current, planned);
    }
    int rows = Stages.batchSize(model, net.spec(), false);
    if (!model.isSet(model.batchSize()) && net.spec().batchSize(false).isEmpty()) {
      // The small batches of a base model's fit would leave its passes short.
      int least = net.spec() instanceof HuggingFaceNet ? NeuralNetParams.DEFAULT_BATCH_SIZE : 1;
      rows = Math.max(Math.max(rows, least), planned.cachedRows());
    }
    return new RowScorer(
        broadcast,
        readers,
        Hardware.forScoring(current, model.getDevice()),
        planned.batchRows(rows));
  }

  /** Counters and broadcasts belong to one context. */
  private SparkContext enter(Dataset<?> data) {
    SparkContext current = SparkInternals.context(data);
    if (!current.equals(context)) {
      context = current;
      var unused = counts.enter(current);
      tokenizing = null;
      broadcast = null;
    }
    return current;
  }
}
