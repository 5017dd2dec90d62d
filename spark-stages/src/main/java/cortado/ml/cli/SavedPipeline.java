package cortado.ml.cli;

import cortado.ml.NetModel;
import cortado.ml.cli.data.DataOptions;
import cortado.ml.cli.data.ImageFolder;
import cortado.ml.cli.data.RootCause;
import cortado.ml.cli.data.UserPaths;
import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.input.Columns;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.tables.Notation;
import cortado.ml.tables.TableEncoder;
import cortado.ml.tables.TableProfile;
import cortado.runtime.BadInputException;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PredictionModel;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;

/**
 * What {@code --model} names: a saved pipeline with one of Cortado's models, or such a model alone.
 */
record SavedPipeline(List<Transformer> stages, NetModel<?> model) {
  static SavedPipeline load(SparkSession session, String flag, String folder) throws IOException {
    var metadata = new Path(UserPaths.parse(flag, folder), "metadata");
    if (!UserPaths.fileSystem(session, metadata).exists(metadata)) {
      throw new BadInputException(
          flag + " " + folder + " is not a saved model; expected a folder such as train writes");
    }
    Object saved;
    try {
      saved = DefaultParamsReader.loadParamsInstance(folder, session);
    } catch (Exception e) { // Scala throws its own without declaring them.
      throw new BadInputException(
          flag + " " + folder + " cannot be loaded: " + RootCause.message(e), e);
    }
    List<Transformer> stages =
        saved instanceof PipelineModel pipeline
            ? List.of(pipeline.stages())
            : saved instanceof Transformer one ? List.of(one) : List.of();
    NetModel<?> last =
        (NetModel<?>)
            stages.stream()
                .filter(NetModel.class::isInstance)
                .reduce((earlier, later) -> later)
                .orElseThrow(
                    () ->
                        new BadInputException(
                            flag + " " + folder + " holds none of Cortado's fitted models"));
    String first =
        saved instanceof PipelineModel
            ? "%s/stages/%s_%s"
                .formatted(folder, "0".repeat(("" + stages.size()).length()), stages.get(0).uid())
            : folder;
    Optional<TableEncoder> parser =
        RawColumnsModel.encoderFor(stages.get(0), HadoopStorage.of(session), first);
    return new SavedPipeline(
        Stream.<Transformer>concat(parser.stream(), stages.stream()).toList(), last);
  }

  /** Returns a name for a new column that the rows do not have. */
  static String free(String name, Dataset<Row> rows) {
    return Columns.exists(rows.schema(), name) ? free(name + "_", rows) : name;
  }

  <T> Optional<T> stage(Class<T> type) {
    return stages.stream().filter(type::isInstance).map(type::cast).findFirst();
  }

  /** Reads the command's rows, and sets the stages up for them. */
  Dataset<Row> read(SparkSession session, DataOptions data, String device, Consumer<String> say)
      throws IOException {
    model.setDevice(device).setHandleInvalid(data.handleInvalid());
    Optional<TableEncoder> encoder = stage(TableEncoder.class);
    int width =
        model instanceof PredictionModel<?, ?> predictor
                && (encoder.isPresent() || stages.size() == 1)
            ? predictor.numFeatures()
            : 0;
    Dataset<Row> rows = data.read(session, width, say);
    if (encoder.isPresent()) {
      TableEncoder table = encoder.get();
      table.set(table.locale(), data.locale());
      table.set(table.lenient(), data.isLenient());
      table
          .getOrDefault(table.featureRules())
          .columns()
          .forEach(name -> data.column(rows, "the model's features", name));
    } else if (model instanceof NeuralNetPredictorParams predictor
        && stages.size() == 1
        && data.isImageFolder()) {
      predictor.set(predictor.featuresCol(), ImageFolder.IMAGE);
    }
    if (model instanceof NeuralNetPredictorParams) {
      for (Transformer stage : stages) {
        for (String output : List.of("rawPredictionCol", "probabilityCol", "predictionCol")) {
          if (stage.hasParam(output)
              && stage.getOrDefault(stage.getParam(output)) instanceof String name) {
            stage.set(output, free(name, rows));
          }
        }
      }
    }
    return rows;
  }

  /** Settles how the text in the features is written, and returns that. */
  Notation settleFeatures(Dataset<Row> rows, DataOptions data) {
    Optional<TableEncoder> encoder = stage(TableEncoder.class);
    if (encoder.isEmpty()) {
      return Notation.UNKNOWN;
    }
    Map<String, TableProfile.Role> roles = new TrainedColumns(encoder.get()).features();
    roles
        .keySet()
        .removeIf(name -> !(Columns.find(rows.schema(), name).dataType() instanceof StringType));
    return roles.isEmpty() ? Notation.UNKNOWN : settle(rows, data, roles, "").notation();
  }

  /**
   * Looks at the columns that have a role, and has the encoder read their text as it is written.
   */
  TableProfile settle(
      Dataset<Row> rows, DataOptions data, Map<String, TableProfile.Role> roles, String classes) {
    TableEncoder encoder = stage(TableEncoder.class).orElseThrow();
    TableProfile table = data.profile(rows, roles, classes, new TrainedColumns(encoder).notation());
    encoder.set(encoder.notation(), table.notation()).set(encoder.decimalComma(), false);
    return table;
  }

  /** Returns the columns that the stages read as images: those that they cannot do without. */
  List<String> imageColumns(Dataset<Row> rows) {
    return Stream.of(rows.schema().fields())
        .filter(Columns::holdsImages)
        .map(StructField::name)
        .filter(name -> !accepts(rows.drop(name)))
        .toList();
  }

  private boolean accepts(Dataset<Row> rows) {
    try {
      transform(rows);
      return true;
    } catch (BadInputException missing) {
      return false;
    }
  }

  Dataset<Row> transform(Dataset<Row> rows) {
    return apply(stages, rows);
  }

  /** Returns, under the table's own names, the columns in which scoring met unknown categories. */
  private Map<String, Long> unseenCategories() {
    Map<String, Long> counts = new LinkedHashMap<>();
    Optional<TableEncoder> encoder = stage(TableEncoder.class);
    model
        .unseenCategories()
        .forEach(
            (column, count) -> {
              if (count > 0) {
                counts.put(encoder.map(table -> table.sourceOf(column)).orElse(column), count);
              }
            });
    return counts;
  }

  void noteUnseenCategories(Consumer<String> say) {
    unseenCategories()
        .forEach(
            (column, count) ->
                say.accept(
                    "Column \"%s\" is empty, or has a value that was unseen or rare in training, in %d rows. The model takes those for one category."
                        .formatted(column, count)));
  }

  /** Applies only the stages before the model. */
  Dataset<Row> prepare(Dataset<Row> rows) {
    return apply(stages.subList(0, stages.indexOf((Transformer) model)), rows);
  }

  private static Dataset<Row> apply(List<Transformer> stages, Dataset<Row> rows) {
    Dataset<Row> result = rows;
    for (Transformer stage : stages) {
      try {
        result = stage.transform(result);
      } catch (BadInputException e) {
        throw e;
      } catch (Exception e) { // MLlib's stages refuse a schema in several ways.
        throw new BadInputException(
            "the stage " + stage.uid() + " refuses the data: " + RootCause.message(e), e);
      }
    }
    return result;
  }
}
