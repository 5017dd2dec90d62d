package cortado.checks.onnx;

import static cortado.checks.support.Commands.convert;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.checks.support.Graphs;
import cortado.checks.support.LocalSpark;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.ml.NetModel;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetModel;
import cortado.ml.NeuralNetRegressor;
import cortado.ml.cli.Main;
import cortado.ml.cli.demo.FashionMnistFrames;
import cortado.runtime.Blob;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.format.schema.Caffe.BlobProto;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Models on their way out with their preprocessing, and ONNX files as the estimators' nets. */
class OnnxStagesTest extends LocalSpark {
  private static final Path SAVED =
      TestDevices.ROOT.resolve("spark-stages/src/test/resources/saved/version-2");
  private static final String[] CLASSIFIER = {"rawPrediction", "probability", "prediction"};
  private static final String DENSE =
      "layer { name: 'y' type: 'InnerProduct' bottom: 'x' top: 'y' inner_product_param {"
          + " num_output: 2 weight_filler { type: 'gaussian' std: 0.05 } } }";
  private static final String IMAGE_NET = "input: 'x' input_shape { dim: [1, 3, 4, 5] } " + DENSE;
  private static final String DATA_NET =
      "layer { name: 'in' type: 'MemoryData' top: 'x' memory_data_param { batch_size: 2 channels: 3"
          + " height: 4 width: 5 } transform_param { scale: 0.01 crop_size: 3 mean_value: [100,"
          + " 120, 90] } } "
          + DENSE;

  @TempDir Path folder;

  @Test
  void aModelOfATableTakesRawFeaturesAndCategories() throws IOException {
    Dataset<Row> rows =
        spark
            .range(3)
            .selectExpr(
                "array(400 + 90 * id, 0.5 * id) as features",
                "array('south', 'Atlantis', 'north')[id] as region");
    Map<String, ?> inputs =
        Map.of(
            "features",
            new Blob(Shape.of(3, 2), new float[] {400, 0, 490, 0.5f, 580, 1}),
            "category1",
            new String[] {"south", "Atlantis", "north"});
    var categories = NeuralNetClassificationModel.load(SAVED + "/categories");
    assertExportAgrees(categories, rows, inputs, CLASSIFIER);
    double[] thresholds = new double[categories.numClasses()];
    Arrays.setAll(thresholds, i -> i == 0 ? 1e-6 : 0.9);
    assertExportAgrees(categories.setThresholds(thresholds), rows, inputs, CLASSIFIER);
    assertExportAgrees(
        NeuralNetClassificationModel.load(SAVED + "/multi-label"), rows, inputs, CLASSIFIER);

    assertThat(convert(SAVED + "/categories", folder + "/a.prototxt"))
        .contains(
            "Input \"category1\" takes the index of a text of column \"region\"", "a.columns.json");
    assertThat(
            new ObjectMapper()
                .readTree(folder.resolve("a.columns.json").toFile())
                .path("categories")
                .toString())
        .contains("\"south\"");
    convert(SAVED + "/categories", folder + "/net");
    assertThat(folder.resolve("net/data/columns.json"))
        .hasSameBinaryContentAs(SAVED.resolve("categories/data/columns.json"));
    assertThat(NeuralNetModel.load(folder + "/net").weights())
        .containsOnlyKeys(categories.weights().keySet());
    assertThat(convert(SAVED + "/pipeline", folder + "/b.onnx"))
        .contains(
            "TableEncoder is left out. It makes the features: \"income\" (12350.708 if empty),"
                + " \"ratio\" (1.4565217 if empty), 1 if that was empty and else 0, \"since\"",
            "categories of \"town\", in lower case");
    assertThat(Files.readString(folder.resolve("b.onnx"), StandardCharsets.ISO_8859_1))
        .contains("[\"high\",\"low\",\"mid\"]");
  }

