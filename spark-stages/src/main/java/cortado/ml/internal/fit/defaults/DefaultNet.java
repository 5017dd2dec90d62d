package cortado.ml.internal.fit.defaults;

import cortado.ml.internal.fit.rows.PredictorRows;
import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.statistics.SparseCounts;
import cortado.ml.internal.input.statistics.Survey;
import cortado.ml.internal.input.statistics.TableSurvey;
import cortado.ml.param.NeuralNetClassifierParams;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.data.TableEncoding;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Bins;
import cortado.runtime.model.Members;
import cortado.runtime.model.Perceptron;
import cortado.runtime.model.PerceptronInputs;
import cortado.runtime.model.SparseFeatures;
import cortado.runtime.model.Target;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The net and the settings that a predictor gets when it names no net, sized from its rows. */
public final class DefaultNet {
  private static final int IMAGE_SIDE = 32;

  /** A wider table, or more outputs, would cost each member too much. */
  private static final int MOST_ENSEMBLE_WIDTH = 512;

  private static final int ENSEMBLE_LAYERS = 3;

  /** The width of an ensemble's layers, from so many rows on. */
  private static final NavigableMap<Long, Integer> ENSEMBLE_WIDTHS =
      new TreeMap<>(Map.of(0L, 64, 500L, 128, 8_000L, 192, 200_000L, 256, 5_000_000L, 512));

  /** A class is rare if it has fewer rows than this, and less than a tenth of an even share. */
  private static final int MOST_RARE_ROWS = 1000;

  /** The share of the rows whose values a classifier need not tell apart at a feature's far end. */
  private static final double MOST_CUT_OFF = 0.02;

  private static final double MOST_RATE_FACTOR = 30;

  /** A step moves a score in proportion to its inputs, so their number limits the factor. */
  private static final double RATE_FACTOR_INPUTS = 2500;

  /** Ids that interact need long vectors, but each is looked up in few steps. */
  private static final double ID_RATE = 0.03;

  // Factors on the weight decay of such ids, without which their products would learn each row by
  // heart.
  private static final double ID_DECAY = 1.3;
  private static final double LIST_DECAY = 3;

  /** About how many ids a list has. */
  private static final double LIST_LENGTH = 10;

  private final NeuralNetPredictorParams stage;
  private final Survey survey;
  private final List<List<String>> categories;
  private final boolean images;
  private final @Nullable TableSurvey table;
  private final Weights given;
  private final @Nullable SparseFeatures sparse;

  /**
   * {@code given} are weights from files, which the net has to fit and which bring their scaling.
   */
  public DefaultNet(
      NeuralNetPredictorParams stage,
      PredictorRows rows,
      List<List<String>> categories,
      Weights given) {
    this.stage = stage;
    survey = rows.survey();
    this.categories = categories;
    images = rows.hasImages();
    table = rows.table();
    Optional<SparseFeatures> exported = SparseFeatures.of(given);
    SparseCounts counts = survey.sparse();
    sparse =
        exported.orElse(
            counts == null || !given.layers().isEmpty()
                ? null
                : counts.features(stage.getStandardization()));
    this.given = exported.map(features -> features.fromDense(given)).orElse(given);
  }

  /** Returns the weights from files, as the net has them. */
  public Weights given() {
    return given;
  }

  /** Returns the width of the features if the net takes them as sparse, and otherwise 0. */
  public int sparseWidth() {
    return sparse == null ? 0 : survey.width();
  }

  /**
   * A new net.
   *
   * @param scoresRate the factor on the learning rate of its last layer
   */
  public record Built(
      TrainedNet net, List<Double> featureOffsets, List<Double> targetOffsets, double scoresRate) {}

