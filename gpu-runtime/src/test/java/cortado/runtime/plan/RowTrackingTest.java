package cortado.runtime.plan;

import static cortado.runtime.exec.Rig.dense;
import static cortado.runtime.exec.Rig.input;
import static cortado.runtime.exec.Rig.layer;
import static cortado.runtime.exec.Rig.trainPhase;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.exec.Rig;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.program.Exchange;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the planner concludes about rows: their axis, and which layers mix them. */
class RowTrackingTest {
  /** Five steps of four sequences, which an LSTM turns into "h", 5 x 4 x 3. */
  private static final String LSTM =
      input("words", 5, 4)
          + input("cont", 5, 4)
          + layer(
              "Embed",
              "words",
              "e",
              "embed_param { input_dim: 7 num_output: 2 weight_filler { type: 'gaussian' } }")
          + layer(
              "LSTM",
              "e cont",
              "h",
              "recurrent_param { num_output: 3 weight_filler { type: 'gaussian' } }");

  /** The answer must not depend on the number of rows that the file happens to declare. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ArgMax       | x       | argmax_param { top_k: 2 }                        | 0
          ArgMax       | x       | argmax_param { axis: 0 }                         |
          BatchReindex | x i     | ''                                               |
          BatchReindex | table i | ''                                               | 0
          Bias         | x table | ''                                               | 0
          Bias         | x i     | bias_param { axis: 0 }                           | 0
          Bias         | x       | bias_param { axis: 0 }                           |
          Concat       | x x     | ''                                               | 0
          Concat       | x       | concat_param { axis: 0 }                         | 0
          Concat       | x x     | concat_param { axis: -3 }                        |
          Crop         | x x     | ''                                               | 0
          Crop         | x x     | crop_param { axis: 0 }                           |
          Flatten      | x       | ''                                               | 0
          Flatten      | x       | flatten_param { axis: 0 end_axis: 1 }            |
          MVN          | x       | mvn_param { across_channels: true }              | 0
          Reduction    | x       | reduction_param { axis: 1 }                      | 0
          Reduction    | x       | ''                                               |
          Reshape      | x       | reshape_param { shape { dim: [0, -1] } }         | 0
          Reshape      | x       | reshape_param { shape { dim: [-1, 2, 3] } }      | 0
          Reshape      | x       | reshape_param { shape { dim: -1 } axis: 1 }      | 0
          Reshape      | x       | reshape_param { shape { dim: [1, -1, 6] } }      | 1
          Reshape      | x       | reshape_param { shape { dim: 1 } num_axes: 0 }   | 1
          Reshape      | x       | reshape_param { shape { dim: [-1, 2] } }         |
          Reshape      | x       | reshape_param { shape { dim: [6, -1] } }         |
          Reshape      | x       | reshape_param { shape { dim: [1, -1] } }         |
          Softmax      | x       | softmax_param { axis: 0 }                        |
          Tile         | x       | tile_param { tiles: 2 }                          | 0
          Tile         | x       | tile_param { axis: 0 tiles: 2 }                  |
          """)
  void followsRowsThrough(String type, String bottoms, String options, @Nullable Integer rowAxis) {
    for (int rows : new int[] {1, 3, 6}) {
      assertRows(
          input("x", rows, 3, 2)
              + input("i", rows)
              + layer("Parameter", "", "table", "parameter_param { shape { dim: [3, 2] } }")
              + layer(type, bottoms, "y", options),
          rowAxis);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          BatchNorm    | h      | ''                                                |
          Concat       | h e    | concat_param { axis: 2 }                          | 1
          Concat       | h h    | concat_param { axis: 0 }                          | 1
          Concat       | h h    | ''                                                |
          Flatten      | h      | flatten_param { axis: 0 end_axis: 1 }             |
          InnerProduct | h      | inner_product_param { num_output: 2 axis: 2 }     | 1
          InnerProduct | h      | inner_product_param { num_output: 2 }             |
          PReLU        | h      | ''                                                |
          PReLU        | h      | prelu_param { channel_shared: true }              | 1
          Reduction    | h      | reduction_param { axis: 2 }                       | 1
          Reshape      | h      | reshape_param { shape { dim: [5, -1, 3, 1] } }    | 1
          Reshape      | h      | reshape_param { shape { dim: [5, 4, 3] } }        |
          Scale        | h cont | scale_param { axis: 0 }                           | 1
          Softmax      | h      | softmax_param { axis: 0 }                         | 1
          Softmax      | h      | ''                                                |
          """)
  void followsSequencesThrough(
      String type, String bottoms, String options, @Nullable Integer rowAxis) {
    assertRows(LSTM + layer(type, bottoms, "y", options), rowAxis);
  }

  @Test
  void sliceMixesRowsOnlyAlongTheirAxis() {
    assertRows(input("x", 4, 6) + layer("Slice", "x", "y z", ""), 0);
    assertRows(input("x", 4, 6) + layer("Slice", "x", "y z", "slice_param { axis: 0 }"), null);
    assertRows(LSTM + layer("Slice", "h", "y z", ""), null);
  }

  @Test
  void aLiteralBatchSizeCountsAsMixing() {
    assertRows(
        input("x", 4, 6) + layer("Reshape", "x", "y", "reshape_param { shape { dim: [4, -1] } }"),
        null);
  }

  @Test
  void theLastStepOfASequenceBecomesAPlainRow() {
    String net =
        LSTM
            + input("label", 4, 1)
            + layer("Slice", "h", "early last", "slice_param { axis: 0 slice_point: 4 }")
            + layer("Reshape", "last", "flat", "reshape_param { shape { dim: [-1, 3] } }")
            + dense("flat", "y", 2)
            + layer("SoftmaxWithLoss", "y label", "loss", "");
    assertRows(net, 0);
    Blueprint blueprint = trainPhase(net);
    assertThatCode(blueprint::requireSplittableBatch).doesNotThrowAnyException();
    assertThat(blueprint.withRows("label", 9)).isEqualTo(Shape.of(9, 1));
    assertThat(blueprint.withRows("words", 9)).isEqualTo(Shape.of(5, 9));
  }

  @Test
  void eachInputGetsTheAxisThatReachesTheSequences() {
    String net =
        LSTM
            + input("still", 4, 2)
            + input("image", 4, 6)
            + input("c0", 1, 4, 3)
            + input("mask", 5, 4)
            + input("label", 5, 4)
            + dense("image", "code", 3)
            + layer("Reshape", "code", "h0", "reshape_param { shape { dim: [1, -1, 3] } }")
            + layer(
                "LSTM",
                "h cont still h0 c0",
                "out hT cT",
                "recurrent_param { num_output: 3 expose_hidden: true }")
            + layer("Scale", "out mask", "y", "scale_param { axis: 0 }")
            + layer("SoftmaxWithLoss", "y label", "loss", "softmax_param { axis: 2 }");
    assertRows(net, 1);
    Blueprint blueprint = trainPhase(net);
    assertThatCode(blueprint::requireSplittableBatch).doesNotThrowAnyException();
    assertThat(blueprint.inputs().keySet())
        .filteredOn(name -> blueprint.rowAxis(name) == 1)
        .containsExactly("words", "cont", "c0", "mask", "label");
    assertThat(inference(net, "e").rowAxis("words")).isEqualTo(1);
  }

  @Test
  void labelsStaySequencesWhereTheNetMergesStepsAndRows() {
    String merge = "flatten_param { axis: 0 end_axis: 1 }";
    Blueprint blueprint =
        trainPhase(
            LSTM
                + input("label", 5, 4)
                + layer("Flatten", "h", "y", merge)
                + layer("Flatten", "label", "labels", merge)
                + layer("SoftmaxWithLoss", "y labels", "loss", ""));
    assertThat(blueprint.rowAxis("label")).isEqualTo(1);
    assertNeedsWholeBatch(blueprint, "y");
  }

  @Test
  void constantsBelongToNoRow() {
    String net =
        input("x", 4, 3)
            + input("keep", 4)
            + layer("DummyData", "", "noise", "dummy_data_param { shape { dim: [2, 3] } }")
            + layer("Reshape", "noise", "moved", "reshape_param { shape { dim: [3, 2] } }")
            + layer("Reduction", "moved", "shift", "reduction_param { axis: 1 }")
            + layer("Filter", "x keep", "kept", "")
            + layer("Bias", "kept shift", "y", "");
    assertRows(net, 0);
    assertThatThrownBy(inference(net, "shift")::requireRowByRowOutputs)
        .hasMessageContaining("output \"shift\" belongs to no row");
  }

  @Test
  void aPenaltyOnAParameterNeedsTheWholeBatch() {
    assertNeedsWholeBatch(
        trainPhase(
            layer("Parameter", "", "p", "parameter_param { shape { dim: 3 } }")
                + layer(
                    "Reduction",
                    "p",
                    "penalty",
                    "reduction_param { operation: SUMSQ } loss_weight: 1")),
        "penalty");
  }

  @Test
  void aLossThatTakesSequencesForClassesNeedsTheWholeBatch() {
    assertNeedsWholeBatch(
        trainPhase(LSTM + input("label", 5) + layer("HingeLoss", "h label", "loss", "")), "loss");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          EuclideanLoss           | 3 | ''
          SigmoidCrossEntropyLoss | 3 | ''
          SigmoidCrossEntropyLoss | 3 | loss_param { normalization: FULL }
          SoftmaxWithLoss         | 1 | softmax_param { axis: 2 } loss_param { ignore_label: 0 }
          SoftmaxWithLoss         | 1 | softmax_param { axis: 2 } loss_param { normalization: BATCH_SIZE }
          """)
  void sharesOfTheSequencesAddUpToTheWhole(String loss, int width, String options) {
    String net = LSTM + input("label", 5, 4, width) + layer(loss, "h label", "loss", options);
    Map<String, Blob> inputs =
        Map.of(
            "words", Rig.blob(i -> i * i % 7, 5, 4),
            "cont", Rig.blob(i -> i < 4 ? 0 : 1, 5, 4),
            "label", Rig.blob(i -> i * i / 3 % 2, 5, 4, width));
    try (Rig rig = Rig.training("portable", net, inputs)) {
      assertThatCode(rig.blueprint::requireSplittableBatch).doesNotThrowAnyException();
      double whole = rig.forward();
      float[] sums = new float[rig.blueprint.report().size()];
      for (int[] share : new int[][] {{0, 1}, {1, 0}, {1, 3}}) {
        inputs.forEach((name, blob) -> rig.load(name, Rig.rows(blob, 1, share[0], share[1])));
        float[] report = rig.net.forward(0, 7, Exchange.ALONE);
        for (int i = 0; i < sums.length; i++) {
          sums[i] += report[i];
        }
      }
      assertThat(rig.blueprint.report().loss(sums)).isPositive().isCloseTo(whole, within(1e-5));
    }
  }

  /** Checks the blob "y": it has that row axis, or, if that is null, its layer mixes rows. */
  private static void assertRows(String net, @Nullable Integer rowAxis) {
    Blueprint blueprint = inference(net, "y");
    boolean literalBatchOfOne =
        rowAxis == null
            && blueprint
                .graph()
                .producer(blueprint.goal().outputs().get(0))
                .layer()
                .type()
                .equals("Reshape")
            && blueprint.inputs().entrySet().stream()
                .allMatch(input -> input.getValue().dim(blueprint.rowAxis(input.getKey())) == 1);
    assertThat(blueprint.takesOneRow()).isEqualTo(literalBatchOfOne);
    if (literalBatchOfOne) {
      blueprint.requireRowByRowOutputs();
      assertNeedsWholeBatch(blueprint, "y");
    } else if (rowAxis == null) {
      assertThatThrownBy(blueprint::requireRowByRowOutputs)
          .hasMessageContaining("mixes the rows of a batch at layer \"y\"");
      assertNeedsWholeBatch(blueprint, "y");
    } else {
      blueprint.requireRowByRowOutputs();
      blueprint.requireSplittableBatch();
      assertThat(blueprint.rowAxis(blueprint.goal().outputs().get(0))).isEqualTo(rowAxis);
    }
  }

  private static void assertNeedsWholeBatch(Blueprint blueprint, String layer) {
    assertThatThrownBy(blueprint::requireSplittableBatch)
        .hasMessageContainingAll("layer \"" + layer + "\"", "whole batch");
  }

  private static Blueprint inference(String net, String output) {
    Graph graph = Rig.graph(net, Phase.TEST);
    return new Blueprint(graph, Goal.inference(List.of(graph.blobs().get(output))));
  }
}
