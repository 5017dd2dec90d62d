package cortado.ml;

import cortado.ml.metrics.Decision;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.NetSpec;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.param.shared.HasThresholds;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** What the stages do alike with their uid, Params and output columns. */
final class Stages {
  static final int BATCH_SIZE = 64;
  static final int EPOCHS = 10;

  /**
   * Spark's constructors call {@code uid()} before a subclass can set a field, so it waits here.
   */
  private static final ThreadLocal<String> PENDING_UID = new ThreadLocal<>();

  private Stages() {}

  /** Call in the argument of {@code this(...)}, so that it runs before Spark's constructors. */
  static Pending announce(String uid) {
    PENDING_UID.set(uid);
    return new Pending(uid);
  }

  /** Returns {@code field}, or the announced uid while the stage is still being constructed. */
  static String uid(@Nullable String field) {
    return field == null ? PENDING_UID.get() : field;
  }

  /** A uid that has been announced. */
  record Pending(String uid) {}

  static void setDefaults(NeuralNetParams stage) {
    stage.setDefault(stage.weightsFile(), "");
    stage.setDefault(stage.meanFile(), "");
    stage.setDefault(stage.inputShapes(), new String[0]);
    stage.setDefault(stage.newHead(), false);
    stage.setDefault(stage.frozenLayers(), new String[0]);
    stage.setDefault(stage.freezeUpTo(), "");
    stage.setDefault(stage.solver(), "adam");
    stage.setDefault(stage.lrPolicy(), "fixed");
    stage.setDefault(stage.warmupSteps(), 0);
    stage.setDefault(stage.rmsDecay(), 0.99);
    stage.setDefault(stage.regularization(), "l2");
    stage.setDefault(stage.clipGradients(), -1.0);
    stage.setDefault(stage.lazyEmbeddings(), false);
    stage.setDefault(stage.iterSize(), 1);
    stage.setDefault(stage.learningRate(), 1e-3);
    stage.setDefault(stage.momentum(), 0.9);
    stage.setDefault(stage.momentum2(), 0.999);
    stage.setDefault(stage.epsilon(), 1e-8);
    stage.setDefault(stage.weightDecay(), 0.0);
    stage.setDefault(stage.batchSize(), BATCH_SIZE);
    stage.setDefault(stage.epochs(), EPOCHS);
    stage.setDefault(stage.seed(), 0L);
    stage.setDefault(stage.numWorkers(), 0);
    stage.setDefault(stage.device(), "auto");
    stage.setDefault(stage.precision(), "fp32");
    stage.setDefault(stage.aggregation(), "sync");
    stage.setDefault(stage.localSteps(), 50);
    stage.setDefault(stage.gradientPrecision(), "float32");
    stage.setDefault(stage.checkpointDir(), "");
    stage.setDefault(stage.snapshotSeconds(), 30);
    stage.setDefault(stage.maxRestarts(), 3);
    stage.setDefault(stage.workerTimeoutSeconds(), 30);
    stage.setDefault(stage.handleInvalid(), "error");
    stage.setDefault(stage.imageResize(), 0);
    stage.setDefault(stage.channelOrder(), "rgb");
    stage.setDefault(stage.imageScale(), 1 / 255.0);
    stage.setDefault(stage.imageMean(), new double[] {0});
    stage.setDefault(stage.imageStd(), new double[] {1});
    stage.setDefault(stage.weightCol(), "");
    stage.setDefault(stage.randomCrop(), 0);
    stage.setDefault(stage.randomMirror(), false);
    stage.setDefault(stage.validationIndicatorCol(), "");
    stage.setDefault(stage.validationFraction(), 0.0);
    stage.setDefault(stage.validationMetric(), "loss");
    stage.setDefault(stage.patience(), 0);
    stage.setDefault(stage.validationTol(), 0.0);
    stage.setDefault(stage.tensorBoardDir(), "");
    if (stage instanceof NeuralNetPredictorParams predictor) {
      stage.setDefault(predictor.outputBlob(), "");
      stage.setDefault(predictor.categoricalCols(), new String[0]);
      stage.setDefault(predictor.standardization(), true);
    }
    if (stage instanceof NeuralNetClassifierParams classifier) {
      stage.setDefault(classifier.classWeight(), "none");
    }
    if (stage instanceof NeuralNetRegressorParams regressor) {
      stage.setDefault(regressor.loss(), "squaredError");
      stage.setDefault(regressor.huberDelta(), 1.0);
    }
  }

  /** Gives an estimator the Params by which a model reads rows, unless it has its own. */
  static <E extends Params> E readingAs(Params model, E estimator) {
    for (String name :
        List.of(
            "imageResize",
            "channelOrder",
            "imageScale",
            "imageMean",
            "imageStd",
            "categoricalCols",
            "outputBlob")) {
      if (model.hasParam(name)
          && model.isSet(model.getParam(name))
          && !estimator.isSet(estimator.getParam(name))) {
        estimator.set(name, model.getOrDefault(model.getParam(name)));
      }
    }
    return estimator;
  }

  static List<Double> thresholds(HasThresholds stage) {
    return stage.isDefined(stage.thresholds())
        ? Arrays.stream(stage.getThresholds()).boxed().toList()
        : List.of();
  }

  /** Returns a name for a column that no user has. */
  static String temporaryName() {
    return Identifiable.randomUID("cortado");
  }

  /** Computes a column from each row's scores, which have to be finite. Null stays null. */
  static Column fromScores(Column scores, DataType type, UDF1<double[], Object> function) {
    UDF1<Vector, @Nullable Object> checked =
        z -> z == null ? null : function.call(Decision.finite(z.toArray()));
    return functions.udf(checked, type).apply(scores);
  }

  /** Sets a Param and returns the stage, for a setter. */
  static <S extends Params, T> S with(S stage, Param<T> param, T value) {
    stage.set(param, value);
    return stage;
  }

  /** A set Param, else the phase's data layer, else the default. */
  static int batchSize(NeuralNetParams stage, NetSpec spec, boolean training) {
    return stage.isSet(stage.batchSize())
        ? stage.getBatchSize()
        : spec.batchSize(training).orElse(stage.getBatchSize());
  }

  /** Appends columns to a schema. One whose name is empty is left out. */
  static StructType adding(StructType schema, List<StructField> columns) {
    StructType result = schema;
    for (StructField column : columns) {
      if (Stream.of(result.fieldNames()).anyMatch(column.name()::equalsIgnoreCase)) {
        throw new BadInputException(
            "column \""
                + column.name()
                + "\" already exists; expected a new name for each output column");
      }
      result = column.name().isEmpty() ? result : result.add(column);
    }
    return result;
  }

  /** Appends the same columns to a frame, with the value that each one's index gives. */
  static Dataset<Row> adding(
      Dataset<?> data, List<StructField> columns, IntFunction<Column> value) {
    Stream<Column> added =
        IntStream.range(0, columns.size())
            .filter(i -> !columns.get(i).name().isEmpty())
            .mapToObj(i -> value.apply(i).as(columns.get(i).name(), columns.get(i).metadata()));
    return data.select(Stream.concat(Stream.of(functions.col("*")), added).toArray(Column[]::new));
  }
}
