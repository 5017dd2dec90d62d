package cortado.ml.param;

import cortado.ml.AccuracyEvaluator;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetRegressor;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.jspecify.annotations.Nullable;

/** The stages' Params, for what is generated from them. A model has its estimator's. */
final class ParamCatalog {
  static final List<Params> STAGES =
      List.of(
          new NeuralNetClassifier(),
          new NeuralNetRegressor(),
          new NeuralNet(),
          new NeuralNetEmbedder(),
          new AccuracyEvaluator());

  private ParamCatalog() {}

  /**
   * One Param.
   *
   * @param type its class, such as {@code IntParam}; {@code Param} itself holds a text
   * @param defaultJson null if it has no default
   * @param declaredBy the interface or class whose method returns it
   */
  record Entry(
      String name, String doc, Class<?> type, @Nullable String defaultJson, Class<?> declaredBy) {}

  /** Returns a new stage's Params, by name. */
  static List<Entry> of(Params stage) {
    return Stream.of(stage.params()).map(param -> entry(stage, param)).toList();
  }

  private static <T> Entry entry(Params stage, Param<T> param) {
    try {
      return new Entry(
          param.name(),
          param.doc(),
          param.getClass(),
          stage.hasDefault(param) ? param.jsonEncode(stage.getDefault(param).get()) : null,
          stage.getClass().getMethod(param.name()).getDeclaringClass());
    } catch (NoSuchMethodException e) {
      throw new AssertionError(param.name() + " is not its method's name", e);
    }
  }
}
