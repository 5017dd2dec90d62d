package cortado.ml.internal.fit;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.distributed.Fit;
import cortado.ml.internal.distributed.journal.DistributedConfig;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.param.NeuralNetParams;
import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import cortado.runtime.Weights;
import cortado.runtime.format.NetSources;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.caffe.SolverFile;
import cortado.runtime.format.export.CaffeExport;
import cortado.runtime.format.onnx.OnnxNet;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.optim.SolverSettings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.ml.param.Param;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An estimator's Params and files, read once and reconciled: a set Param, else the solver file,
 * else the default.
 */
public final class FitSettings {
  private static final Logger LOG = LoggerFactory.getLogger(FitSettings.class);

  private final NeuralNetParams stage;
  private final Storage storage;
  private final @Nullable SolverFile file;
  private final @Nullable FittedNet initial;

  /** What stands in for the net of an ONNX file; see {@link ConvertedFit}. */
  private final @Nullable TrainedNet converted;

  public FitSettings(NeuralNetParams stage, Storage storage, @Nullable FittedNet initial) {
    this(stage, storage, initial, null);
  }

  private FitSettings(
      NeuralNetParams stage,
      Storage storage,
      @Nullable FittedNet initial,
      @Nullable TrainedNet converted) {
    this.converted = converted;
    this.initial = initial;
    this.stage = stage;
    this.storage = storage;
    file = stage.isSet(stage.solverFile()) ? new SolverFile(storage, stage.getSolverFile()) : null;
  }

  /** Also takes the checkpoints that the fit may resume from into account. */
  static FitSettings forFit(NeuralNetParams stage, Dataset<?> data, @Nullable FittedNet initial) {
    Configuration hadoop = HadoopStorage.settings(data.sparkSession());
    return new FitSettings(
        stage,
        new HadoopStorage(hadoop),
        initial,
        ConvertedFit.netToResume(stage, hadoop).orElse(null));
  }

  /** Whether a Param, the solver file or an initial model gives the net. */
  boolean hasNet() {
    return stage.isSet(stage.net())
        || stage.isSet(stage.netFile())
        || initial != null
        || (file != null && file.namesANet());
  }

  long seed() {
    return stage.isSet(stage.seed()) || file == null
        ? stage.getSeed()
        : file.seed().orElse(stage.getSeed());
  }

  /** Returns the self-contained net. */
  public NetSpec spec() {
    return completed(namedNet().spec());
  }

  /** Returns the net with whatever weights it starts from. */
  public TrainedNet net() {
    TrainedNet named = namedNet();
    NetSpec spec = completed(named.spec());
    return new TrainedNet(
        spec,
        named.weights().plus(givenWeights()),
        initial == null ? List.of() : initial.net().images());
  }

  /** Returns the initial model's weights, with those of the files over them. */
  Weights givenWeights() {
    return weightFiles().stream()
        .map(
            name ->
                NetSources.weights(storage, name, List.of(stage.getInputShapes()), isImported()))
        .reduce(initial == null ? Weights.NONE : initial.net().weights(), Weights::plus);
  }

  /**
   * Returns the categories that {@code saveCaffe} wrote beside the weights, which number their
   * rows.
   */
  Optional<List<List<String>>> givenCategories() {
    return givenEncodings()
        .map(Encoding::categories)
        .filter(categories -> !categories.isEmpty())
        .findFirst();
  }

  /** Likewise for the names of the classes, of which there may be none. */
  List<String> givenLabels() {
    return givenEncodings()
        .map(Encoding::labels)
        .filter(labels -> !labels.isEmpty())
        .findFirst()
        .orElse(List.of());
  }

  private Stream<Encoding> givenEncodings() {
    return weightFiles().stream()
        .map(CaffeExport::columnsFile)
        .filter(storage::exists)
        .map(name -> Encoding.parse(storage.read(name)));
  }

  void warnOfIgnoredFields() {
    if (file != null && !file.ignoredFields().isEmpty()) {
      LOG.warn(
          "{}: these fields have no meaning here: {}",
          stage.getSolverFile(),
          String.join(", ", file.ignoredFields()));
    }
  }

