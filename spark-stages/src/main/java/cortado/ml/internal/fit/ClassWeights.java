package cortado.ml.internal.fit;

import cortado.ml.internal.input.statistics.Survey;
import cortado.ml.param.NeuralNetClassifierParams;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Inputs;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The weights that {@code classWeight} gives the classes. */
final class ClassWeights {
  private ClassWeights() {}

  static boolean areBalanced(NeuralNetPredictorParams stage) {
    return stage instanceof NeuralNetClassifierParams classifier
        && classifier.getClassWeight().equals("balanced");
  }

  /** Each class that occurs gets an equal share of the total weight. */
  static Map<Integer, Double> balanced(Supplier<Survey> survey, Inputs.@Nullable Classes classes) {
    if (classes == null || !classes.whole()) {
      throw new BadInputException(
          "classWeight is balanced, but a row has several labels; expected one class in each row");
    }
    Map<Integer, Double> totals = survey.get().classes();
    totals
        .entrySet()
        .removeIf(entry -> entry.getValue() == 0 || entry.getKey().equals(classes.ignored()));
    double share = totals.values().stream().mapToDouble(total -> total).average().orElse(1);
    totals.replaceAll((label, total) -> share / total);
    return totals;
  }
}
