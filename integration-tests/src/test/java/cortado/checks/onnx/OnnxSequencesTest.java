package cortado.checks.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.checks.support.Engines;
import cortado.checks.support.LocalSpark;
import cortado.kernels.Shape;
import cortado.ml.NetBuilder;
import cortado.ml.NetBuilder.Recurrence;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetClassifier;
import cortado.runtime.Blob;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On rectangles with any padding, an export gives what {@code transform} gives on ragged rows. */
class OnnxSequencesTest extends LocalSpark {
  private static final int ROWS = 7;
  private static final int PADDED = 9;

  @TempDir Path folder;

  @Test
  void everyLayerOnSequencesAgrees() {
    var net = new NetBuilder();
    NetBuilder.Blob words = net.sequence("words");
    NetBuilder.Blob x = words.embed(5, 6).learnedPositions(ROWS);
    x = x.plus(x.layerNorm().attention(3)).dense(4).gelu().dropout(0.1).sinusoidalPositions();
    x = x.attention(2, true).named("tokens");
    NetBuilder.Blob frames = net.sequence("frames", 2);
    Recurrence both = Recurrence.of(3).bidirectional(true);
    NetBuilder.Blob states =
        frames.lstm(both.everyStep(true)).gru(Recurrence.of(2).everyStep(true));
    x.meanPool()
        .concat(x.sumPool(), x.maxPool(), x.first(), x.last(), x.lstm(2), x.lstm(both))
        .concat(words.embeddingBag(5, 2), words.embeddingBag(5, 3, "sum"), words.gru(2))
        .concat(frames.gru(both), states.named("states").last(), net.input("size", 1))
        .named("pooled")
        .dense(3);
    var model =
        new NeuralNetClassifier()
            .setDevice("cpu")
            .setNet(net)
            .setOutputBlobs("pooled", "tokens", "states")
            .setLearningRate(0.05)
            .setEpochs(4)
            .fit(rows());
    model.saveOnnx(file().toString());

    List<Row> scored = model.transform(rows()).collectAsList();
    Map<String, Blob> outputs = Engines.onnxRuntime(file(), rectangles(Float.NaN));
    assertThat(outputs.keySet())
        .containsExactly(
            "rawPrediction", "probability", "prediction", "pooled", "tokens", "states");
    assertThat(outputs.get("tokens").shape()).isEqualTo(Shape.of(ROWS, PADDED, 4));
    for (String column : List.of("rawPrediction", "probability", "pooled", "tokens", "states")) {
      assertRowsAgree(outputs.get(column), scored, column);
    }
  }

  @Test
  void idsAreWholeNumbers() {
    var net = new NetBuilder();
    net.sequence("words").embed(5, 4).lstm(3).dense(3);
    var model =
        new NeuralNetClassifier().setDevice("cpu").setNet(net).setFeaturesCol("words").fit(rows());
    model.saveOnnx(file().toString());
    long[][] words = new long[ROWS][PADDED];
    for (int row = 0; row < ROWS; row++) {
      int length = row;
      Arrays.setAll(words[row], i -> i < length ? (length + i * i) % 5 : 99);
    }
    Map<String, Blob> outputs =
        Engines.onnxRuntime(file(), Map.of("words", words, "words_lengths", lengths(0)));
    assertRowsAgree(
        outputs.get("rawPrediction"), model.transform(rows()).collectAsList(), "rawPrediction");
  }

  @Test
  void caffesRecurrentLayersTakeRowsOfSteps() {
    String options = "recurrent_param { num_output: 2 weight_filler { type: 'xavier' } }";
    String net =
        """
        input: 'x' input_shape { dim: [3, 1, 2] } input: 'goes' input_shape { dim: [3, 1] }
        layer { name: 'a' type: 'LSTM' bottom: ['x', 'goes'] top: 'a' %s }
        layer { name: 'b' type: 'RNN' bottom: ['a', 'goes'] top: 'b' %s }
        layer { name: 'cut' type: 'Slice' bottom: 'b' top: ['early', 'end'] slice_param { axis: 0 slice_point: 2 } }
        layer { name: 'flat' type: 'Reshape' bottom: 'end' top: 'flat' reshape_param { shape { dim: [-1, 2] } } }
        layer { name: 'loss' type: 'TanH' bottom: 'flat' top: 'loss' loss_weight: 1 }
        """
            .formatted(options, options);
    Dataset<Row> rows =
        spark
            .range(0, ROWS, 1, 1)
            .selectExpr(
                "transform(sequence(0, 5), i -> sin(6 * id + i)) as x",
                "array(0, id % 2, 1) as goes");
    var model =
        new NeuralNet().setDevice("cpu").setNet(net).setOutputBlobs("a", "early", "flat").fit(rows);
    model.saveOnnx(file().toString());
    Map<String, Blob> outputs =
        Engines.onnxRuntime(
            file(),
            Map.of(
                "x", Blob.of(Shape.of(ROWS, 3, 2), Math::sin),
                "goes", Blob.of(Shape.of(ROWS, 3), i -> i % 3 == 1 ? i / 3 % 2 : i % 3 / 2)));
    List<Row> scored = model.transform(rows).collectAsList();
    outputs.forEach((column, blob) -> assertRowsAgree(blob, scored, column));
  }

  /** An output for each token has zeros after the row's own values. */
  private static void assertRowsAgree(Blob output, List<Row> scored, String column) {
    int width = output.values().length / ROWS;
    for (int row = 0; row < ROWS; row++) {
      double[] expected = scored.get(row).<Vector>getAs(column).toArray();
      assertThat(expected.length).isLessThanOrEqualTo(width);
      assertThat(
              IntStream.range(row * width, (row + 1) * width)
                  .mapToDouble(i -> output.values()[i])
                  .toArray())
          .as("row %d of %s", row, column)
          .containsExactly(Arrays.copyOf(expected, width), within(Engines.TOLERANCE));
    }
  }

  /** Row r has r words and (r + 3) mod 7 frames, so one of each is empty. */
  private static Dataset<Row> rows() {
    return spark
        .range(0, ROWS, 1, 1)
        .selectExpr(
            "transform(array_repeat(0, int(id)), (z, i) -> (id + i * i) % 5) as words",
            "transform(array_repeat(0, int(id + 3) % 7), (z, i) -> array(sin(id + i), cos(i))) as"
                + " frames",
            "id / 7 as size",
            "id % 3 as label");
  }

  /** The words are floats here, because a GRU also reads them as numbers. */
  private static Map<String, Object> rectangles(float padding) {
    float[][] words = new float[ROWS][PADDED];
    float[][][] frames = new float[ROWS][ROWS][2];
    for (int row = 0; row < ROWS; row++) {
      for (int i = 0; i < PADDED; i++) {
        words[row][i] = i < row ? (row + i * i) % 5 : padding;
      }
      for (int i = 0; i < ROWS; i++) {
        frames[row][i][0] = i < lengths(3)[row] ? (float) Math.sin(row + i) : padding;
        frames[row][i][1] = (float) Math.cos(i);
      }
    }
    return Map.of(
        "words", words,
        "words_lengths", lengths(0),
        "frames", frames,
        "frames_lengths", lengths(3),
        "size", Blob.of(Shape.of(ROWS, 1), row -> row / 7.0));
  }

  private static long[] lengths(int shift) {
    return IntStream.range(0, ROWS).mapToLong(row -> (row + shift) % ROWS).toArray();
  }

  private Path file() {
    return folder.resolve("net.onnx");
  }
}
