package cortado.ml.internal.python;

import com.fasterxml.jackson.databind.JsonNode;
import cortado.ml.AccuracyEvaluator;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetEmbeddingModel;
import cortado.ml.NeuralNetModel;
import cortado.ml.NeuralNetRegressionModel;
import cortado.ml.NeuralNetRegressor;
import cortado.ml.param.Stages;
import cortado.ml.tables.LabelDecoder;
import cortado.ml.tables.TableEncoder;
import cortado.runtime.BadInputException;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.StreamSupport;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.MLReader;
import org.jspecify.annotations.Nullable;

/**
 * One call from Python.
 *
 * @param type the name of the stage's class
 * @param params all Params that are set, or JSON's null to leave them as they are
 */
record Request(String type, String uid, JsonNode params, String method, JsonNode args) {
  /** The only classes that a client can name. */
  private static final Map<Class<? extends Params>, Supplier<MLReader<? extends Params>>> READERS =
      Map.ofEntries(
          Map.entry(NeuralNetClassifier.class, NeuralNetClassifier::read),
          Map.entry(NeuralNetClassificationModel.class, NeuralNetClassificationModel::read),
          Map.entry(NeuralNetRegressor.class, NeuralNetRegressor::read),
          Map.entry(NeuralNetRegressionModel.class, NeuralNetRegressionModel::read),
          Map.entry(NeuralNetEmbedder.class, NeuralNetEmbedder::read),
          Map.entry(NeuralNetEmbeddingModel.class, NeuralNetEmbeddingModel::read),
          Map.entry(NeuralNet.class, NeuralNet::read),
          Map.entry(NeuralNetModel.class, NeuralNetModel::read),
          Map.entry(AccuracyEvaluator.class, AccuracyEvaluator::read),
          Map.entry(TableEncoder.class, TableEncoder::read),
          Map.entry(LabelDecoder.class, LabelDecoder::read));

  static Request parse(String json) {
    JsonNode fields = PythonValues.parse(json);
    return new Request(
        fields.path("type").asText(),
        fields.path("uid").asText(),
        fields.path("params"),
        fields.path("method").asText(),
        fields.path("args"));
  }

  /** Returns a copy of the stage that Python holds, or else a new one, with Python's Params. */
  Params stage(@Nullable Params held) {
    Params stage = held == null ? Stages.create(kind().getKey(), uid) : held.copy(ParamMap.empty());
    if (params.isObject()) {
      for (Param<?> param : stage.params()) {
        stage.clear(param);
      }
      for (var given : params.properties()) {
        if (!stage.hasParam(given.getKey())) {
          throw unknown("Param", given.getKey());
        }
        Param<Object> param = stage.getParam(given.getKey());
        Object value = PythonValues.valueOf(param, given.getValue());
        // Spark's own message would not say what is valid.
        if (!(Boolean) param.isValid().apply(value)) {
          throw new BadInputException(
              "%s has the invalid value %s; expected %s"
                  .formatted(param.name(), given.getValue(), param.doc()));
        }
        stage.set(param, value);
      }
    }
    return stage;
  }

  MLReader<? extends Params> reader() {
    return kind().getValue().get();
  }

  String text(int index) {
    return args.path(index).asText();
  }

  String[] texts(int index) {
    return StreamSupport.stream(args.path(index).spliterator(), false)
        .map(JsonNode::asText)
        .toArray(String[]::new);
  }

  BadInputException unknownMethod() {
    return unknown("method", method);
  }

  private Map.Entry<Class<? extends Params>, Supplier<MLReader<? extends Params>>> kind() {
    return READERS.entrySet().stream()
        .filter(entry -> entry.getKey().getName().equals(type))
        .findFirst()
        .orElseThrow(() -> unknown("stage", type));
  }

  private BadInputException unknown(String what, String name) {
    return new BadInputException(
        "Cortado's jar has no %s \"%s\" for this call; expected the jar of the Python package's release"
            .formatted(what, name));
  }
}
