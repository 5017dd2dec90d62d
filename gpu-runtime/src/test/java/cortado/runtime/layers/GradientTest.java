package cortado.runtime.layers;

import static cortado.runtime.layers.GradientCheck.*;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.TestDevices;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Finite differences for every layer, on every backend. A new layer adds one line. */
class GradientTest {
  private static final Feed IMAGES = real(2, 2, 4, 5);
  private static final int[] SMALL = {2, 3, 2};

  private static final List<GradientCheck> CHECKS =
      List.of(
          of("Accuracy", "", given(Math::sin, 4, 3), labels(3, 4)).withTops(2),
          of("BatchNorm", "", IMAGES),
          of("BatchNorm", "", real(7)),
          of("BatchNorm", "batch_norm_param { use_global_stats: true }", IMAGES),
          of("BinaryAccuracy", "", given(Math::sin, 4, 1), labels(2, 4)),
          of(
              "Convolution",
              "convolution_param { num_output: 3 kernel_size: 3 stride: 2 pad: 1 }",
              IMAGES),
          of(
                  "Convolution",
                  "convolution_param { num_output: 4 group: 2 kernel_h: 2 kernel_w: 1 dilation: 2"
                      + " engine: CAFFE }",
                  IMAGES,
                  IMAGES)
              .withTops(2),
          of(
              "Convolution",
              "convolution_param { num_output: 2 kernel_size: 2 bias_term: false }",
              real(1, 2, 2, 3, 3)),
          of(
              "Convolution",
              "convolution_param { num_output: 2 kernel_size: 2 axis: 2 } param { lr_mult: 0 }",
              IMAGES),
          of("Convolution", "convolution_param { num_output: 2 axis: -1 }", real(SMALL)),
          of("Dropout", "dropout_param { dropout_ratio: 0.3 }", IMAGES),
          of(
              "Eltwise",
              "eltwise_param { coeff: [2, -1, 1] }",
              real(0, SMALL),
              real(1, SMALL),
              real(2, SMALL)),
          of(
              "Eltwise",
              "eltwise_param { operation: PROD stable_prod_grad: false }",
              real(0, SMALL),
              real(1, SMALL),
              real(2, SMALL)),
          of(
              "Eltwise",
              "eltwise_param { operation: MAX }",
              real(0, SMALL),
              real(1, SMALL),
              real(2, SMALL)),
          of("Filter", "", real(4, 3, 2), real(4), labels(2, 4, 1)).withTops(2),
          of("HingeLoss", "", real(4, 3), labels(3, 4)),
          of("HingeLoss", "hinge_loss_param { norm: L2 }", real(SMALL), labels(6, 2)),
          of("InnerProduct", "inner_product_param { num_output: 3 }", real(SMALL)),
          of(
              "InnerProduct",
              "inner_product_param { num_output: 3 axis: 2 transpose: true }",
              real(SMALL)),
          of("LRN", "lrn_param { local_size: 3 k: 2 }", real(2, 5, 2, 4)),
          of("LRN", "lrn_param { local_size: 3 beta: 0.6 norm_region: WITHIN_CHANNEL }", IMAGES),
          of("Pooling", "pooling_param { kernel_size: 3 stride: 2 pad: 1 }", IMAGES).withTops(2),
          of("Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }", IMAGES),
          of("Pooling", "pooling_param { pool: AVE global_pooling: true }", IMAGES),
          of("PReLU", "", IMAGES),
          of("PReLU", "prelu_param { channel_shared: true }", real(2, 2, 2, 1, 3)),
          of("ReLU", "", IMAGES),
          of("ReLU", "relu_param { negative_slope: -0.3 }", IMAGES),
          of("Scale", "scale_param { bias_term: true }", IMAGES),
          of("Scale", "scale_param { num_axes: 0 }", real(SMALL)),
          of("Scale", "scale_param { axis: 0 bias_term: true }", real(SMALL), real(2, 3)),
          of("Sigmoid", "", IMAGES),
          of(
              "SigmoidCrossEntropyLoss",
              "loss_param { ignore_label: 2 normalization: VALID }",
              real(SMALL),
              labels(3, 2, 6)),
          of("Softmax", "softmax_param { axis: 2 }", IMAGES),
          of("SoftmaxWithLoss", "loss_param { ignore_label: 1 }", real(SMALL), labels(3, 2, 2))
              .withTops(2),
          of("TanH", "", IMAGES));

  static Stream<Arguments> checks() {
    return TestDevices.names().stream()
        .flatMap(device -> CHECKS.stream().map(check -> Arguments.of(device, check)));
  }

  @ParameterizedTest
  @MethodSource("checks")
  void backwardMatchesFiniteDifferences(String device, GradientCheck check) {
    check.run(device);
  }

  @Test
  void everyLayerIsChecked() {
    assertThat(CHECKS.stream().map(GradientCheck::type)).containsAll(Layers.types());
  }
}