  private boolean isImported() {
    return stage.isSet(stage.netFile())
        ? OnnxFile.isOnnx(stage.getNetFile()) && converted == null
        : !stage.isSet(stage.net()) && initial != null && initial.net().spec() instanceof OnnxNet;
  }

  List<String> weightFiles() {
    if (!stage.getWeightsFile().isEmpty()) {
      return List.of(stage.getWeightsFile());
    }
    return file == null ? List.of() : file.weightFiles();
  }

  private NetSpec completed(NetSpec named) {
    return NetSources.completed(
        file != null && named instanceof CaffeNet caffe ? file.staged(caffe) : named,
        storage,
        List.of(stage.getInputShapes()),
        stage.getMeanFile());
  }

  private TrainedNet namedNet() {
    if (stage.isSet(stage.net())) {
      if (stage.isSet(stage.netFile())) {
        throw new BadInputException("both net and netFile are set; expected one of them");
      }
      return CaffeNet.parse("net", stage.getNet()).withOwnWeights();
    }
    if (converted != null) {
      return converted;
    }
    if (stage.isSet(stage.netFile())) {
      return NetSources.net(storage, stage.getNetFile(), List.of(stage.getInputShapes()));
    }
    if (initial != null) {
      return initial.net();
    }
    if (file == null) {
      throw new BadInputException(
          "neither net nor netFile is set; expected one of them, or a solverFile that names a net");
    }
    return file.net().withOwnWeights();
  }

  SolverSettings solver() {
    Map<String, Param<?>> fields =
        Map.ofEntries(
            Map.entry("type", stage.solver()),
            Map.entry("base_lr", stage.learningRate()),
            Map.entry("lr_policy", stage.lrPolicy()),
            Map.entry("gamma", stage.lrGamma()),
            Map.entry("power", stage.lrPower()),
            Map.entry("stepsize", stage.lrStepSize()),
            Map.entry("stepvalue", stage.lrStepValues()),
            Map.entry("momentum", stage.momentum()),
            Map.entry("momentum2", stage.momentum2()),
            Map.entry("rms_decay", stage.rmsDecay()),
            Map.entry("delta", stage.epsilon()),
            Map.entry("weight_decay", stage.weightDecay()),
            Map.entry("regularization_type", stage.regularization()),
            Map.entry("clip_gradients", stage.clipGradients()),
            Map.entry("iter_size", stage.iterSize()));
    // What a solver file leaves out has Caffe's default, not the Param's.
    SolverSettings settings = file == null ? SolverSettings.blank() : file.settings();
    for (Map.Entry<String, Param<?>> field : fields.entrySet()) {
      if (file == null ? stage.isDefined(field.getValue()) : stage.isSet(field.getValue())) {
        settings = settings.with(field.getKey(), stage.getOrDefault(field.getValue()));
      }
    }
    return settings
        .withWarmup(stage.getWarmupSteps())
        .withLazyEmbeddings(stage.getLazyEmbeddings())
        .withAveraging(stage.getWeightAveraging())
        .checked();
  }

  DistributedConfig distributedConfig() {
    return new DistributedConfig(
        stage.getNumWorkers(),
        stage.getDevice(),
        stage.getAggregation(),
        stage.getLocalSteps(),
        stage.getGradientExchange(),
        stage.getGradientPrecision(),
        stage.getCheckpointDir(),
        stage.getSnapshotSeconds(),
        stage.getMaxRestarts(),
        stage.getWorkerTimeoutSeconds());
  }

  Fit.Length length() {
    boolean epochs = stage.isSet(stage.epochs());
    if (stage.isSet(stage.maxSteps())) {
      return new Fit.Length(epochs ? stage.getEpochs() : Integer.MAX_VALUE, stage.getMaxSteps());
    }
    OptionalInt maxIter = epochs || file == null ? OptionalInt.empty() : file.maxIter();
    return maxIter.isPresent()
        ? new Fit.Length(Integer.MAX_VALUE, maxIter.getAsInt())
        : new Fit.Length(stage.getEpochs(), Long.MAX_VALUE);
  }
}
