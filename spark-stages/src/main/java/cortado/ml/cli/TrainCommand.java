package cortado.ml.cli;

import cortado.ml.Evaluation;
import cortado.ml.NetModel;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetRegressionModel;
import cortado.ml.NeuralNetRegressor;
import cortado.ml.NeuralNetSetters;
import cortado.ml.TrainingSummary;
import cortado.ml.cli.data.UserPaths;
import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.fit.defaults.Version1Net;
import cortado.ml.param.BaseModelParams;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.tables.FeatureChoice;
import cortado.ml.tables.FeatureRules;
import cortado.ml.tables.LabelDecoder;
import cortado.ml.tables.LabelRules;
import cortado.ml.tables.TableEncoder;
import cortado.runtime.BadInputException;
import cortado.runtime.format.caffe.SolverFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PredictionModel;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "train",
    description =
        "Fit a net to a table, texts or images, and save it as a Spark pipeline with a report.")
final class TrainCommand extends SparkCommand {
  @Option(
      names = "--out",
      required = true,
      paramLabel = "DIR",
      description = "The folder for the model and its report.html.")
  String out = "";

  @Option(
      names = "--overwrite",
      description = "Replace an earlier model, once the new one is whole.")
  boolean overwrite;

  @Mixin ColumnOptions columns = new ColumnOptions();

  @Option(
      names = "--net",
      paramLabel = "F",
      description = "A prototxt or an ONNX model; by default the net is sized from the data.")
  String net = "";

  @Option(
      names = "--base-model",
      paramLabel = "M",
      description =
          "A Hugging Face model to fine-tune on a column of texts or images: a folder, or a hub"
              + " name.")
  String baseModel = "";

  @Option(names = "--solver", paramLabel = "F", description = "A Caffe solver file.")
  String solver = "";

  @Option(
      names = "--weights",
      paramLabel = "F",
      description = "A caffemodel, an ONNX model or a saved model to start from.")
  String weights = "";

  @Option(names = "--epochs", paramLabel = "N", description = "Passes over the rows.")
  @Nullable Integer epochs;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Decides the first weights and the order of the rows.")
  @Nullable Long seed;

  @Mixin SetOption set = new SetOption();

  @Override
  void run(SparkSession session) throws IOException {
    Stream<Path> files =
        Stream.concat(
                Stream.of(net, solver, weights, baseModel, set.value("baseModel")), set.paths())
            .filter(name -> !name.isEmpty())
            .map(name -> UserPaths.parse("the file", name));
    try (var destination = destination(session, out, overwrite, files)) {
      SavedPipeline initial = initial(session);
      Dataset<Row> rows =
          data.read(
              session,
              initial != null && initial.model() instanceof PredictionModel<?, ?> model
                  ? model.numFeatures()
                  : 0,
              err()::println);
      Optional<TableEncoder> earlier =
          Optional.ofNullable(initial).flatMap(pipeline -> pipeline.stage(TableEncoder.class));
      if (earlier.isPresent()) {
        columns.requireNoOtherRules(weights, hasNewHead());
      }
      TableEncoder encoder =
          new TrainingTable(data, columns, err()::println)
              .encoder(rows, start(rows, initial), earlier, hasNewHead());
      FeatureRules features = encoder.getOrDefault(encoder.featureRules());
      LabelRules rules = encoder.getOrDefault(encoder.labelRules());
      describe(features, encoder.getOrDefault(encoder.labelCol()), rules);
      if (!encoder.getOrDefault(encoder.textPairCol()).isEmpty()) {
        printf("  paired with %s%n", encoder.getOrDefault(encoder.textPairCol()));
      }

      boolean decoded = !rules.type().isEmpty();
      String prediction = SavedPipeline.free("prediction", rows);
      NetModel<?> model = fit(rows, encoder, initial, decoded ? LabelDecoder.CLASS : prediction);
      // Later rows may have another locale, and the user says anew what to do with bad ones.
      encoder.clear(encoder.locale()).clear(encoder.lenient());
      encoder.set(encoder.featureRules(), features.afterFit(model.unseenCategories().keySet()));
      List<Transformer> stages =
          new ArrayList<>(
              List.of(encoder, (Transformer) model.setHandleInvalid("error").setDevice("auto")));
      if (decoded) {
        var decoder = new LabelDecoder();
        decoder.set(decoder.labelRules(), rules).set(decoder.predictionCol(), prediction);
        stages.add(decoder);
      }
      new PipelineModel(Identifiable.randomUID("pipeline"), stages)
          .write()
          .session(session)
          .save(destination.draft());
      model.summary().saveReport(destination.draft() + "/report.html");
      destination.commit();
      report(model.summary());
    }
  }

  private @Nullable SavedPipeline initial(SparkSession session) throws IOException {
    if (weights.isEmpty()) {
      return null;
    }
    var path = new Path(weights);
    var files = UserPaths.fileSystem(session, path);
    return files.exists(path) && files.getFileStatus(path).isDirectory()
        ? SavedPipeline.load(session, "--weights", weights)
        : null;
  }

