package cortado.runtime.format.export;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.Weights;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.data.TableEncoding;
import cortado.runtime.format.onnx.export.Head;
import cortado.runtime.format.onnx.export.TableNodes;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.model.PerceptronInputs;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.SparseFeatures;
import cortado.runtime.model.Target;
import cortado.runtime.pixels.PixelScaling;
import cortado.runtime.plan.Blueprint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A model as its saved folder has it, which needs no Spark to understand.
 *
 * @param stage the name of its class
 * @param params the Params that are set, as in Spark's metadata
 * @param columns its {@code columns.json}, or a missing node
 * @param pipeline notes on the other stages of a pipeline that it is part of
 * @param lowerCase whether that pipeline turns the categories into lower case
 */
public record ModelParts(
    TrainedNet net,
    String stage,
    JsonNode params,
    JsonNode columns,
    List<String> pipeline,
    boolean lowerCase) {
  private static final String CLASSIFIER = "cortado.ml.NeuralNetClassificationModel";

  private static final String SPARSE_WIDTH = "sparseWidth";
  private static final String TABLE = "table";
  private static final List<String> IMAGE_PARAMS =
      List.of("imageResize", "channelOrder", "imageScale", "imageMean", "imageStd");

  /** For a net that no stage has set anything for. */
  public static ModelParts of(TrainedNet net) {
    return new ModelParts(
        net, "", MissingNode.getInstance(), MissingNode.getInstance(), List.of(), false);
  }

  /**
   * For a model in memory.
   *
   * @param params the JSON of each Param that is set
   */
  public static ModelParts of(
      TrainedNet net, String stage, Map<String, String> params, byte @Nullable [] columns) {
    var json = new ObjectMapper();
    ObjectNode set = json.createObjectNode();
    try {
      for (Map.Entry<String, String> param : params.entrySet()) {
        set.set(param.getKey(), json.readTree(param.getValue()));
      }
      return new ModelParts(
          net,
          stage,
          set,
          columns == null ? MissingNode.getInstance() : json.readTree(columns),
          List.of(),
          false);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns these parts with the same net in another form. */
  public ModelParts with(NetSpec spec, Weights weights) {
    return new ModelParts(
        new TrainedNet(spec, weights, net.images()), stage, params, columns, pipeline, lowerCase);
  }

  /** Returns these parts with a net that takes whole vectors, as other formats need it. */
  ModelParts dense() {
    TrainedNet whole = net;
    for (ColumnEncoding column : table().columns()) {
      if (column.kind() == ColumnEncoding.Kind.SPARSE
          && SparseFeatures.feeds(whole, column.input())) {
        whole = SparseFeatures.densified(whole, column.input(), column.width());
      }
    }
    int width = columns.path(SPARSE_WIDTH).asInt();
    return width == 0
        ? with(whole.spec(), whole.weights())
        : new ModelParts(
            SparseFeatures.feeds(net, SparseFeatures.INPUT)
                ? SparseFeatures.densified(net, SparseFeatures.INPUT, width)
                : net,
            stage,
            params,
            columns.<ObjectNode>deepCopy().without(SPARSE_WIDTH),
            pipeline,
            lowerCase);
  }

  Head head() {
    Head.Kind kind =
        switch (stage) {
          case CLASSIFIER ->
              columns.path("vectorLabel").asBoolean() ? Head.Kind.TAGS : Head.Kind.CLASS;
          case "cortado.ml.NeuralNetRegressionModel" -> Head.Kind.NUMBERS;
          default -> Head.Kind.BLOBS;
        };
    boolean predicts =
        List.of("", PredictorNet.PREDICTION).contains(params.path("outputBlob").asText());
    return new Head(
        kind,
        list(params.path("thresholds"), JsonNode::asDouble),
        predicts ? targetOffsets() : List.of());
  }

  /** Returns what the model's {@code transform} plans. */
  Blueprint scoring() {
    Head.Kind kind = head().kind();
    List<String> blobs = list(params.path("outputBlobs"), JsonNode::asText);
    if (kind == Head.Kind.BLOBS) {
      return Blueprints.scoring(net.spec(), blobs);
    }
    Target target = kind == Head.Kind.NUMBERS ? new Target.Numbers(0) : Target.CLASS;
    return new PredictorNet(
            net.spec(),
            params.path("outputBlob").asText(),
            target,
            List.copyOf(vocabularies().keySet()))
        .scoring(blobs);
  }

  /** Returns the encoding of {@code featuresCols}, which has no columns if they are not used. */
  TableEncoding table() {
    var json = new ObjectMapper();
    return new TableEncoding(
        list(columns.path(TABLE), column -> json.convertValue(column, ColumnEncoding.class)));
  }

  /** Returns null unless the model's {@code transform} reads raw columns. */
  @Nullable TableNodes tableNodes() {
    return columns.path(TABLE).isEmpty() || head().kind() == Head.Kind.BLOBS
        ? null
        : new TableNodes(
            table(), list(columns.path("fills"), JsonNode::asDouble), featureOffsets(), lowerCase);
  }

  Map<String, List<String>> vocabularies() {
    return byCategory(list(columns.path("categories"), texts -> list(texts, JsonNode::asText)));
  }

  /**
   * Returns what is subtracted from the features, in double precision, before the net; often none.
   */
  List<Double> featureOffsets() {
    return list(columns.path("featureOffsets"), JsonNode::asDouble);
  }

  List<Double> targetOffsets() {
    return list(columns.path("targetOffsets"), JsonNode::asDouble);
  }

  /** Returns the part of {@link #columns} that names categories and classes. */
  JsonNode texts() {
    ObjectNode all = columns.deepCopy();
    return all.has(TABLE)
        ? all.retain("categories", "labels", "vectorLabel", TABLE, "fills")
        : all.retain("categories", "labels", "vectorLabel");
  }

  /** Whether it has categories, or names for its classes. */
  boolean hasTexts() {
    return !columns.path("categories").isEmpty()
        || !columns.path("labels").isEmpty()
        || columns.has(TABLE);
  }

  Map<String, String> categoryColumns() {
    return columns.has(TABLE)
        ? Map.of()
        : byCategory(list(params.path("categoricalCols"), JsonNode::asText));
  }

  /**
   * Returns the scaling of each input that takes images: those that were fed images in the fit, or
   * else, if an image Param is set, all that scoring could feed them. One that scales its own
   * pixels needs none.
   */
  List<PixelScaling> pixels(Graph graph) {
    boolean assumed = net.images().isEmpty() && IMAGE_PARAMS.stream().anyMatch(params::has);
    Collection<String> fed = assumed ? scoring().inputs().keySet() : net.images();
    List<PixelScaling> all = new ArrayList<>();
    for (Edge input : graph.inputs()) {
      String name = input.name();
      if (!fed.contains(name) || PixelScaling.orderIn(net.spec().layerNames(), name).isPresent()) {
        continue;
      }
      Shape shape = storedShape(graph, name);
      if (shape.rank() == 4 && shape.dim(1) <= 4 && graph.type(input) == DataType.FLOAT32) {
        boolean caffe = isTransformed(graph, name);
        all.add(
            PixelScaling.of(
                name,
                params.path("channelOrder").asText(caffe ? "bgr" : "rgb").equals("bgr"),
                shape.dim(1),
                params.path("imageScale").asDouble(caffe ? 1 : PixelScaling.DEFAULT_SCALE),
                params.has("imageMean")
                    ? list(params.path("imageMean"), JsonNode::asDouble)
                    : List.of(0.0),
                params.has("imageStd")
                    ? list(params.path("imageStd"), JsonNode::asDouble)
                    : List.of(1.0)));
      }
    }
    return all;
  }

  /** Tells the user of an export what has to happen to an image before it is fed. */
  String pixelNote(PixelScaling scaling, Graph graph) {
    Shape shape = storedShape(graph, scaling.input());
    int side = params.path("imageResize").asInt();
    return "Input \"%s\" takes %s pixels from 0 to 255. Decoding is left out, and so are resizing %s and cutting out the central %d x %d."
        .formatted(
            scaling.input(),
            shape.dim(1) < 3 ? "grey" : scaling.bgr() ? "BGR" : "RGB",
            side == 0 ? "to just cover the input" : "the short side to " + side,
            shape.dim(3),
            shape.dim(2));
  }

  /** Returns an input's shape, for images as rows x channels x height x width. */
  private static Shape storedShape(Graph graph, String input) {
    Edge edge = graph.input(input);
    Shape shape = graph.port(edge).shape();
    return graph.hasChannelsLast(edge)
        ? Shape.of(shape.dim(0), shape.dim(3), shape.dim(1), shape.dim(2))
        : shape;
  }

  static boolean isTransformed(Graph graph, String input) {
    Edge edge = graph.input(input);
    return graph.preprocessing(edge).isPresent();
  }

  static <T> List<T> list(JsonNode array, Function<JsonNode, T> read) {
    return IntStream.range(0, array.size()).mapToObj(array::path).map(read).toList();
  }

  private static <T> Map<String, T> byCategory(List<T> each) {
    Map<String, T> named = new LinkedHashMap<>();
    each.forEach(value -> named.put(PerceptronInputs.category(named.size()), value));
    return named;
  }
}
