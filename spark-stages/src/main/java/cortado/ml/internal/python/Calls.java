package cortado.ml.internal.python;

import static java.util.Objects.requireNonNull;

import cortado.ml.AccuracyEvaluator;
import cortado.ml.NetModel;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetEmbeddingModel;
import cortado.ml.NeuralNetModel;
import cortado.ml.NeuralNetRegressionModel;
import cortado.ml.NeuralNetRegressor;
import cortado.ml.SqlFunctions;
import cortado.ml.TrainingProgress;
import cortado.ml.TrainingSummary;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.NetOwner;
import cortado.ml.internal.report.ModelTables;
import cortado.runtime.BadInputException;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.CaffeNet;
import java.io.IOException;
import java.io.Serializable;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.PredictionModel;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * All that Python can ask of the JVM. The lists are closed, since a Connect client writes the
 * requests.
 *
 * <p>{@code held} is the stage that an earlier {@link #make} gave Python, if any. No call changes
 * it. {@code data} is the call's rows, or else any frame of the caller's session.
 */
public final class Calls {
  private Calls() {}

  /** Returns the Java twin of a Python stage. */
  public static Params stage(@Nullable Params held, String request) {
    return Request.parse(request).stage(held);
  }

  public static Dataset<Row> transform(@Nullable Params held, String request, Dataset<?> data) {
    return ((Transformer) stage(held, request)).transform(data);
  }

  /** Runs a call that gives a new stage. {@code initial} is what Python holds of that model. */
  public static Params make(
      @Nullable Params held, String json, Dataset<?> data, @Nullable Params initial) {
    Request request = Request.parse(json);
    SparkSession session = data.sparkSession();
    return switch (request.method()) {
      case "load" -> request.reader().session(session).load(request.text(0));
      case "fit" -> {
        // Python calls on a thread of its own.
        SparkSession.setActiveSession(session);
        yield RunningFit.of(session, request.text(0))
            .run(
                request.args().path(1).asBoolean(),
                request.args().path(2).asBoolean(),
                listener -> withListener(request.stage(held), listener).fit(data));
      }
      case "pretrained" -> pretrained(request.stage(held));
      case "setInitialModel" ->
          withInitialModel(request.stage(held), Request.parse(request.text(0)).stage(initial));
      default -> throw request.unknownMethod();
    };
  }

  /** Runs a call that gives a value, and returns that as JSON. */
  public static String answer(@Nullable Params held, String json, Dataset<?> data) {
    Request request = Request.parse(json);
    return PythonValues.write(
        switch (request.method()) {
          case "progress" -> RunningFit.of(data.sparkSession(), request.text(0)).takeProgress();
          case "cancel" -> done(RunningFit.of(data.sparkSession(), request.text(0))::cancel);
          default -> namingBadRows(() -> ofStage(request.stage(held), request, data));
        });
  }

  /** Python would get a task's refusal of a row only as part of a failed job's stack trace. */
  private static @Nullable Object namingBadRows(Supplier<@Nullable Object> call) {
    try {
      return call.get();
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      BadInputException cause = ExceptionUtils.throwableOfType(e, BadInputException.class);
      if (cause != null) {
        throw cause;
      }
      throw e;
    }
  }

  private static @Nullable Object ofStage(Params stage, Request request, Dataset<?> data) {
    return switch (request.method()) {
      case "params" -> Answers.params(stage);
      case "toString" -> stage.toString();
      case "save" -> done(() -> save((MLWritable) stage, request, data.sparkSession()));
      case "accuracy" -> ((AccuracyEvaluator) stage).evaluate(data);
      case "accuracyByLabel" -> ((AccuracyEvaluator) stage).accuracyByLabel(data);
      default -> {
        if (stage instanceof NetModel<?> model) {
          yield ofModel(model, request, data);
        }
        throw request.unknownMethod();
      }
    };
  }

  private static @Nullable Object ofModel(NetModel<?> model, Request request, Dataset<?> data) {
    return switch (request.method()) {
      case "description" -> model.description();
      case "settings" -> ModelTables.settings(model, request.args().path(0).asBoolean());
      case "net" -> fitted(model).net().spec() instanceof CaffeNet ? model.getNet() : null;
      case "register" ->
          done(
              () ->
                  SqlFunctions.register(
                      data.sparkSession(), request.text(0), (Transformer) model, request.texts(1)));
      case "hasSummary" -> model.hasSummary();
      case "summary" -> model.hasSummary() ? Answers.summary(model.summary()) : null;
      case "invalidRows" -> model.invalidRows();
      case "truncatedTexts" -> model.truncatedTexts();
      case "unseenCategories" -> model.unseenCategories();
      case "baseModelOrigin" -> model.baseModelOrigin();
      case "weightCounts" -> Answers.weightCounts(weights(model));
      case "weights" -> Answers.weights(weights(model), request.args().path(0).asLong());
      case "saveCaffe" -> done(() -> model.saveCaffe(request.text(0)));
      case "saveOnnx" -> done(() -> model.saveOnnx(request.text(0)));
      case "saveHuggingFace" -> done(() -> model.saveHuggingFace(request.text(0)));
      case "embeddingSize" -> ((NeuralNetEmbeddingModel) model).embeddingSize();
      case "numFeatures" -> ((PredictionModel<?, ?>) model).numFeatures();
      case "evaluation", "reportHtml", "saveReport" -> ofSummary(model.summary(), request);
      default -> {
        if (model instanceof NeuralNetClassificationModel classifier) {
          yield ofClassifier(classifier, request, data);
        } else if (model instanceof NeuralNetRegressionModel regressor) {
          yield ofRegressor(regressor, request, data);
        }
        throw request.unknownMethod();
      }
    };
  }

  private static @Nullable Object ofSummary(TrainingSummary summary, Request request) {
    return switch (request.method()) {
      case "evaluation" -> Answers.evaluation(summary.evaluation());
      case "reportHtml" -> summary.reportHtml();
      default -> done(() -> summary.saveReport(request.text(0)));
    };
  }

  private static Object ofClassifier(
      NeuralNetClassificationModel model, Request request, Dataset<?> data) {
    return switch (request.method()) {
      case "numClasses" -> model.numClasses();
      case "evaluate" -> Answers.evaluation(model.evaluate(data));
      case "featureImportances" -> model.featureImportances(data, request.text(0));
      case "predict" -> model.predict(row(request));
      case "predictRaw" -> model.predictRaw(row(request)).toArray();
      case "predictProbability" -> model.predictProbability(row(request)).toArray();
      default -> throw request.unknownMethod();
    };
  }

  private static Object ofRegressor(
      NeuralNetRegressionModel model, Request request, Dataset<?> data) {
    return switch (request.method()) {
      case "numTargets" -> model.numTargets();
      case "evaluate" -> Answers.evaluation(model.evaluate(data));
      case "featureImportances" -> model.featureImportances(data, request.text(0));
      case "predict" -> model.predict(row(request));
      case "predictTargets" -> model.predictTargets(row(request)).toArray();
      default -> throw request.unknownMethod();
    };
  }

  private static Estimator<?> withListener(Params stage, Consumer<TrainingProgress> listener) {
    if (stage instanceof NeuralNetClassifier classifier) {
      return classifier.setProgressListener(listener);
    } else if (stage instanceof NeuralNetRegressor regressor) {
      return regressor.setProgressListener(listener);
    } else if (stage instanceof NeuralNetEmbedder embedder) {
      return embedder.setProgressListener(listener);
    }
    return ((NeuralNet) stage).setProgressListener(listener);
  }

  private static Params pretrained(Params stage) {
    if (stage instanceof NeuralNetClassifier classifier) {
      return classifier.pretrained();
    } else if (stage instanceof NeuralNetRegressor regressor) {
      return regressor.pretrained();
    } else if (stage instanceof NeuralNetEmbedder embedder) {
      return embedder.pretrained();
    }
    return ((NeuralNet) stage).pretrained();
  }

  private static Params withInitialModel(Params stage, Params model) {
    if (stage instanceof NeuralNetClassifier classifier) {
      return classifier.setInitialModel((NeuralNetClassificationModel) model);
    } else if (stage instanceof NeuralNetRegressor regressor) {
      return regressor.setInitialModel((NeuralNetRegressionModel) model);
    } else if (stage instanceof NeuralNetEmbedder embedder) {
      return embedder.setInitialModel((NeuralNetEmbeddingModel) model);
    }
    return ((NeuralNet) stage).setInitialModel((NeuralNetModel) model);
  }

  private static void save(MLWritable stage, Request request, SparkSession session) {
    MLWriter writer = stage.write().session(session);
    try {
      (request.args().path(1).asBoolean() ? writer.overwrite() : writer).save(request.text(0));
    } catch (IOException e) {
      throw new BadInputException(String.valueOf(e.getMessage()), e);
    }
  }

  private static Weights weights(NetModel<?> model) {
    return fitted(model).net().weights();
  }

  private static FittedNet fitted(NetModel<?> model) {
    return ((NetOwner) model.write()).net();
  }

  private static Serializable row(Request request) {
    return requireNonNull(PythonValues.cell(request.args().path(0)));
  }

  private static @Nullable Object done(Runnable action) {
    action.run();
    return null;
  }
}