  private FeatureChoice.Start start(Dataset<Row> rows, @Nullable SavedPipeline initial) {
    if (!(baseModel + set.value("baseModel")).isEmpty()
        || (initial != null && !initial.model().baseModelOrigin().isEmpty())) {
      return FeatureChoice.Start.BASE_MODEL;
    }
    String solverFile = solver.isEmpty() ? set.value("solverFile") : solver;
    SolverFile file =
        solverFile.isEmpty()
            ? null
            : new SolverFile(HadoopStorage.of(rows.sparkSession()), solverFile);
    if (initial != null
        || !(net + set.value("net") + set.value("netFile")).isEmpty()
        || (file != null && file.namesANet())) {
      return FeatureChoice.Start.NET;
    }
    return (weights + set.value("weightsFile")).isEmpty()
            && (file == null || file.weightFiles().isEmpty())
            && !Version1Net.isIn(set.value("checkpointDir"), rows)
        ? FeatureChoice.Start.NOTHING
        : FeatureChoice.Start.WEIGHTS;
  }

  private boolean hasNewHead() {
    return set.value("newHead").equals("true");
  }

  private NetModel<?> fit(
      Dataset<Row> rows, TableEncoder encoder, @Nullable SavedPipeline initial, String prediction) {
    NetModel<?> start = initial == null ? null : initial.model();
    try (var display = new ProgressDisplay()) {
      if (encoder.getOrDefault(encoder.labelRules()).amounts()) {
        var regressor =
            new NeuralNetRegressor().setProgressListener(display).setPredictionCol(prediction);
        if (start != null) {
          regressor.setInitialModel(as(NeuralNetRegressionModel.class, start));
        }
        return configured(regressor, encoder, start == null).fit(parsed(rows, encoder));
      }
      var classifier =
          new NeuralNetClassifier()
              .setProgressListener(display)
              .setPredictionCol(prediction)
              .setPredictedLabelCol(LabelDecoder.NAME)
              .setRawPredictionCol(SavedPipeline.free("rawPrediction", rows))
              .setProbabilityCol(SavedPipeline.free("probability", rows));
      if (start != null) {
        classifier.setInitialModel(as(NeuralNetClassificationModel.class, start));
      }
      return configured(classifier, encoder, start == null).fit(parsed(rows, encoder));
    }
  }

  private <M> M as(Class<M> type, NetModel<?> model) {
    if (!type.isInstance(model)) {
      throw new BadInputException(
          "--weights %s holds a %s; expected a %s for this task, a caffemodel or an ONNX model"
              .formatted(weights, model.getClass().getSimpleName(), type.getSimpleName()));
    }
    return type.cast(model);
  }

  private <
          E extends
              NeuralNetSetters<E> & NeuralNetPredictorParams.Setters<E>
                  & BaseModelParams.Setters<E>>
      E configured(E stage, TableEncoder encoder, boolean weightsAreAFile) {
    stage.setWeightsFile(weightsAreAFile ? weights : "");
    stage.setDevice(device.name()).setHandleInvalid(data.handleInvalid());
    encoder.feed(stage);
    if (!net.isEmpty()) {
      stage.setNetFile(net);
    }
    if (!baseModel.isEmpty()) {
      stage.setBaseModel(baseModel);
    }
    if (!solver.isEmpty()) {
      stage.setSolverFile(solver);
    }
    if (epochs != null) {
      stage.setEpochs(positive("--epochs", epochs));
    }
    if (seed != null) {
      stage.setSeed(seed);
    }
    set.applyTo(stage);
    return stage;
  }

  private void describe(FeatureRules features, String column, LabelRules rules) {
    String target =
        rules.amounts()
            ? "as a number (--task classify makes it a class)"
            : rules.classes().isEmpty()
                ? "as a class"
                : "as one of " + rules.classes().size() + " classes, " + shown(rules.classes());
    printf("Predicting \"%s\" %s%n", column, target);
    Set<String> categories = Set.copyOf(features.categorical());
    List<String> numbers =
        features.columns().stream().filter(name -> !categories.contains(name)).toList();
    if (!numbers.isEmpty()) {
      printf("  from %s%n", shown(numbers));
    }
    if (!categories.isEmpty()) {
      printf("  from the categories in %s%n", shown(features.categorical()));
    }
  }

  private void report(TrainingSummary summary) {
    if (summary.skippedRows() > 0) {
      printf("Skipped %d invalid rows%n", summary.skippedRows());
    }
    Evaluation evaluation = summary.evaluation();
    Map.Entry<String, Double> first = evaluation.metrics().entrySet().iterator().next();
    printf("Saved the model and its report.html in %s%n", out);
    printf(
        "%s %s %.4f on %d rows after %d epochs%n",
        summary.hasValidation() ? "validation" : "training",
        first.getKey(),
        first.getValue(),
        evaluation.rows(),
        summary.bestEpoch());
  }

  private static String shown(List<String> items) {
    return StringUtils.abbreviateMiddle(String.join(", ", items), " ... ", 200);
  }
}
