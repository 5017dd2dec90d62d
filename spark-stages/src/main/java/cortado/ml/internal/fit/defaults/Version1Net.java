package cortado.ml.internal.fit.defaults;

import static org.apache.spark.ml.functions.vector_to_array;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.checkpoint.CheckpointFolder;
import cortado.ml.internal.fit.rows.PredictorRows;
import cortado.ml.internal.input.Centring;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.statistics.FloatSpreads;
import cortado.ml.internal.input.statistics.Survey;
import cortado.ml.internal.input.statistics.Vocabularies;
import cortado.ml.internal.model.Encoding;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.data.Field;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Perceptron;
import cortado.runtime.model.Spread;
import cortado.runtime.model.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;

/**
 * The default net of the fits that wrote checkpoints of version 1, with its scaling, categories and
 * schedule. A checkpoint is found by a hash of all these, so they are worked out from the rows
 * again, and none of their numbers may change.
 */
public final class Version1Net {

  private final NeuralNetPredictorParams stage;
  private final PredictorRows rows;

  public Version1Net(NeuralNetPredictorParams stage, PredictorRows rows) {
    this.stage = stage;
    this.rows = rows;
  }

  /** Whether a checkpoint folder, if one is named, has a fit of this net. */
  public static boolean isIn(String folder, Dataset<?> data) {
    return !folder.isEmpty()
        && CheckpointFolder.version1In(folder, HadoopStorage.settings(data.sparkSession()), true)
            .stream()
            .anyMatch(
                identity ->
                    identity
                        .getOrDefault("layer \"scores\"", "")
                        .matches(".*param \\{ \\} param \\{ decay_mult: 0.0 \\}.*\"xavier\".*"));
  }

  /** Every value has an embedding. */
  public List<List<String>> vocabularies() {
    return Vocabularies.of(
        rows.split().training(), List.of(stage.getCategoricalCols()), null, functions.lit(1));
  }

  /** An empty cell gets the mean of its column in all rows. */
  public List<Double> fills() {
    return rows
        .split()
        .all()
        .select(Columns.named(stage.getFeaturesCol()).as("features"))
        .filter("features is not null")
        .select(functions.posexplode(vector_to_array(functions.col("features"), "float64")))
        .filter("not isnan(col) and pos < " + rows.unfilled())
        .groupBy("pos")
        .avg("col")
        .orderBy("pos")
        .collectAsList()
        .stream()
        .map(row -> (double) (float) row.getDouble(1))
        .toList();
  }

  /** Returns the net, and changes the stage's defaults to its schedule. */
  public TrainedNet build(Target target, int outputs, Encoding encoding) {
    Survey survey = rows.survey();
    List<List<String>> categories = encoding.categories();
    tune(survey, categories.stream().mapToInt(List::size).sum());
    boolean numbers = !rows.hasImages() && !stage.getFeaturesCol().isEmpty();
    List<Spread> spreads = spreads(survey, numbers, encoding.fills());
    Perceptron net = Perceptron.version1();
    if (numbers) {
      net.inputs().addFeatures(spreads.get(2));
    } else if (rows.hasImages()) {
      DefaultNet.addImage(stage, net);
      // Those fits did not round the pixels of a resized image.
      if (!stage.isSet(stage.imageRounding())) {
        stage.set(stage.imageRounding(), false);
      }
    }
    IntStream.range(0, categories.size())
        .forEach(i -> net.inputs().addCategory(i, categories.get(i).size() + 1));
    stage.setDefault(stage.hiddenLayers(), net.hiddenLayersFor(outputs));
    return target instanceof Target.Numbers loss
        ? net.regressor(stage.getHiddenLayers(), spreads.get(1), loss)
        : net.classifier(stage.getHiddenLayers(), target, outputs, null);
  }

  /** Returns those of the weight, the label, and any features that are numbers. */
  private List<Spread> spreads(Survey survey, boolean numbers, List<Double> fills) {
    List<ColumnReader> readers = new ArrayList<>();
    readers.add(ColumnReader.ofWeights(rows.schema(), stage.getWeightCol()));
    var label = new Field("label", survey.labels().centres().length);
    readers.add(ColumnReader.of(rows.schema(), stage.getLabelCol(), label, rows.labelRange()));
    if (numbers) {
      readers.add(
          ColumnReader.of(
              rows.schema(),
              stage.getFeaturesCol(),
              new Field("features", survey.width()),
              null,
              new Centring(fills, List.of())));
    }
    return stage.getStandardization()
        ? FloatSpreads.of(rows.split().training(), readers)
        : readers.stream().map(reader -> Spread.none(reader.field().width())).toList();
  }

  private void tune(Survey survey, int categories) {
    stage.setDefault(stage.batchSize(), Math.max(64, Math.min(categories / 100, 4096)));
    stage.setDefault(stage.lazyEmbeddings(), categories > 1000);
    double steps = Math.ceil((double) survey.rows() / stage.getBatchSize());
    int epochs = (int) Math.ceil((rows.hasImages() ? 300 : 1500) / steps);
    stage.setDefault(stage.epochs(), Math.max(10, Math.min(epochs, 300)));
    stage.setDefault(stage.learningRate(), 2e-3);
    stage.setDefault(stage.lrPolicy(), "cosine");
    stage.setDefault(stage.weightDecay(), 2 / Math.max(survey.equivalentRows(), 100));
  }
}
