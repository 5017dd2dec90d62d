package cortado.checks.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.checks.support.LocalSpark;
import cortado.kernels.Shape;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.runtime.Blob;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.ml.feature.HashingTF;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Models of {@code featuresCols} on ONNX Runtime, which gets the raw columns. */
class RawColumnsExportTest extends LocalSpark {

  @TempDir Path folder;

  private static NeuralNetClassifier classifier(String... columns) {
    return new NeuralNetClassifier().setDevice("cpu").setSeed(1).setFeaturesCols(columns);
  }

  @Test
  void everyKindOfColumn() throws IOException {
    Dataset<Row> plain =
        spark
            .range(0, 1000, 1, 2)
            .selectExpr(
                "id",
                "if(id % 7 = 0, null, sin(id)) as `net price`",
                "1.7e9 + id % 60 as features",
                "if(id % 5 = 0, null, id % 2 = 0) as open",
                "array('north', 'Süd', null, concat('x', id))[int(id % 4)] as shop",
                "id % 110 as user_id",
                "concat('i', id * 7 % 101) as item",
                "int(id % 3) as grade",
                "if(id % 11 = 0, null, date_add(date'1899-12-25', int(id * id % 80000))) as day",
                "timestamp_seconds(id * id * 7919 - 1e9) as seen",
                "if(id % 13 = 0, null, array(cos(id), id)) as pair",
                "array(string(id % 9), 'a') as tokens",
                "slice(array(id % 6, 7, id), 1, int(id % 4)) as basket",
                "slice(array('a', string(id % 5)), 1, int(id % 3)) as tags",
                "array('owl', 'cat', 'dog')[int(id % 3)] as label");
    Dataset<Row> rows =
        new HashingTF()
            .setNumFeatures(2048)
            .setInputCol("tokens")
            .setOutputCol("words")
            .transform(plain);
    var model =
        classifier(
                "net price",
                "features",
                "open",
                "shop",
                "user_id",
                "item",
                "grade",
                "day",
                "seen",
                "pair",
                "words",
                "basket",
                "tags")
            .setCategoricalCols("grade")
            .setEpochs(5)
            .fit(rows.filter("id < 800"));
    Path file = assertAgree(model, rows, Set.of("user_id", "grade"));
    assertThat(new String(Files.readAllBytes(file), StandardCharsets.ISO_8859_1))
        .contains("[\"cat\",\"dog\",\"owl\"]");

    model.saveCaffe(folder + "/a.prototxt");
    assertThat(folder.resolve("a.columns.json")).content().contains("\"net price\"", "\"fills\"");
    assertThat(
            new NeuralNetClassifier()
                .setNetFile(folder + "/a.prototxt")
                .setWeightsFile(folder + "/a.caffemodel")
                .pretrained()
                .weights()
                .get("scores/0"))
        .isEqualTo(model.weights().get("scores/0"));
  }

  @Test
  void idsBeyondTheVocabularyAreHashed() throws IOException {
    Dataset<Row> rows =
        spark
            .range(0, 2600, 1, 2)
            .selectExpr(
                "id",
                "transform(sequence(0, 99), i -> concat('é', id * 100 + i)) as items",
                "5 as weight",
                "id % 2 = 0 as label");
    var model =
        classifier("items").setWeightCol("weight").setValidationFraction(0).setEpochs(1).fit(rows);
    assertThat(model.summary().reportHtml()).contains("250,000 values, and 10,000 buckets");
    Dataset<Row> fresh =
        spark
            .range(0, 20, 1, 1)
            .selectExpr("array(if(id = 0, '', repeat(concat('é', id), int(id)))) as items");
    assertThat(model.transform(fresh).select("probability").distinct().count()).isEqualTo(20);
    assertAgree(model, fresh, Set.of());
  }

