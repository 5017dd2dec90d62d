package cortado.ml;

import cortado.runtime.spec.NetSpec;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.param.shared.HasThresholds;
import org.jspecify.annotations.Nullable;

/** What the stages do alike with their uid and their Params. */
final class Stages {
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
}
