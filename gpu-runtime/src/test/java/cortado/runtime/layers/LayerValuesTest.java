package cortado.runtime.layers;

import static cortado.runtime.Rig.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Backend;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.Rig;
import cortado.runtime.graph.Step;
import cortado.runtime.plan.Exchange;
import cortado.runtime.spec.Blob;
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
}