  @Test
  void aRegressorGivesItsTargetsInTheirOwnUnits() throws IOException {
    Dataset<Row> rows =
        spark
            .range(0, 4, 1, 1)
            .selectExpr("array(1000 + 50 * id) as features", "70 + 3 * id as label");
    var model = new NeuralNetRegressor().setDevice("cpu").setEpochs(2).fit(rows);
    Blob predicted =
        Engines.onnxRuntime(
                saved(model),
                Map.of("features", new Blob(Shape.of(4, 1), new float[] {1000, 1050, 1100, 1150})))
            .get("prediction");
    Engines.assertAgree(
        Map.of("prediction", new Blob(Shape.of(4), predicted.values())),
        columns(model.transform(rows), "prediction"));
  }

  @Test
  void timesAreDoublesInTheGraphAndOutliersAreBounded() throws IOException {
    Dataset<Row> rows =
        spark
            .range(0, 60, 1, 1)
            .selectExpr(
                "array(1728000000d + id, if(id = 1, 1e6, sin(id))) as features",
                "1728000100d + 2 * id as label");
    var model = new NeuralNetRegressor().setDevice("cpu").setEpochs(100).fit(rows);
    double[][] features = {{1728e6, 0}, {1728e6 + 1, 1e6}, {1728e6 + 2, Math.sin(2)}};
    float[] predicted =
        Engines.onnxRuntime(saved(model), Map.of("features", features)).get("prediction").values();
    Engines.assertAgree(
        Map.of("prediction", new Blob(Shape.of(3), predicted)),
        columns(
            model.transform(rows.limit(3)).selectExpr("prediction % 86400 as prediction"),
            "prediction"));
    assertThat(predicted[2]).isBetween(100f, 110f);

    model.save(folder + "/times");
    assertThat(convert(folder + "/times", folder + "/plain")).contains("predicts less exactly");
    Vector plain =
        NeuralNetModel.load(folder + "/plain").transform(rows).first().getAs("prediction");
    assertThat(plain.apply(0)).isBetween(1728e6 - 128, 1728e6 + 256);
  }

  @Test
  void categoriesAreTakenAsOtherLanguagesSpellThem() throws IOException {
    Dataset<Row> rows =
        spark
            .range(0, 4, 1, 1)
            .selectExpr(
                "id % 2 = 0 as flag",
                "array(7d, 1e-5d, 2.5e-4d, 0.5d)[id] as size", "id % 2 as label");
    var estimator = new NeuralNetClassifier().setDevice("cpu").setEpochs(2);
    estimator.setFeaturesCol("");
    assertExportAgrees(
        estimator.setCategoricalCols("flag", "size").fit(rows),
        rows,
        Map.of(
            "category1",
            new String[] {"True", "FALSE", "true", "False"},
            "category2",
            new String[] {"7.0", "1e-05", "0.00025", "0.5"}),
        CLASSIFIER);
  }

  @Test
  void theExportOfATrainedTableIgnoresLetterCaseAsItsPipelineDoes() throws IOException {
    String saved = SAVED.resolveSibling("version-3/pipeline").toString();
    assertThat(convert(saved, folder + "/a.onnx"))
        .contains("\"size\" (2.5 if empty)", "takes doubles");
    String[] towns = {"McAllen", "ÉVORA", "Évora", "Atlantis", ""};
    double[][] features = new double[towns.length][];
    Arrays.fill(features, new double[] {2.5, 1, 1.7e9 + 20});
    Dataset<Row> rows =
        spark
            .createDataset(List.of(towns), Encoders.STRING())
            .selectExpr("value as town", "double(null) as size", "1.7e9 + 20 as time");
    Map<String, Blob> exported =
        Engines.onnxRuntime(
            folder.resolve("a.onnx"), Map.of("features", features, "category1", towns));
    Engines.assertAgree(
        Map.of("probability", exported.get("probability")),
        columns(PipelineModel.load(saved).transform(rows), "probability"));
    float[] probabilities = exported.get("probability").values();
    assertThat(List.of(probabilities[0], probabilities[2], probabilities[6]))
        .doesNotHaveDuplicates();
  }

