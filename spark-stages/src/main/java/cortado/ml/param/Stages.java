package cortado.ml.param;

import cortado.runtime.graph.NetSpec;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.param.shared.HasThresholds;

/** What the stages do alike with their Params. */
public final class Stages {
  private Stages() {}

  /** Returns a new stage with that uid. */
  public static <S extends Params> S create(Class<S> type, String uid) {
    try {
      return type.getConstructor(String.class).newInstance(uid);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Spark requires this constructor of every stage", e);
    }
  }

  /** Gives each of a new stage's Params its {@link Default}. */
  public static void setDefaults(Params stage) {
    for (Method method : stage.getClass().getMethods()) {
      Default given = method.getAnnotation(Default.class);
      if (given != null) {
        Param<Object> param = stage.getParam(method.getName());
        stage.setDefault(
            param,
            param.getClass() == Param.class ? given.value() : param.jsonDecode(given.value()));
      }
    }
  }

  /** Gives an estimator the Params by which a model reads rows, unless it has its own. */
  public static <E extends Params> E readingAs(Params model, E estimator) {
    for (String name :
        List.of(
            "imageResize",
            "imageRounding",
            "channelOrder",
            "imageScale",
            "imageMean",
            "imageStd",
            "featuresCols",
            "categoricalCols",
            "textPairCol",
            "maxTokens",
            "outputBlob")) {
      if (model.hasParam(name)
          && model.isSet(model.getParam(name))
          && !estimator.isSet(estimator.getParam(name))) {
        estimator.set(name, model.getOrDefault(model.getParam(name)));
      }
    }
    return estimator;
  }

  /** Returns a classifier's thresholds, or none. */
  public static List<Double> thresholds(Params stage) {
    return stage instanceof HasThresholds classifier && stage.isDefined(classifier.thresholds())
        ? Arrays.stream(classifier.getThresholds()).boxed().toList()
        : List.of();
  }

  /** Sets a Param and returns the stage, for a setter. */
  public static <S extends Params, T> S with(S stage, Param<T> param, T value) {
    stage.set(param, value);
    return stage;
  }

  /** A set Param, else the phase's data layer, else the default. */
  public static int batchSize(NeuralNetParams stage, NetSpec spec, boolean training) {
    return stage.isSet(stage.batchSize())
        ? stage.getBatchSize()
        : spec.batchSize(training).orElse(stage.getBatchSize());
  }
}