  public Built build(Target target, int classes) {
    int outputs = outputs(target, classes);
    boolean ensemble = isEnsemble(outputs);
    Perceptron net = new Perceptron(ensemble);
    boolean fresh = given.layers().isEmpty();
    List<Double> offsets = List.of();
    boolean numbers = table == null ? !stage.getFeaturesCol().isEmpty() : survey.width() > 0;
    if (images) {
      addImage(stage, net);
    } else if (sparse != null) {
      net.inputs()
          .addFeatures(
              SparseFeatures.INPUT,
              sparse,
              survey.sparse() == null ? 1 : survey.sparse().valuesPerRow());
    } else if (numbers && stage.getStandardization()) {
      Scaling scaling = Scaling.ofFeatures(survey.features(), fresh);
      offsets = scaling.offsets();
      // A class rarely changes far out in a thin tail, but an amount goes on growing there.
      boolean tails =
          fresh
              ? (target instanceof Target.Numbers || scaling.cutOff() > MOST_CUT_OFF)
                  && Arrays.stream(scaling.tails()).anyMatch(scale -> scale > 0)
              : given.layers().containsKey(PerceptronInputs.TAILS);
      Optional<Bins> bins =
          fresh && ensemble
              ? BinEdges.of(survey.features(), scaling, survey.rows())
              : Bins.shapedLike(given);
      net.inputs().addFeatures(scaling.spread(), tails ? scaling.tails() : null, bins.orElse(null));
    } else if (numbers) {
      net.inputs().addFeatures(survey.features().width());
    }
    IntStream.range(0, categories.size())
        .forEach(i -> net.inputs().addCategory(i, categories.get(i).size() + 1));
    if (table != null) {
      addEmbeddings(net, table, ensemble);
    }
    // The embedding of sparse features stands in for one of the layers.
    int[] usual =
        ensemble
            ? ensembleLayers()
            : Arrays.copyOf(net.hiddenLayersFor(outputs), hasSparse() ? 1 : 2);
    int[] hidden = stage.isSet(stage.hiddenLayers()) ? stage.getHiddenLayers() : usual;
    if (IntStream.of(hidden).anyMatch(width -> width < 1) || (ensemble && hidden.length == 0)) {
      throw new BadInputException(
          "hiddenLayers is " + Arrays.toString(hidden) + "; expected widths of 1 or more");
    }
    if (!images && !hasSparse() && !stage.isSet(stage.hiddenLayers())) {
      net.startFlat();
    }
    stage.setDefault(stage.hiddenLayers(), hidden);
    if (target instanceof Target.Numbers loss) {
      Scaling scaling = targets(stage, survey, fresh);
      return new Built(
          net.regressor(hidden, scaling.spread(), loss), offsets, scaling.offsets(), 1);
    }
    // The best epoch comes before the hidden layers have learned a class of few rows. A fast,
    // direct path from the inputs learns it in time.
    boolean shortcut = fresh ? !images && hasRareClass(target) : hasShortcut(hidden);
    boolean ownRate =
        Stream.of(stage.solver(), stage.learningRate(), stage.solverFile()).anyMatch(stage::isSet);
    return new Built(
        net.classifier(hidden, target, outputs, shortcut ? priors(target, outputs) : null),
        offsets,
        List.of(),
        shortcut && fresh && !ownRate
            ? Math.max(
                1, Math.min(MOST_RATE_FACTOR, RATE_FACTOR_INPUTS / (double) net.inputs().width()))
            : 1);
  }

  static void addImage(NeuralNetPredictorParams stage, Perceptron net) {
    net.inputs()
        .addImage(
            stage.getImageResize() > 0 ? stage.getImageResize() : IMAGE_SIDE,
            stage.getStandardization()
                && Stream.of(stage.imageScale(), stage.imageMean(), stage.imageStd())
                    .noneMatch(stage::isSet));
  }

  /** Changes the stage's defaults. It comes before {@link #build}, which reads some. */
  public void tune(Target target, int classes, boolean validates, int workers) {
    int slots =
        table == null
            ? categories.stream().mapToInt(List::size).sum()
            : table.table().columns().stream().mapToInt(ColumnEncoding::indices).sum();
    var size =
        new DefaultSchedule.Size(
            survey.rows(), survey.equivalentRows(), survey.features().width(), slots);
    var schedule = new DefaultSchedule(stage, size, workers);
    if (isEnsemble(outputs(target, classes))) {
      schedule.forEnsemble(validates);
    } else {
      schedule.forPlainNet(images, hasSparse(), validates);
    }
  }

  /** Two classes get one logit. {@code classes} counts only for one class in each row. */
  public int outputs(Target target, int classes) {
    if (!(target instanceof Target.OneClass)) {
      return survey.labels().centres().length;
    }
    if (classes > ClassNames.MAX_CLASSES) {
      throw new BadInputException(
          "column \"%s\" asks for %d classes; expected at most %d, numbered from 0. StringIndexer numbers classes, and NeuralNetRegressor predicts amounts"
              .formatted(stage.getLabelCol(), classes, ClassNames.MAX_CLASSES));
    }
    return classes == 2 ? 1 : classes;
  }

  private boolean isEnsemble(int outputs) {
    if (!given.layers().isEmpty()) {
      return given.layers().containsKey(Members.INPUTS);
    }
    int columns = table == null ? categories.size() : table.table().width(TableEncoding.CATEGORIES);
    return !images
        && !hasSparse()
        && !stage.isSet(stage.hiddenLayers())
        && stage.getStandardization()
        && (table == null || ids(table).size() < 2)
        // With more features than rows, only the plain net's strong weight decay keeps noise out.
        && survey.width() <= survey.rows()
        && Math.max(survey.width() + 8 * columns, outputs) <= MOST_ENSEMBLE_WIDTH;
  }

  /** The biases in weights from files show their widths, which followed the rows of another fit. */
  private int[] ensembleLayers() {
    List<Blob> first = given.layers().get("hidden1");
    int[] widths = new int[ENSEMBLE_LAYERS];
    Arrays.fill(
        widths,
        first == null
            ? ENSEMBLE_WIDTHS.floorEntry(survey.rows()).getValue()
            : first.get(first.size() - 1).values().length);
    return widths;
  }

