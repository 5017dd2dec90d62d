package cortado.ml.cli;

import static cortado.ml.Fixtures.SPARK;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.cli.data.DataOptions;
import cortado.runtime.format.export.SavedModel;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CommandsTest {
  private static final String HEADER = "Customer ID,in.come,`odd` name,prediction,note,Label";

  @TempDir static Path folder;
  private static Path table;
  private static Path model;
  private static Run trained;

  /** The label follows the income, and an empty cell in the next column makes it a third class. */
  @BeforeAll
  static void train() throws IOException {
    Stream<String> rows =
        IntStream.range(0, 90)
            .mapToObj(
                id ->
                    String.join(
                        ",",
                        "" + id,
                        "" + (id % 2 * 50_000 + id * 37),
                        id % 5 == 0 ? "" : "0." + id,
                        id % 3 == 0 ? "north" : "south",
                        "note " + id,
                        id % 5 == 0 ? "<b>gap" : id % 2 == 0 ? "poor" : "rich"));
    table =
        Files.write(folder.resolve("table.csv"), Stream.concat(Stream.of(HEADER), rows).toList());
    model = folder.resolve("model");
    trained = Run.of("train", "--data", table, "--out", model, "--epochs", 40, "--seed", 1);
  }

  @Test
  void aTableTrainsWithoutItsIds() throws IOException {
    assertThat(trained.success())
        .contains(
            "one of 3 classes, <b>gap, poor, rich",
            "from in.come, `odd` name",
            "categories in prediction",
            "training accuracy 1.0000");
    assertThat(trained.err())
        .contains("\"Customer ID\" differs in every row", "\"note\" differs in every row");
    assertThat(Files.readString(model.resolve("report.html"))).contains("&lt;b&gt;gap");
    JsonNode result =
        Run.of("evaluate", "--model", model, "--data", table, "--json", "--top-k", 2).json();
    assertThat(
            List.of(
                result.path("accuracy").asDouble(),
                result.path("topKAccuracy").asDouble(),
                result.path("rows").asDouble()))
        .containsExactly(1.0, 1.0, 90.0);
    assertThat(result.path("loss").asDouble()).isBetween(1e-9, 0.5);
    assertThat(result.path("classes").get(0).toString())
        .isEqualTo("{\"label\":\"<b>gap\",\"rows\":18.0,\"accuracy\":1.0}");
  }

  @Test
  void predictFindsColumnsByNameAndGivesLabelsBack() throws IOException {
    Path rows =
        Files.writeString(
            folder.resolve("new.csv"),
"""
PREDICTION;extra;`Odd` Name;In.Come
moon;007;0,5;51.000
north;x;;900
south;y;0,3;lots
""");
    Path out = folder.resolve("out.csv");
    Object[] command = {"predict", "--model", model, "--data", rows, "--out", out, "--overwrite"};
    Files.writeString(out, "earlier");
    Run.of(command).isRefused("column \"in.come\" has \"lots\"", "--option 'nullValue=lots'");
    assertThat(out).hasContent("earlier");
    assertThat(Run.with(command, "--handle-invalid", "keep").success())
        .contains(
            "1 invalid rows have no prediction",
            "Column \"prediction\" is empty, or has a value that was unseen or rare in training, in"
                + " 1 rows");
    List<String> lines = Files.readAllLines(out);
    assertThat(lines.get(0))
        .isEqualTo(
            "PREDICTION;extra;`Odd`"
                + " Name;In.Come;probability_<b>gap;probability_poor;probability_rich;prediction_");
    assertThat(lines.get(1)).matches("moon;007;0,5;51.000;.*;0,\\d+;rich");
    assertThat(lines.get(2)).endsWith(";<b>gap");
    assertThat(lines.get(3)).isEqualTo("south;y;0,3;lots;;;;");
    try (Stream<Path> files = Files.list(folder)) {
      assertThat(files.map(Path::toString))
          .noneMatch(name -> name.contains("partial") || name.endsWith(".crc"));
    }
  }

  /** Four rows in five are validated on, and only the others may decide what fills a cell. */
  @Test
  void emptyCellsAreFilledFromTheTrainingRowsAlone() throws IOException {
    Stream<String> rows =
        IntStream.range(0, 100).mapToObj(id -> (id == 0 ? "" : "" + id * id) + "," + id % 2);
    Path data =
        Files.write(folder.resolve("gaps.csv"), Stream.concat(Stream.of("x,label"), rows).toList());
    Set<Double> fills = new HashSet<>();
    for (int seed = 0; seed < 2; seed++) {
      Path out = folder.resolve("gaps" + seed);
      Run.of(
              "train",
              "--data",
              data,
              "--out",
              out,
              "--epochs",
              1,
              "--seed",
              seed,
              "--set",
              "validationFraction=0.8")
          .success();
      fills.add(SavedModel.read(out).columns().path("fills").get(0).asDouble());
    }
    assertThat(fills).hasSize(2).allMatch(fill -> Math.sqrt(fill) % 1 == 0);
  }

  @Test
  void nothingIsOverwrittenThatShouldNotBe() throws IOException {
    Path link = Files.createSymbolicLink(folder.resolve("link"), folder);
    Path papers = Files.createDirectories(folder.resolve("papers"));
    Files.writeString(papers.resolve("thesis.txt"), "years of work");
    Run.of("train", "--data", table, "--out", model)
        .isRefused("already exists; expected a new name, or --overwrite");
    Run.of("train", "--data", table, "--out", papers, "--overwrite")
        .isRefused("holds neither a model nor Spark's output");
    Run.of("train", "--data", table, "--out", model, "--overwrite", "--label", "Kind")
        .isRefused("no column \"Kind\" for --label; expected one of [Customer ID,");
    for (Path out :
        List.of(table, link.resolve("table.csv"), model, model.resolve("stages"), folder)) {
      Run.of("predict", "--model", model, "--data", table, "--out", out, "--overwrite")
          .isRefused("which the command reads");
    }
    assertThat(papers.resolve("thesis.txt")).exists();
    assertThat(model.resolve("report.html")).exists();
  }

  @Test
  void aSavedModelsRulesAreNotChangedByFlags() {
    Run.of(
            "train",
            "--data",
            table,
            "--out",
            folder.resolve("never"),
            "--weights",
            model,
            "--feature",
            "note",
            "--ignore",
            "note",
            "--categorical",
            "note",
            "--task",
            "regress")
        .isRefused("which --feature, --ignore, --categorical, --task cannot change");
  }

  @Test
  void aModelRemembersItsDecimalCommas() throws IOException {
    Path file = Files.writeString(folder.resolve("commas.csv"), "x,label\n\"0,5\",a\n1.200,b\n");
    Path saved = folder.resolve("commas");
    Run.of("train", "--data", file, "--out", saved, "--option", "locale=de-DE", "--epochs", 1)
        .success();
    Files.writeString(file, "x\tlabel\n1.200\tb\n");
    Run.of("predict", "--data", file, "--model", saved, "--out", folder.resolve("never"))
        .isRefused("\"1.200\"", "trained with decimal commas", "--option locale=de-DE");
    // All that train writes may be replaced.
    new Destination(SPARK.sparkContext().hadoopConfiguration(), saved.toString(), true, List.of())
        .close();
  }

  @Test
  void aSmallerFileIsReadAsInTraining() throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("export.csv"),
            "Export, May\nx;day;label\n0,5;13/01/2024;1,5\n2.400;01/03/2024;2\nNA;20/02/2024;7\n");
    Path saved = folder.resolve("export");
    assertThat(Run.of("train", "--data", file, "--out", saved, "--epochs", 2).success())
        .contains("as a number", "from x, day");
    Path out = folder.resolve("export.json");
    List<Double> predictions = new ArrayList<>();
    for (String text :
        List.of(
            "x,day\n1200,2024-02-01\n", "X;Day\n1.200;01/02/2024\n", "x,day\n1.2,2024-01-02\n")) {
      Files.writeString(file, text);
      Run.of("predict", "--data", file, "--model", saved, "--out", out, "--overwrite").success();
      predictions.add(new ObjectMapper().readTree(out.toFile()).path("prediction").asDouble());
    }
    assertThat(predictions.get(1)).isEqualTo(predictions.get(0)).isNotEqualTo(predictions.get(2));
    Files.writeString(file, "x;day;label\n1.200;01/02/2024;1,500\n");
    assertThat(
            Run.of("evaluate", "--data", file, "--model", saved, "--json")
                .json()
                .path("mae")
                .asDouble())
        .isCloseTo(Math.abs(predictions.get(0) - 1.5), within(1e-4));
  }

  @Test
  void aProgramsModelOfRawColumnsReadsText() throws IOException {
    Dataset<Row> rows =
        SPARK
            .range(0, 30, 1, 1)
            .selectExpr(
                "id / 2 as x",
                "id % 2 = 0 as even",
                "date_add(date'2024-01-01', int(id)) as day",
                "if(id % 3 = 0, 'Bonn', 'BONN') as town",
                "if(id < 15, 'low', 'high') as kind");
    PipelineModel pipeline =
        new Pipeline()
            .setStages(
                new PipelineStage[] {
                  new NeuralNetClassifier()
                      .setFeaturesCols("x", "even", "day", "town")
                      .setLabelCol("kind")
                      .setEpochs(2)
                })
            .fit(rows);
    pipeline.save(folder + "/program");
    ((MLWritable) pipeline.stages()[0]).save(folder + "/alone");
    double low =
        pipeline.transform(rows.filter("x = 7.5")).first().<Vector>getAs("probability").apply(1);
    Path file =
        Files.writeString(
            folder.resolve("raw.csv"), "x;even;day;town;kind\n7,5;FALSE;16.01.2024;Bonn;high\n");
    Path out = folder.resolve("raw.json");
    Run.of("predict", "--model", folder + "/program", "--data", file, "--out", out).success();
    assertThat(new ObjectMapper().readTree(out.toFile()).path("probability_low").asDouble())
        .isCloseTo(low, within(1e-5));
    JsonNode measured =
        Run.of("evaluate", "--model", folder + "/alone", "--data", file, "--json").json();
    assertThat(measured.path("loss").asDouble()).isCloseTo(-Math.log(1 - low), within(1e-4));
  }

  @Test
  @Tag("slow")
  void aWideTableTrainsUpToTheLimit() throws IOException {
    Path file = folder.resolve("wide.csv");
    Object[] train = {"train", "--data", file, "--out", folder + "/wide", "--epochs", 20};
    Files.write(file, wide(DataOptions.MOST_COLUMNS, 2));
    Run.of(train).isRefused("has 20481 columns; expected at most 20480");
    Files.write(file, wide(DataOptions.WIDE + 1, 20));
    Run.of(train).success();
    JsonNode result =
        Run.of("evaluate", "--data", file, "--model", folder + "/wide", "--json").json();
    assertThat(result.path("accuracy").asDouble()).isEqualTo(1);
  }

  private static List<String> wide(int features, int rows) {
    List<String> lines = new ArrayList<>();
    lines.add(
        IntStream.range(0, features).mapToObj(i -> "x" + i + ",").collect(joining()) + "label");
    IntStream.range(0, rows)
        .forEach(i -> lines.add((i % 2 + "." + i + ",").repeat(features) + i % 2));
    return lines;
  }

  @Test
  void mistakesInATableAreNamed() throws IOException {
    String text = Files.readString(table);
    Path file = folder.resolve("faulty.csv");
    Object[] train = {"train", "--data", file, "--out", folder.resolve("never")};
    Object[] evaluate = {"evaluate", "--data", file, "--model", model};
    Files.writeString(file, text.replace("0.41", "tbd"));
    Run.of(train)
        .isRefused("column \"`odd` name\" has \"tbd\" among numbers", "--option 'nullValue=tbd'");
    Files.writeString(file, "day,label\n01/02/2024,a\n03/02/2024,b\n");
    Run.of(train).isRefused("column \"day\" has \"01/02/2024\"", "dateFormat=d/M/yyyy");
    Files.writeString(file, text.replace("note 7,rich", "note 7,"));
    Run.of(train).isRefused("column \"Label\" has a row without a label", "--handle-invalid skip");
    Files.writeString(file, text.replace("note 7,rich", "note 7,royal"));
    Run.of(evaluate).isRefused("has the label \"royal\"; expected one of [<b>gap, poor, rich]");
    Files.writeString(file, text.replace("in.come", "wage"));
    Run.of(evaluate).isRefused("has no column \"in.come\"");
    Files.writeString(file, "5.1,3.5,setosa\n4.9,3.0,setosa\n");
    Run.of(train).isRefused("--option header=false");
    Run.of("evaluate", "--data", table, "--model", folder).isRefused("is not a saved model");
    assertThat(folder.resolve("never")).doesNotExist();
  }

  @Test
  @Tag("slow")
  void parquetWithAmountsIsARegressionThatCanGoOn() throws IOException {
    String data = folder + "/amounts";
    SPARK
        .range(0, 100, 1, 2)
        .selectExpr(
            "date_add(date'2020-01-01', int(id)) as day",
            "array(sin(id), 1) as pair",
            "id % 2 = 0 as even",
            "1 + id % 3 as w",
            "5000 + 100 * id as label")
        .write()
        .parquet(data);
    Path saved = folder.resolve("regressor");
    assertThat(
            Run.of(
                    "train",
                    "--data",
                    data,
                    "--out",
                    saved,
                    "--weight",
                    "w",
                    "--set",
                    "hiddenLayers=",
                    "--set",
                    "learningRate=0.1",
                    "--set",
                    "validationFraction=0.2",
                    "--epochs",
                    60)
                .success())
        .contains("as a number", "from day, pair", "validation rmse");
    Path again = folder.resolve("again");
    Run.of("train", "--data", data, "--out", again, "--weights", saved, "--epochs", 1).success();
    Run.of("predict", "--model", again, "--data", data, "--out", folder + "/predicted").success();
    Dataset<Row> predicted = SPARK.read().parquet(folder + "/predicted");
    assertThat(predicted.columns())
        .containsExactly("day", "pair", "even", "w", "label", "prediction");
    assertThat(predicted.selectExpr("max(abs(prediction - label))").first().getDouble(0))
        .isLessThan(300);
  }

  @Test
  @Tag("slow")
  void libsvmKeepsItsLabelsAndItsWidth() throws IOException {
    Path data =
        Files.writeString(
            folder.resolve("rows.libsvm"), "+1 1:2 3:1\n-1 1:-2\n+1 1:3 2:1\n-1 1:-1 2:1\n");
    Path net =
        Files.writeString(
            folder.resolve("net.prototxt"),
            "input: 'x' input_shape { dim: [1, 3] } layer { name: 'y' type: 'InnerProduct' bottom:"
                + " 'x' top: 'y' inner_product_param { num_output: 1 } }");
    Path saved = folder.resolve("svm");
    Run.of("train", "--data", data, "--out", saved, "--net", net).success();
    Path narrow = Files.writeString(folder.resolve("narrow.svm"), "0 1:-5\n0 1:5\n");
    Run.of("predict", "--model", saved, "--data", narrow, "--out", folder + "/svm.json").success();
    assertThat(
            Files.readAllLines(folder.resolve("svm.json")).stream()
                .map(line -> line.replaceAll(".*\"prediction\":", "")))
        .containsExactly("-1}", "1}");
    Run.of("evaluate", "--model", saved, "--data", Files.writeString(narrow, "1 1:0,5\n"))
        .isRefused("not a number", "0,5");
    Run.of("evaluate", "--model", saved, "--data", Files.writeString(narrow, "1 1:2 7:1\n"))
        .isRefused("has the index 7; expected at most 3, the model's number of features");
  }

  @Test
  void predictJoinsItsPartsAndKeepsBytesThatItDoesNotRead() throws IOException {
    String data = folder + "/with bytes";
    SPARK
        .range(0, 40, 1, 2)
        .selectExpr(
            "id",
            "X'CAFE' as digest",
            "id `in.come`",
            "1 as ```odd`` name`",
            "'north' as prediction")
        .write()
        .parquet(data);
    Path out = folder.resolve("joined.tsv");
    Run.of("predict", "--model", model, "--data", data, "--out", out).success();
    assertThat(
            Files.readAllLines(out).stream().map(line -> line.replaceAll("^(\\w+\t\\w+).*", "$1")))
        .startsWith("id\tdigest")
        .containsAll(IntStream.range(0, 40).mapToObj(id -> id + "\tCAFE").toList())
        .hasSize(41);
    Run.of("train", "--data", data, "--out", folder + "/never", "--label", "prediction")
        .isRefused("Column \"digest\" holds bytes, so it is read as images");
  }

  @Test
  void windowsTextWithABadCellTrainsIfThatRowIsSkipped() throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("excel.csv"),
            "x,label\n1,€\n2,Œ\n3,€\n#REF!,Œ\n",
            Charset.forName("windows-1252"));
    Run run =
        Run.of(
            "train",
            "--data",
            file,
            "--out",
            folder + "/excel",
            "--epochs=1",
            "--option=encoding=windows-1252",
            "--handle-invalid=skip");
    assertThat(run.success()).contains("2 classes, Œ, €", "from x", "Skipped 1 invalid rows");
    assertThat(run.err()).contains("#REF!");
  }

  @Test
  void foldersNamedByNumbersAreClasses() throws IOException {
    Path root = folder.resolve("sizes");
    for (String name : List.of("0.5", "1.5")) {
      Files.writeString(Files.createDirectories(root.resolve(name)).resolve("a.png"), name);
    }
    Run run = Run.of("train", "--data", root, "--out", folder + "/never");
    run.isRefused("unreadable image");
    assertThat(run.out()).contains("as one of 2 classes, 0.5, 1.5");
    assertThat(run.err()).doesNotContain("holds bytes");
  }

  @Test
  void aFolderOfImagesByClass() throws IOException {
    Path root = folder.resolve("my images");
    for (int i = 0; i < 8; i++) {
      var image = new BufferedImage(9 + i, 12, BufferedImage.TYPE_INT_RGB);
      int colour = i % 2 == 0 ? 0xC02020 : 0x2020C0;
      IntStream.range(0, image.getWidth() * 12)
          .forEach(at -> image.setRGB(at / 12, at % 12, colour));
      Path place = Files.createDirectories(root.resolve(i % 2 == 0 ? "red 100%" : "blue/deeper"));
      ImageIO.write(
          image, i < 4 ? "png" : "jpg", place.resolve(i + (i < 4 ? ".png" : ".JPG")).toFile());
    }
    Files.writeString(root.resolve("blue/.DS_Store"), "x");
    Files.writeString(root.resolve("blue/Thumbs.db"), "x");
    Files.writeString(root.resolve("blue/broken.jpg"), "not an image");
    Path saved = folder.resolve("colours");
    Object[] train = {
      "train", "--data", root, "--out", saved, "--epochs", 10, "--set", "imageResize=8"
    };
    Run.with(train, "--set", "validationFraction=0.5")
        .isRefused(
            "1 of 10 files are left out",
            "Thumbs.db",
            "unreadable image in ",
            "broken.jpg",
            "--handle-invalid skip");
    Files.createFile(root.resolve("red 100%/empty.png"));
    Run.of(train).isRefused("empty.png is empty", "--handle-invalid skip");
    assertThat(Run.with(train, "--handle-invalid", "skip").success())
        .contains("blue, red 100%", "Skipped 2 invalid", "accuracy 1.0000 on 8 rows");
    Run.of(
            "predict",
            "--model",
            saved,
            "--data",
            root.resolve("red 100%"),
            "--out",
            folder + "/colours.csv",
            "--handle-invalid=keep")
        .success();
    assertThat(Files.readAllLines(folder.resolve("colours.csv")))
        .hasSize(6)
        .anyMatch(line -> line.endsWith("empty.png,,,,"))
        .startsWith("path,label,probability_blue,probability_red 100%,prediction")
        .filteredOn(line -> line.endsWith(",red 100%"))
        .hasSize(4);
  }
}