  @Test
  void theExportOfATrainedTableTakesItsRawColumns() throws IOException {
    Stream<String> lines =
        IntStream.range(0, 40)
            .mapToObj(
                i ->
                    "%s;%d,5;%d.01.2024;%d"
                        .formatted(i % 2 == 0 ? "Bonn" : "Évora", i, 1 + i / 2, i % 3));
    Path table =
        Files.write(
            folder.resolve("a.csv"),
            Stream.concat(Stream.of("town;size;day;label"), lines).toList());
    String saved = folder + "/table";
    SparkSession.setActiveSession(spark);
    assertThat(
            Main.commandLine()
                .execute(
                    "train", "--data=" + table, "--out=" + saved, "--epochs=2", "--device=cpu"))
        .isZero();
    assertThat(convert(saved, folder + "/b.onnx")).doesNotContain("category1");
    Map<String, Blob> exported =
        Engines.onnxRuntime(
            folder.resolve("b.onnx"),
            Map.of(
                "town", new String[] {"BONN", "Évora"},
                "size", new double[] {1200, Double.NaN},
                "day", new double[] {1704153600, 1704240000}));
    Dataset<Row> rows =
        spark.sql(
            "select * from values ('BONN', '1.200', '02.01.2024'), ('Évora', 'NA', '2024-01-03')"
                + " t(town, size, day)");
    Engines.assertAgree(
        Map.of("probability", exported.get("probability")),
        columns(PipelineModel.load(saved).transform(rows), "probability"));
  }

  @Test
  void aFitOnImagesExportsTheirScalingAndAFitOnNumbersDoesNot() throws IOException {
    var estimator = new NeuralNetClassifier().setDevice("cpu").setNet(IMAGE_NET).setEpochs(1);
    NeuralNetClassificationModel model = estimator.fit(images());
    assertExportAgrees(model, images(), Map.of("x", pixels(false)), CLASSIFIER);
    assertExportAgrees(
        new NeuralNetClassifier().setInitialModel(model).pretrained(),
        images(),
        Map.of("x", pixels(false)),
        CLASSIFIER);

    model.setChannelOrder("bgr").setImageMean(0.4, 0.5, 0.6).setImageStd(0.2);
    assertExportAgrees(model, images(), Map.of("x", pixels(true)), CLASSIFIER);
    // Both formats come back with the scaling as a layer, which the Params then do not repeat.
    model.saveCaffe(folder + "/a.prototxt");
    Map<String, Blob> expected = columns(model.transform(images()), "rawPrediction", "prediction");
    for (NeuralNetClassifier back :
        List.of(
            new NeuralNetClassifier().setNetFile(saved(model).toString()),
            new NeuralNetClassifier()
                .setNetFile(folder + "/a.prototxt")
                .setWeightsFile(folder + "/a.caffemodel"),
            new NeuralNetClassifier()
                .setNetFile(folder + "/a.prototxt")
                .setWeightsFile(folder + "/a.caffemodel")
                .setImageStd(0.2))) {
      Engines.assertAgree(
          columns(
              back.setDevice("cpu").pretrained().transform(images()),
              "rawPrediction",
              "prediction"),
          expected);
    }

    Blob values = Engines.gaussian(1, Shape.of(2, 3, 4, 5));
    assertExportAgrees(
        estimator.fit(numbers(values)), numbers(values), Map.of("x", values), CLASSIFIER);
  }

  @Test
  void aNetWithItsChannelsLastTakesImagesAsOneWithThemFirstDoes() throws IOException {
    String rest = "w: random 2 3 4 4; c: Conv t w; y: GlobalAveragePool c";
    List<Map<String, Blob>> results = new ArrayList<>();
    for (String start :
        List.of(
            "x: input 0 3 5 5; t: Identity x; ",
            "x: input 0 5 5 3; t: Transpose x perm=0,3,1,2; ")) {
      Path file = Graphs.write(folder.resolve("net.onnx"), Graphs.parse(20, start + rest));
      NeuralNetClassificationModel model =
          new NeuralNetClassifier()
              .setDevice("cpu")
              .setNetFile(file.toString())
              .setImageMean(0.4, 0.5, 0.6)
              .setRandomCrop(1)
              .setRandomMirror(true)
              .setEpochs(3)
              .fit(images().limit(1));
      results.add(columns(model.transform(images()), "rawPrediction"));
      var again =
          new NeuralNetClassifier()
              .setDevice("cpu")
              .setNetFile(saved(model).toString())
              .pretrained();
      results.add(columns(again.transform(images()), "rawPrediction"));
    }
    results.forEach(result -> Engines.assertAgree(result, results.get(0)));
  }