  @Test
  void telcoChurnFromItsFile() throws IOException {
    Path file = Fixtures.PUBLIC.resolve("tables/telco-churn.csv");
    Assumptions.assumeTrue(Files.exists(file), file + " is absent");
    Dataset<Row> rows =
        spark.read().option("header", true).option("inferSchema", true).csv(file.toString());
    Dataset<Row> test = rows.filter("hash(customerID) % 5 = 0");
    classifier(rows.drop("Churn").columns())
        .setLabelCol("Churn")
        .fit(rows.filter("hash(customerID) % 5 <> 0"))
        .save(folder + "/model");
    var model = NeuralNetClassificationModel.load(folder + "/model");
    assertThat(
            model
                .transform(test)
                .select("predictedLabel")
                .distinct()
                .as(Encoders.STRING())
                .collectAsList())
        .containsOnly("Yes", "No");

    assertThat(model.evaluate(test).metric("areaUnderROC")).isGreaterThan(0.82);
    assertAgree(
        model,
        rows.withColumn("TotalCharges", functions.expr("try_cast(TotalCharges as double)")),
        Set.of());
  }

  /** {@code ids} are the columns of whole numbers that the model reads as categories. */
  private Path assertAgree(NeuralNetClassificationModel model, Dataset<Row> data, Set<String> ids) {
    Path file = folder.resolve("a.onnx");
    model.saveOnnx(file.toString());
    List<Row> rows = model.transform(data).collectAsList();
    Map<String, Object> inputs = new HashMap<>();
    for (String name : model.getFeaturesCols()) {
      List<Object> cells = rows.stream().map(row -> row.get(row.fieldIndex(name))).toList();
      DataType type = data.schema().apply(name).dataType();
      if (ids.contains(name)) {
        inputs.put(name, cells.stream().mapToLong(cell -> ((Number) cell).longValue()).toArray());
      } else if (type.equals(DataTypes.StringType)) {
        inputs.put(
            name, cells.stream().map(cell -> cell == null ? "" : cell).toArray(String[]::new));
      } else if (type instanceof ArrayType array) {
        addLists(
            inputs,
            name,
            array.elementType(),
            rows.stream()
                .map(
                    row ->
                        row.isNullAt(row.fieldIndex(name))
                            ? List.of()
                            : row.getList(row.fieldIndex(name)))
                .toList());
      } else if (cells.get(0) instanceof Vector) {
        inputs.put(
            name, cells.stream().map(cell -> ((Vector) cell).toArray()).toArray(double[][]::new));
      } else {
        inputs.put(name, cells.stream().mapToDouble(RawColumnsExportTest::number).toArray());
      }
    }
    int classes = model.numClasses();
    Blob expected =
        Blob.of(
            Shape.of(rows.size(), classes),
            i -> rows.get(i / classes).<Vector>getAs("probability").apply(i % classes));
    Engines.assertAgree(
        Map.of("probability", Engines.onnxRuntime(file, inputs).get("probability")),
        Map.of("probability", expected));
    return file;
  }

  private static void addLists(
      Map<String, Object> inputs, String name, DataType element, List<List<Object>> lists) {
    int longest = lists.stream().mapToInt(List::size).max().orElseThrow();
    Stream<Stream<Object>> padded =
        lists.stream()
            .map(list -> Stream.concat(list.stream(), Stream.generate(() -> null)).limit(longest));
    inputs.put(name + "_lengths", lists.stream().mapToLong(List::size).toArray());
    if (element.equals(DataTypes.StringType)) {
      inputs.put(
          name,
          padded
              .map(row -> row.map(id -> id == null ? "pad" : id).toArray(String[]::new))
              .toArray(String[][]::new));
    } else if (element.equals(DataTypes.LongType)) {
      inputs.put(
          name,
          padded
              .map(row -> row.mapToLong(id -> id == null ? 7 : (Long) id).toArray())
              .toArray(long[][]::new));
    } else {
      inputs.put(
          name,
          padded
              .map(row -> row.mapToDouble(RawColumnsExportTest::number).toArray())
              .toArray(double[][]::new));
    }
  }

  private static double number(Object cell) {
    if (cell instanceof java.sql.Date date) {
      return date.toLocalDate().toEpochDay() * 86_400.0;
    } else if (cell instanceof java.sql.Timestamp time) {
      return time.getTime() / 1000.0;
    } else if (cell instanceof Boolean flag) {
      return flag ? 1 : 0;
    }
    return cell == null ? Double.NaN : ((Number) cell).doubleValue();
  }
}
