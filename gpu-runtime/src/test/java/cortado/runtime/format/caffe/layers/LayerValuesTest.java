package cortado.runtime.format.caffe.layers;

import static cortado.runtime.exec.Rig.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Backend;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Step;
import cortado.runtime.exec.Rig;
import cortado.runtime.program.Exchange;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What the conformance cases leave out. */
class LayerValuesTest {
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void maxPoolingsSecondTopIsTheFirstMaximumsPlaceInItsPlane(String device) {
    float[] planes = {
      1, 5, 2, 5, 0, 2, -3, -4, 7, /* second channel */ -1, -1, -1, -1, -1, -1, -1, -1, -1
    };
    String net =
        input("x", 1, 2, 3, 3)
            + layer("Pooling", "x", "y mask", "pooling_param { kernel_size: 2 stride: 2 pad: 1 }");
    try (Rig rig = inference(device, net, Map.of("x", new Blob(Shape.of(1, 2, 3, 3), planes)))) {
      rig.forward();
      assertThat(rig.output("y").values()).containsExactly(1, 5, 5, 7, -1, -1, -1, -1);
      assertThat(rig.output("mask").values()).containsExactly(0, 1, 3, 8, 0, 1, 3, 4);
    }
  }

  /** The gradient of the sum of n log-probabilities is 1 - n p. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void theLogarithmOfASoftmaxIsFiniteWhereItsProbabilityIsZero(String device) {
    String net =
        "force_backward: true\n"
            + input("x", 2, 2)
            + layer("Softmax", "x", "p", "")
            + layer("Log", "p", "y", "loss_weight: 1");
    Blob x = new Blob(Shape.of(2, 2), new float[] {0, 120, 0, (float) Math.log(3)});
    try (Rig rig = training(device, net, Map.of("x", x))) {
      rig.gradients();
      assertThat(rig.output("y").values())
          .containsExactly(new float[] {-120, 0, -1.3862944f, -0.2876821f}, within(1e-6f));
      assertThat(rig.net.inputGradients().get("x").values())
          .containsExactly(new float[] {1, -1, 0.5f, -0.5f}, within(1e-6f));
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void dropoutKeepsTheMeanAndDrawsTheSameMaskOnEveryBackend(String device) {
    String net =
        input("x", 10, 4, 25, 20)
            + layer("Pooling", "x", "image", "pooling_param { kernel_size: 1 }")
            + layer("Dropout", "image", "y", "dropout_param { dropout_ratio: 0.75 }")
            + layer("Dropout", "image", "other", "dropout_param { dropout_ratio: 0.75 }");
    Map<String, Blob> ones = Map.of("x", blob(i -> 1, 10, 4, 25, 20));
    try (Rig rig = training(device, net, ones);
        Rig reference = training("portable", net, ones)) {
      rig.forward();
      reference.forward();
      float[] y = rig.output("y").values();
      assertThat(y)
          .containsOnly(0, 4)
          .isEqualTo(reference.output("y").values())
          .isNotEqualTo(rig.output("other").values());
      assertThat(IntStream.range(0, y.length).mapToDouble(i -> y[i]).average().orElseThrow())
          .isCloseTo(1, within(0.04));
      rig.net.forward(1, 8, Exchange.ALONE);
      assertThat(rig.output("y").values()).isNotEqualTo(y);
    }
  }

  @Test
  void dropoutFollowsItsOwnPhase() {
    String net =
        input("x", 1, 64)
            + layer("Dropout", "x", "always", "phase: TRAIN")
            + layer("Dropout", "x", "never", "phase: TEST");
    Map<String, Blob> ones = Map.of("x", blob(i -> 1, 1, 64));
    try (Rig train = training("portable", net, ones);
        Rig test = Rig.inference("portable", net, ones)) {
      for (Rig rig : List.of(train, test)) {
        rig.forward();
        assertThat(rig.output("always").values()).containsOnly(0, 2);
        assertThat(rig.output("never").values()).containsOnly(1);
      }
    }
  }

  /**
   * Caffe gives a wrong gradient here, because the second layer overwrites what the first one
   * needs.
   */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aChainInPlaceHasTheGradientOfTheSameChainOutOfPlace(String device) {
    String head = "force_backward: true\n" + input("x", 9, 11) + layer("TanH", "x", "a", "");
    Map<String, Blob> inputs = Map.of("x", gaussian(1, 9, 11));
    try (Rig inPlace =
            training(device, head + layer("Sigmoid", "a", "a", "loss_weight: 1"), inputs);
        Rig apart = training(device, head + layer("Sigmoid", "a", "b", "loss_weight: 1"), inputs)) {
      inPlace.gradients();
      apart.gradients();
      assertThat(inPlace.net.inputGradients().get("x").values())
          .doesNotContain(0)
          .isEqualTo(apart.net.inputGradients().get("x").values());
    }
  }