  @Test
  void anImportedNetSubtractsAMeanFileInEveryForm() throws IOException {
    Path file =
        Graphs.write(
            folder.resolve("net.onnx"),
            Graphs.parse(20, "x: input 0 3 4 5; f: Flatten x; w: random 60 2; y: MatMul f w"));
    BlobProto.Builder mean =
        BlobProto.newBuilder().setNum(1).setChannels(3).setHeight(4).setWidth(5);
    IntStream.range(0, 60).forEach(i -> mean.addData(i / 60f));
    Files.write(folder.resolve("mean"), mean.build().toByteArray());
    Blob values = Engines.gaussian(1, Shape.of(2, 3, 4, 5));
    var model =
        new NeuralNetClassifier()
            .setDevice("cpu")
            .setNetFile(file.toString())
            .setMeanFile(folder + "/mean")
            .pretrained();
    Map<String, Blob> expected =
        Engines.onnxRuntime(
            file, Map.of("x", Blob.of(values.shape(), i -> values.values()[i] - i % 60 / 60f)));
    Engines.assertAgree(columns(model.transform(numbers(values)), "rawPrediction"), expected);
    assertExportAgrees(model, numbers(values), Map.of("x", values), CLASSIFIER);
    model.saveCaffe(folder + "/a.prototxt");
    var back =
        new NeuralNetClassifier()
            .setDevice("cpu")
            .setNetFile(folder + "/a.prototxt")
            .setWeightsFile(folder + "/a.caffemodel")
            .pretrained();
    Engines.assertAgree(columns(back.transform(numbers(values)), "rawPrediction"), expected);
  }

  @Test
  void aDataLayersTransformIsPartOfTheGraph() throws IOException {
    var model =
        new NeuralNetClassifier().setDevice("cpu").setNet(DATA_NET).setEpochs(1).fit(images());
    assertExportAgrees(model, images(), Map.of("x", pixels(true)), CLASSIFIER);
    assertExportAgrees(model.setImageStd(2), images(), Map.of("x", pixels(true)), CLASSIFIER);
    model.setOutputBlob("y").save(folder + "/halved");
    assertThat(convert(folder + "/halved", folder + "/a.prototxt"))
        .contains("imageStd are left out", "times [0.5, 0.5, 0.5]", "outputBlob \"y\" is left out");

    BlobProto.Builder mean =
        BlobProto.newBuilder().setNum(1).setChannels(3).setHeight(4).setWidth(5);
    IntStream.range(0, 60).forEach(mean::addData);
    Files.write(folder.resolve("mean"), mean.build().toByteArray());
    var blobs =
        new NeuralNet()
            .setDevice("cpu")
            .setNet(DATA_NET)
            .setMeanFile(folder + "/mean")
            .setWeightsFile(folder + "/a.caffemodel")
            .setInput("x", "features")
            .pretrained();
    assertExportAgrees(blobs, numbers(pixels(true)), Map.of("x", pixels(true)), "y");
    blobs.setOutput("y", "scores").save(folder + "/blobs");
    assertThat(convert(folder + "/blobs", folder + "/plain"))
        .contains("outputBlobs [\"y\"] is left out");
  }

