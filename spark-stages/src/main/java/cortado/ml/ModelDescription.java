package cortado.ml;

import static java.util.stream.Collectors.joining;

import cortado.ml.internal.report.Texts;
import cortado.runtime.BadInputException;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.ml.Transformer;
import org.jspecify.annotations.Nullable;

/** What a model says of itself when it is printed. */
final class ModelDescription {
  private static final int MAX_NAMES = 12;

  private ModelDescription() {}

  static Map<String, String> of(NetModel<?> model, Contents contents) {
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("uid", model.uid());
    try {
      addColumns(model, contents, facts);
    } catch (BadInputException e) { // A model with a wrong Param is just what one wants to print.
      facts.put("error", String.valueOf(e.getMessage()));
    }
    if (!model.baseModelOrigin().isEmpty()) {
      facts.put("baseModel", Texts.withoutSecrets(model.baseModelOrigin()));
    }
    TrainedNet net = contents.fitted().net();
    facts.put("layers", Texts.format("%,d", net.spec().graph(Phase.TEST).nodes().size()));
    facts.put("weights", Texts.format("%,d", net.weights().bytes() / Float.BYTES));
    return facts;
  }

  /** As MLlib writes a model. Spark's own readers make one without contents. */
  static String text(NetModel<?> model, @Nullable Contents contents) {
    Map<String, String> facts = contents == null ? Map.of("uid", model.uid()) : of(model, contents);
    return facts.entrySet().stream()
        .map(Object::toString)
        .collect(joining(", ", model.getClass().getSimpleName() + ": ", ""));
  }

  private static void addColumns(NetModel<?> model, Contents contents, Map<String, String> facts) {
    var parameters = ModelParameters.of((Transformer) model);
    facts.put("inputs", names(List.of(parameters.columns().fieldNames())));
    if (model instanceof NeuralNetClassificationModel classifier) {
      List<String> labels = contents.encoding().labels();
      facts.put("classes", labels.isEmpty() ? "" + classifier.numClasses() : names(labels));
    } else if (model instanceof NeuralNetRegressionModel regressor) {
      facts.put("targets", "" + regressor.numTargets());
    } else if (model instanceof NeuralNetEmbeddingModel embedder) {
      facts.put("embeddingSize", "" + embedder.embeddingSize());
    }
  }

  private static String names(List<String> all) {
    int more = all.size() - MAX_NAMES;
    String end = more > 0 ? Texts.format(" and %,d more]", more) : "]";
    return all.stream().limit(MAX_NAMES).collect(joining(", ", "[", end));
  }
}
