package cortado.runtime.format.caffe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.runtime.BadInputException;
import cortado.runtime.exec.Rig;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A faulty prototxt is refused with its line, the value and what was expected. */
class FaultyNetTest {
  private static final String HEAD = Rig.input("x", 2, 3, 4, 4) + Rig.input("label", 2);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          type: 'Relu' bottom: 'x' top: 'y'                        | unknown type "Relu"; expected one of Input,
          type: 'PriorBox' prior_box_param { flip: true } } layer { name: 'n' type: 'Normalize' norm_param {} | unknown type "PriorBox", and "Normalize" (layer "n"); expected one of Input,
          type: 'ReLU' botom: 'x' top: 'y'                         | unknown field "botom"; expected one of name, type, bottom
          type: 'ReLU' bottom: 'z' top: 'y'                        | bottom "z" is not a top of any earlier layer in the TRAIN phase; expected one of [x, label]
          type: 'ReLU' bottom: 'x' top: 'label'                    | top "label" is already a top; expected a new name
          type: 'ReLU' bottom: 'x' bottom: 'x' top: 'y'            | it has 2 bottoms; expected 1
          type: 'ReLU' type: 'TanH'                                | Non-repeated field "LayerParameter.type" cannot be overwritten
          type: ReLU                                               | Expected string
          type: 'ReLU' bottom: 'x' top: 'y' loss_weight: [1, 2]    | it has 2 loss_weight values; expected 1
          type: 'ReLU' bottom: 'x' top: 'y' param { }              | it has 1 param entries; expected at most one for each of its 0 parameters
          type: 'ReLU' bottom: 'x' top: 'y' include {} exclude {}  | it has both include and exclude rules
          type: 'ReLU' botom: 'x' top: 'y'                         | Did you mean bottom?
          type: 'Pooling' pooling_param { ceil_mode: false }       | Did you mean round_mode?
          type: 'Pooling' pooling_param { pool: MEAN }                         | unknown value "MEAN"; expected one of MAX, AVE
          type: 'Pooling' pooling_param { kernel_size: two }       | Couldn't parse integer: For input string: "two"
          type: 'Pooling' bottom: 'x' top: 'y'                     | it has no kernel_size; expected
          type: 'Pooling' bottom: 'label' top: 'y'                 | a bottom has shape [2]; expected 4 axes
          type: 'Pooling' bottom: 'x' top: 'y' pooling_param { kernel_size: 2 pad: 2 }    | pad is 2; expected less than the kernel size, 2
          type: 'Pooling' bottom: 'x' top: 'y' pooling_param { kernel_size: 2 stride: 0 } | stride is 0; expected 1 to
          type: 'Convolution' bottom: 'x' top: 'y' convolution_param { num_output: 2 kernel_size: 5 }          | the kernel spans 5 along axis 2 of the bottom [2, 3, 4, 4]; expected at most the padded extent, 4
          type: 'Convolution' bottom: 'x' top: 'y' convolution_param { num_output: 2 kernel_size: 1 group: 2 } | channel count is 3; expected a multiple of group, 2
          type: 'Convolution' bottom: 'x' top: 'y' convolution_param { kernel_size: 1 }                        | num_output is 0; expected 1 to
          type: 'Convolution' bottom: 'x' top: 'y' convolution_param { num_output: 1 kernel_size: [1, 1, 1] }  | kernel_size is given 3 times; expected once
          type: 'InnerProduct' bottom: 'x' top: 'y' inner_product_param { num_output: 4000000000 }             | num_output is 4000000000; expected 1 to
          type: 'InnerProduct' bottom: 'x' top: 'y' inner_product_param { num_output: 2000000000 }             | shape [2000000000, 48] is too large
          type: 'InnerProduct' bottom: 'x' top: 'y' inner_product_param { num_output: 2 axis: 4 }              | axis is 4, but the bottom has shape [2, 3, 4, 4]; expected -4 to 3
          type: 'PReLU' bottom: 'x' top: 'y' prelu_param { filler { type: 'glorot' } }    | unknown filler "glorot"; expected one of constant
          type: 'LRN' bottom: 'x' top: 'y' lrn_param { local_size: 4 }                    | local_size is 4; expected an odd number
          type: 'Dropout' bottom: 'x' top: 'y' dropout_param { dropout_ratio: 1 }         | dropout_ratio is 1.0; expected at least 0 and less than 1
          type: 'Eltwise' bottom: 'x' bottom: 'label' top: 'y'                            | bottom "label" has shape [2]; expected [2, 3, 4, 4]
          type: 'SoftmaxWithLoss' bottom: 'x' bottom: 'label'                             | bottom "label" has shape [2]; expected 32 values
          type: 'Input' top: 'y' input_param { shape { dim: -1 } }                        | shape [-1] has a negative extent
          """)
  void isRefused(String body, String message) {
    assertThatThrownBy(() -> plan(HEAD + "layer { name: 'bad' " + body + " }\n"))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("test.prototxt:3: ")
        .hasMessageContaining(message);
  }

  @Test
  void soAreFilesThatAreNoNets() {
    assertThatThrownBy(() -> plan("# nothing\n")).hasMessageContaining("defines no layers");
    assertThatThrownBy(() -> plan(HEAD + "layer {\n"))
        .hasMessageMatching("(?s)test.prototxt:[34]: Expected \"}\".*");
    assertThatThrownBy(() -> CaffeNet.parse("n", HEAD.getBytes(StandardCharsets.UTF_16LE)))
        .hasMessage(
            "n is binary or UTF-16; expected prototxt text in UTF-8, or an ONNX model under a name"
                + " that ends in .onnx");
    assertThatThrownBy(() -> CaffeNet.read(Path.of("absent.prototxt")))
        .hasMessage("absent.prototxt: no such file");
  }

  @Test
  void anUnknownFieldLogsNothingBesideItsError() {
    var logged = new ByteArrayOutputStream();
    var handler = new StreamHandler(logged, new SimpleFormatter());
    Logger.getLogger("").addHandler(handler);
    try {
      assertThatThrownBy(() -> plan("layer { type: 'ReLU' botom: 'x' }"))
          .hasMessageContaining("botom");
    } finally {
      Logger.getLogger("").removeHandler(handler);
      handler.flush();
    }
    assertThat(logged.toString(StandardCharsets.UTF_8)).doesNotContain("botom");
  }

  @Test
  void twoLayersWithWeightsCannotShareAName() {
    assertThatThrownBy(
            () ->
                plan(
                    HEAD
                        + Rig.dense("x", "y", 2)
                        + Rig.dense("x", "y", 2).replace("top: 'y'", "top: 'z'")))
        .hasMessageContainingAll("test.prototxt:4: layer \"y\"", "same name");
  }

  @Test
  void theWayAFileIsSavedChangesNothing() {
    String clean = HEAD + Rig.dense("x", "café", 2);
    String saved =
        "\uFEFF# naïve\r\n"
            + clean.replace("\n", "\t# note\r\n").replace('\'', '"').replace(" ", "\t");
    Function<String, List<LayerParameter>> layers =
        text ->
            CaffeNet.parse("n", text.getBytes(StandardCharsets.UTF_8)).layers(Phase.TEST).stream()
                .map(CaffeNet.Located::layer)
                .toList();
    assertThat(layers.apply(saved)).isEqualTo(layers.apply(clean));
    assertThat(layers.apply(saved).get(2).getName()).isEqualTo("café");
  }

  private static Blueprint plan(String text) {
    Graph graph = Rig.graph(text, Phase.TRAIN);
    return new Blueprint(graph, Goal.inference(graph.outputs()));
  }
}