  @Test
  void aModelIsFoundBehindALinkAndInATunedPipeline() throws IOException {
    Path link = Files.createSymbolicLink(folder.resolve("link"), SAVED.resolve("pipeline"));
    String notes = convert(link.toString(), folder + "/a.onnx");
    assertThat(notes).contains("TableEncoder is left out");
    Path tuned = Files.createDirectories(folder.resolve("tuned"));
    Files.createSymbolicLink(tuned.resolve("bestModel"), link);
    Files.createSymbolicLink(tuned.resolve("estimator"), SAVED.resolve("regressor"));
    Path outer = Files.createDirectories(folder.resolve("outer/stages"));
    Files.createSymbolicLink(outer.resolve("0_tuned"), tuned);
    for (String name : List.of("tuned", "outer")) {
      assertThat(convert(folder + "/" + name, folder + "/" + name + ".onnx")).isEqualTo(notes);
      assertThat(folder.resolve(name + ".onnx")).hasSameBinaryContentAs(folder.resolve("a.onnx"));
    }
  }

  @Test
  void anImportedNetScoresFreezesAndTakesANewHead() {
    Path files = Fixtures.ONNX.resolve("small/resnet");
    Map<String, Blob> rows = Safetensors.read(files.resolve("rows.safetensors"));
    Dataset<Row> data = numbers(rows.get("input"));
    var estimator =
        new NeuralNetClassifier()
            .setDevice("cpu")
            .setNetFile(files.resolve("dynamo-unfolded.onnx").toUri().toString());
    NeuralNetClassificationModel before = estimator.pretrained();
    Engines.assertAgree(
        columns(before.transform(data), "rawPrediction"), Map.of("output", rows.get("output")));

    NeuralNetClassificationModel after =
        estimator.setNewHead(true).setFreezeUpTo("layer1.0.bn2").setEpochs(2).fit(data);
    assertThat(after.numClasses()).isEqualTo(2);
    before
        .weights()
        .forEach(
            (name, values) -> {
              // The weight of BatchNorm's sums is steady from the start.
              if (!name.endsWith("batchnorm/2")) {
                assertThat(Arrays.equals(values, after.weights().get(name)))
                    .as(name + " is unchanged")
                    .isEqualTo(!name.matches("(layer2|fc).*"));
              }
            });
  }

  @Test
  void anImportedClassifierExportsAnInnerValueAfterItsPredictions() {
    Path files = Fixtures.ONNX.resolve("small/resnet");
    Blob images = Safetensors.read(files.resolve("rows.safetensors")).get("input");
    NeuralNetClassificationModel model =
        new NeuralNetClassifier()
            .setDevice("cpu")
            .setNetFile(files.resolve("dynamo-unfolded.onnx").toUri().toString())
            .setOutput("bn1/relu", "inner")
            .pretrained();
    Path file = folder.resolve("inner.onnx");
    model.saveOnnx(file.toString());
    Map<String, Blob> outputs = Engines.onnxRuntime(file, Map.of("input", images));
    assertThat(outputs.keySet())
        .containsExactly("rawPrediction", "probability", "prediction", "bn1/relu");
    assertThat(outputs.get("bn1/relu").values())
        .containsExactly(
            columns(model.transform(numbers(images)), "inner").get("inner").values(),
            within(1e-4f));
  }

  /** The settings are those of {@code fashion.py}. */
  @Test
  @Tag("slow")
  @Timeout(900)
  void aNetFromPyTorchFineTunesAsWellAsItDoesThere() throws IOException {
    Path files = Fixtures.ONNX.resolve("fashion");
    FashionMnistFrames all = FashionMnistFrames.load(spark);
    UnaryOperator<Dataset<Row>> otherClasses =
        rows -> rows.filter("label >= 5").selectExpr("features", "label - 5 as label");
    double accuracy =
        new NeuralNetClassifier()
            .setDevice("cpu")
            .setNetFile(files + "/resnet.onnx")
            .setNewHead(true)
            .setSolver("sgd")
            .setMomentum(0.9)
            .setLearningRate(0.05)
            .setLrPolicy("poly")
            .setLrPower(1)
            .setBatchSize(64)
            .setEpochs(2)
            .setSeed(Long.getLong("cortado.seed", 0))
            .fit(otherClasses.apply(all.train()))
            .evaluate(otherClasses.apply(all.test()))
            .metrics()
            .get("accuracy");
    double theirs =
        new ObjectMapper().readTree(files.resolve("pytorch.json").toFile()).get("mean").asDouble();
    System.out.printf(Locale.ROOT, "fine-tuned to %.4f, and PyTorch to %.4f%n", accuracy, theirs);
    assertThat(accuracy).isCloseTo(theirs, within(0.01));
  }