  @Test
  void engineCaffePicksOurOwnKernels() {
    String net =
        input("x", 2, 3)
            + layer("TanH", "x", "own", "tanh_param { engine: CAFFE }")
            + layer("TanH", "own", "any", "");
    try (Rig rig = inference("portable", net, Map.of("x", gaussian(1, 2, 3)))) {
      assertThat(rig.steps(rig::forward).stream().map(Step::engine))
          .containsExactly(Backend.Engine.OWN, Backend.Engine.FASTEST);
    }
  }

  @Test
  void binaryAccuracyComparesSignsWithLabels() {
    String net =
        input("z", 5, 1)
            + input("label", 5)
            + layer("BinaryAccuracy", "z label", "y", "accuracy_param { ignore_label: -1 }");
    try (Rig rig =
        inference(
            "portable",
            net,
            Map.of("z", vector(2, -1, 0, 3, 1), "label", vector(1, 0, 0, 0, -1)))) {
      rig.forward();
      assertThat(rig.output("y").values()).containsExactly(0.75f);
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void im2colGivesEachChannelsTapsInRowOrder(String device) {
    Blob y =
        apply(
            device,
            "Im2col",
            "convolution_param { kernel_h: 2 kernel_w: 2 pad_h: 0 pad_w: 1 stride: 2 }",
            blob(i -> i + 1, 1, 2, 2, 3));
    assertThat(y.shape()).isEqualTo(Shape.of(1, 8, 1, 2));
    assertThat(y.values()).containsExactly(0, 2, 1, 3, 0, 5, 4, 6, 0, 8, 7, 9, 0, 11, 10, 12);
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void argMaxRanksInfinitiesAndTies(String device) {
    float infinity = Float.POSITIVE_INFINITY;
    var x = new Blob(Shape.of(1, 6), new float[] {-infinity, 2, infinity, -infinity, 2, -7});
    Blob both = apply(device, "ArgMax", "argmax_param { top_k: 6 out_max_val: true }", x);
    assertThat(both.shape()).isEqualTo(Shape.of(1, 2, 6));
    assertThat(both.values())
        .containsExactly(2, 4, 1, 5, 3, 0, infinity, 2, 2, -7, -infinity, -infinity);
    assertThat(apply(device, "ArgMax", "argmax_param { axis: 0 }", vector(3, 9, 4)).values())
        .containsExactly(1);
    assertThat(apply(device, "ArgMax", "", vector(3, 9)).shape()).isEqualTo(Shape.of(2, 1, 1));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void argMaxFindsTheTopFiveOfAThousand(String device) {
    Blob y =
        apply(
            device,
            "ArgMax",
            "argmax_param { top_k: 5 }",
            blob(i -> (i + i / 1000) * 3 % 1000, 2, 1000));
    assertThat(y.values()).containsExactly(333, 666, 999, 332, 665, 332, 665, 998, 331, 664);
  }

  /** A 1 x 1 pooling changes no value, and leaves its top in the backend's image layout. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void theLayoutOfABottomChangesNothing(String device) {
    List<String> layers =
        List.of(
            layer("ArgMax", "a", "y", "argmax_param { axis: 1 top_k: 2 }"),
            layer("Concat", "a x a", "y", ""),
            layer("Concat", "a a", "y", "concat_param { axis: 0 }"),
            layer("Crop", "a b", "y", "crop_param { axis: 1 offset: 1 }"),
            layer("EuclideanLoss", "a z", "y", ""),
            layer("Flatten", "a", "y", "flatten_param { axis: 2 }"),
            layer("Im2col", "a", "y", "convolution_param { kernel_size: 2 }"),
            layer("MVN", "a", "y", ""),
            layer("Pooling", "a", "y", "pooling_param { pool: STOCHASTIC kernel_size: 2 }"),
            layer("Reduction", "a", "y", "reduction_param { axis: 2 }"),
            layer("Slice", "a", "rest y", "slice_param { slice_point: 1 }"),
            layer("Tile", "a", "y", "tile_param { axis: 2 tiles: 2 }"));
    String head =
        "force_backward: true\n"
            + input("x", 2, 3, 4, 5)
            + input("z", 2, 3, 4, 5)
            + input("b", 1, 2, 2, 3);
    Map<String, Blob> inputs =
        Map.of(
            "x",
            gaussian(1, 2, 3, 4, 5),
            "z",
            gaussian(2, 2, 3, 4, 5),
            "b",
            gaussian(3, 1, 2, 2, 3));
    for (String layer : layers) {
      String tail = layer + layer("Exp", "y", "loss", "exp_param { scale: 0.01 } loss_weight: 100");
      try (Rig plain = training("portable", head + layer("Split", "x", "a", "") + tail, inputs);
          Rig pooled =
              training(
                  device,
                  head + layer("Pooling", "x", "a", "pooling_param { kernel_size: 1 }") + tail,
                  inputs)) {
        plain.gradients();
        pooled.gradients();
        assertThat(pooled.output("loss").values())
            .as(layer)
            .containsExactly(plain.output("loss").values(), within(1e-5f));
        assertThat(pooled.net.inputGradients().get("x").values())
            .as(layer)
            .containsExactly(plain.net.inputGradients().get("x").values(), within(1e-4f));
      }
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void concatKeepsTheImageLayout(String device) {
    String pool = "pooling_param { kernel_size: 1 }";
    String net =
        input("x", 2, 3, 4, 5)
            + layer("Pooling", "x", "a", pool)
            + layer("Concat", "a a", "b", "")
            + layer("Pooling", "b", "c", pool)
            + layer("Reduction", "c", "y", "");
    try (Rig rig = inference(device, net, Map.of("x", gaussian(1, 2, 3, 4, 5)))) {
      assertThat(
              rig.steps(rig::forward).stream()
                  .map(Step::layer)
                  .filter(name -> name.equals("b") || name.equals("c")))
          .containsExactly("b", "b", "c");
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void aParameterStartsAtZeroAndIsItsOwnTop(String device) {
    String net =
        input("x", 2, 3)
            + layer("Parameter", "", "p", "parameter_param { shape { dim: 3 } }")
            + layer("Bias", "x p", "y", "loss_weight: 0.5");
    try (Rig rig = training(device, net, Map.of("x", blob(i -> i, 2, 3)))) {
      assertThat(rig.weights()).containsOnly(0);
      rig.setParameter("p", 0, 10, 20, 30);
      assertThat(rig.gradients()).startsWith(1, 1, 1);
      assertThat(rig.output("y").values()).containsExactly(10, 21, 32, 13, 24, 35);
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void dummyDataRedrawsAllButConstants(String device) {
    String net =
        layer(
                "DummyData",
                "",
                "a b",
                "dummy_data_param { num: 2 channels: [1, 3] height: 1 width: 4 data_filler { value:"
                    + " 7 } data_filler { type: 'uniform' } }")
            + layer("DummyData", "", "zero", "dummy_data_param { shape { } }");
    try (Rig rig = inference(device, net, Map.of())) {
      rig.forward();
      Blob first = rig.output("b");
      assertThat(first.shape()).isEqualTo(Shape.of(2, 3, 1, 4));
      rig.net.forward(1, 8, Exchange.ALONE);
      assertThat(rig.output("b").values()).doesNotContain(first.values());
      assertThat(rig.output("a").values()).hasSize(8).containsOnly(7);
      assertThat(rig.output("zero").values()).containsExactly(0);
    }
  }

  /** The image has two overlapping windows, of 1, 0, 3, 4 and of 0, 2, 4, 2. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void stochasticPoolingDrawsInProportionAndTestsWithTheMean(String device) {
    float[] image = {1, 0, 2, 3, 4, 2};
    int rows = 4000;
    String options = "pooling_param { pool: STOCHASTIC kernel_size: 2 }";
    String net = input("x", rows, 1, 2, 3) + layer("Pooling", "x", "y", options);
    try (Rig rig = training(device, net, Map.of("x", blob(i -> image[i % 6], rows, 1, 2, 3)))) {
      rig.forward();
      float[] y = rig.output("y").values();
      double[][] shares = new double[2][5];
      double bothFours = 0;
      for (int row = 0; row < rows; row++) {
        shares[0][(int) y[2 * row]] += 1.0 / rows;
        shares[1][(int) y[2 * row + 1]] += 1.0 / rows;
        bothFours += y[2 * row] + y[2 * row + 1] == 8 ? 1.0 / rows : 0;
      }
      assertThat(shares[0]).containsExactly(new double[] {0, 0.125, 0, 0.375, 0.5}, within(0.025));
      assertThat(shares[1]).containsExactly(new double[] {0, 0, 0.5, 0, 0.5}, within(0.025));
      assertThat(bothFours).isCloseTo(0.25, within(0.025));
    }
    Blob x = blob(i -> i < 6 ? image[i] : 0, 2, 1, 2, 3);
    assertThat(apply(device, "Pooling", options, x).values())
        .containsExactly(new float[] {26 / 8f, 3, 0, 0}, within(1e-6f));
    assertThat(apply(device, "SPP", "spp_param { pool: STOCHASTIC pyramid_height: 1 }", x).values())
        .containsExactly(new float[] {34 / 12f, 0}, within(1e-6f));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void infogainTakesItsMatrixFromTheLayersBlob(String device) {
    String net =
        input("x", 2, 2)
            + input("label", 2)
            + layer(
                "InfogainLoss",
                "x label",
                "y",
                "blobs { num: 1 channels: 1 height: 2 width: 2 data: [1, 2, 0, 4] }");
    Map<String, Blob> inputs =
        Map.of("x", blob(i -> i % 2 * Math.log(3), 2, 2), "label", vector(0, 1));
    try (Rig rig = training(device, net, inputs)) {
      assertThat(rig.forward()).isCloseTo(-(Math.log(0.25) + 6 * Math.log(0.75)) / 2, within(1e-5));
      assertThat(rig.blueprint.parameters().size()).isZero();
    }
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void layersThatMixRowsTakeAnEmptyBatch(String device) {
    String net =
        input("x", 2, 6)
            + input("index", 2)
            + input("h", 6, 6)
            + Rig.dense("x", "a", 6)
            + layer("BatchReindex", "a index", "b", "")
            + layer("InfogainLoss", "b index h", "loss", "")
            + layer("Concat", "a b", "c", "concat_param { axis: 0 }")
            + layer("Slice", "c", "d e", "slice_param { axis: 0 }")
            + layer("Tile", "d", "f", "tile_param { axis: 0 tiles: 2 }")
            + layer("Crop", "f e", "g", "crop_param { axis: 0 }")
            + layer("Reshape", "g", "i", "reshape_param { shape { dim: [-1, 2] } }")
            + layer("Flatten", "i", "j", "flatten_param { axis: 0 }")
            + layer("Reduction", "j", "y", "reduction_param { operation: MEAN } loss_weight: 1");
    try (Rig rig =
        training(
            device,
            net,
            Map.of("x", gaussian(1, 0, 6), "index", vector(), "h", gaussian(2, 6, 6)))) {
      assertThat(rig.gradients()).containsOnly(0);
      assertThat(rig.forward()).isZero();
    }
  }

  @Test
  void anLstmsWorkGrowsInProportionToItsSteps() {
    assertThat(writtenByLstm(100)).isLessThan(11 * writtenByLstm(10));
  }

  private static long writtenByLstm(int steps) {
    String net =
        input("x", steps, 2, 3)
            + input("cont", steps, 2)
            + layer("LSTM", "x cont", "y", "recurrent_param { num_output: 4 } loss_weight: 1");
    try (Rig rig =
        training(
            "portable",
            net,
            Map.of("x", gaussian(1, steps, 2, 3), "cont", blob(i -> 1, steps, 2)))) {
      List<Op> ops = rig.steps(rig::gradients).stream().map(Step::op).toList();
      assertThat(ops)
          .filteredOn(op -> op instanceof Op.MatMul product && product.a().dim(1) == 3)
          .hasSize(1);
      return ops.stream()
          .flatMap(op -> Operands.of(op).outputs().stream())
          .mapToLong(Tensor::count)
          .sum();
    }
  }

  /** Returns the top of one layer in the test phase. */
  private static Blob apply(String device, String type, String options, Blob x) {
    try (Rig rig =
        inference(
            device,
            input("x", x.shape().dims()) + layer(type, "x", "y", options),
            Map.of("x", x))) {
      rig.forward();
      return rig.output("y");
    }
  }
}