  /** Returns the columns that have an input of their own, the longest table first. */
  private static List<ColumnEncoding> ids(TableSurvey columns) {
    return columns.table().columns().stream()
        .filter(
            column -> column.hasVocabulary() && !column.input().equals(TableEncoding.CATEGORIES))
        .sorted(Comparator.comparingInt(column -> -column.indices()))
        .toList();
  }

  public static Scaling targets(NeuralNetPredictorParams stage, Survey survey, boolean mayOffset) {
    return stage.getStandardization()
        ? Scaling.ofTargets(survey, mayOffset && stage.getOutputBlob().isEmpty())
        : Scaling.none(survey.targets().width());
  }

  private boolean hasSparse() {
    return sparse != null || (table != null && !table.sparse().isEmpty());
  }

  private void addEmbeddings(Perceptron net, TableSurvey columns, boolean ensemble) {
    columns
        .sparse()
        .forEach(
            (input, counts) ->
                net.inputs()
                    .addFeatures(
                        input, counts.features(stage.getStandardization()), counts.valuesPerRow()));
    List<ColumnEncoding> shared = columns.table().of(TableEncoding.CATEGORIES);
    if (!shared.isEmpty()) {
      net.inputs().addCategories(shared);
    }
    List<ColumnEncoding> ids = ids(columns);
    if (ids.size() < 2) {
      // An id has too few rows to do with an ensemble's slight decay.
      boolean slight =
          ensemble && !stage.isSet(stage.weightDecay()) && !stage.isSet(stage.solverFile());
      net.inputs().addIds(ids, 1, column -> slight ? 1 / DefaultSchedule.ENSEMBLE_DECAY : 1);
      return;
    }
    boolean ownSolver = stage.isSet(stage.solver()) || stage.isSet(stage.solverFile());
    double rate =
        ownSolver
            ? 1
            : Math.max(
                1,
                Math.min(ID_RATE / stage.getLearningRate(), ID_RATE / DefaultSchedule.PLAIN_RATE));
    double usual =
        ids.stream()
            .filter(column -> column.kind() == ColumnEncoding.Kind.CATEGORY)
            .mapToInt(ColumnEncoding::indices)
            .average()
            .orElse(0);
    // An id that is in several products has more ways to fit noise.
    double decay = ID_DECAY * (ids.size() > 2 ? Math.sqrt(2) : 1) * stepsPerVisit(usual);
    net.inputs()
        .addIds(
            ids,
            rate,
            column ->
                column.kind() == ColumnEncoding.Kind.LIST
                    ? LIST_DECAY * stepsPerVisit(column.indices() / LIST_LENGTH)
                    : decay);
  }

  /**
   * A lazy table's row decays only when a step looks it up, so it has to decay by that much more.
   */
  private double stepsPerVisit(double rows) {
    return stage.getLazyEmbeddings() ? Math.max(1, rows / stage.getBatchSize()) : 1;
  }

  private boolean hasRareClass(Target target) {
    double even = 1.0 / (target instanceof Target.Tags ? 2 : survey.classes().size());
    return shares(target).values().stream()
        .anyMatch(
            share ->
                share > 0 && share < even / 10 && share * (double) survey.rows() < MOST_RARE_ROWS);
  }

  /** Returns the scores that predict each class's share, to which a row of each is added. */
  private double[] priors(Target target, int outputs) {
    double[] priors = new double[outputs];
    if (stage instanceof NeuralNetClassifierParams classifier
        && classifier.getClassWeight().equals("none")) {
      Map<Integer, Double> shares = shares(target);
      boolean logits = target instanceof Target.Tags || outputs == 1;
      double row = 1.0 / (double) survey.rows();
      for (int i = 0; i < outputs; i++) {
        double share =
            shares.getOrDefault(logits && target instanceof Target.OneClass ? 1 : i, 0.0);
        priors[i] = Math.log((share + row) / (logits ? 1 - share + row : 1));
      }
    }
    return priors;
  }

  /** Returns the share of the weight that has each class or label. */
  private Map<Integer, Double> shares(Target target) {
    Map<Integer, Double> shares = survey.classes();
    double total = shares.values().stream().mapToDouble(weight -> weight).sum();
    shares.replaceAll((label, weight) -> weight / total);
    if (target instanceof Target.Tags) {
      double[] means = survey.labels().centres();
      IntStream.range(0, means.length).forEach(i -> shares.put(i, means[i]));
    }
    return shares;
  }

  private boolean hasShortcut(int[] hidden) {
    List<Blob> head =
        given
            .layers()
            .getOrDefault(
                Perceptron.SCORES, given.layers().getOrDefault(Members.SCORES, List.of()));
    return hidden.length > 0
        && head.size() == 2
        && head.get(0).values().length
            > (long) head.get(1).values().length * hidden[hidden.length - 1];
  }
}