  private void assertExportAgrees(
      NetModel<?> model, Dataset<Row> rows, Map<String, ?> inputs, String... outputs)
      throws IOException {
    Map<String, Blob> theirs = Engines.onnxRuntime(saved(model), inputs);
    assertThat(theirs.keySet()).containsExactly(outputs);
    Engines.assertAgree(
        theirs, columns(((Transformer) model.setDevice("cpu")).transform(rows), outputs));
  }

  /** {@code saveOnnx} and {@code convert} write the same file, and neither replaces one. */
  private Path saved(NetModel<?> model) throws IOException {
    Path place = Files.createTempDirectory(folder, "export");
    Path file = place.resolve("a.onnx");
    model.saveOnnx(file.toUri().toString());
    assertThatThrownBy(() -> model.saveOnnx(file.toString()))
        .hasMessageContaining("already exists");
    model.save(place + "/saved");
    convert(place + "/saved", place + "/b.onnx");
    assertThat(place.resolve("b.onnx")).hasSameBinaryContentAs(file);
    return file;
  }

  private static Map<String, Blob> columns(Dataset<Row> scored, String... names) {
    List<Row> rows = scored.collectAsList();
    Map<String, Blob> columns = new LinkedHashMap<>();
    for (String name : names) {
      boolean vectors = rows.get(0).getAs(name) instanceof Vector;
      double[] values =
          rows.stream()
              .flatMapToDouble(
                  row ->
                      Arrays.stream(
                          vectors
                              ? row.<Vector>getAs(name).toArray()
                              : new double[] {row.<Double>getAs(name)}))
              .toArray();
      Blob blob =
          Blob.zeros(
              vectors ? Shape.of(rows.size(), values.length / rows.size()) : Shape.of(rows.size()));
      IntStream.range(0, values.length).forEach(i -> blob.values()[i] = (float) values[i]);
      columns.put(name, blob);
    }
    return columns;
  }

  private static Dataset<Row> numbers(Blob values) {
    int width = values.shape().count(1, values.shape().rank());
    return frame(
        values.shape().dim(0),
        SQLDataTypes.VectorType(),
        row ->
            Vectors.dense(
                IntStream.range(0, width)
                    .mapToDouble(i -> values.values()[row * width + i])
                    .toArray()));
  }

  /** Two PNG files of the net's own size, so that none is resized. */
  private static Dataset<Row> images() {
    return frame(
        2,
        DataTypes.BinaryType,
        row -> {
          var image = new BufferedImage(5, 4, BufferedImage.TYPE_INT_RGB);
          IntStream.range(0, 20)
              .forEach(
                  i ->
                      image.setRGB(
                          i % 5,
                          i / 5,
                          level(row, 0, i) << 16 | level(row, 1, i) << 8 | level(row, 2, i)));
          var bytes = new ByteArrayOutputStream();
          try {
            ImageIO.write(image, "png", bytes);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
          return bytes.toByteArray();
        });
  }

  private static Blob pixels(boolean bgr) {
    Blob blob = Blob.zeros(Shape.of(2, 3, 4, 5));
    IntStream.range(0, 120)
        .forEach(
            i ->
                blob.values()[i] =
                    (float) level(i / 60, bgr ? 2 - i / 20 % 3 : i / 20 % 3, i % 20));
    return blob;
  }

  private static int level(int row, int channel, int pixel) {
    return (row * 91 + channel * 67 + pixel * pixel * 13) % 256;
  }

  private static Dataset<Row> frame(int rows, DataType type, IntFunction<Object> features) {
    return spark.createDataFrame(
        IntStream.range(0, rows)
            .mapToObj(row -> RowFactory.create(features.apply(row), row % 2))
            .toList(),
        new StructType().add("features", type).add("label", "int"));
  }
}
