package cortado.runtime.format.caffe.layers;

import com.google.protobuf.TextFormat;
import cortado.kernels.Backend;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.LossParameter;
import cortado.runtime.format.schema.Caffe.ParamSpec;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.graph.Role;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One layer of a prototxt, as a graph has it.
 *
 * @param forcesBackward whether the net says {@code force_backward}
 */
public record CaffeLayer(LayerParameter options, boolean forcesBackward) implements Layer {
  @Override
  public String type() {
    return options.getType();
  }

  @Override
  public String definition() {
    return TextFormat.printer().emittingSingleLine(true).printToString(options);
  }

  @Override
  public void apply(LayerContext context) {
    kind().apply(new CaffeContext(context, options));
  }

  @Override
  public Role role() {
    return kind().role();
  }

  @Override
  public Propagation propagation(int input) {
    if (!kind().takesGradient(input, options.getBottomCount())) {
      return Propagation.NEVER;
    }
    if (!forcesBackward && options.getPropagateDownCount() == 0) {
      return Propagation.IF_NEEDED;
    }
    return forcesBackward || options.getPropagateDown(input)
        ? Propagation.ALWAYS
        : Propagation.STOPPED;
  }

  @Override
  public boolean needs(int output, int input) {
    return kind().needs(output, input, options.getBottomCount());
  }

  @Override
  public float lossWeight(int output) {
    if (output < options.getLossWeightCount()) {
      return options.getLossWeight(output);
    }
    return output == 0 && role().isLoss() ? 1 : 0;
  }

  @Override
  public boolean names(int output) {
    return output < options.getTopCount();
  }

  @Override
  public List<ParameterOptions> parameters() {
    return options.getParamList().stream()
        .map(
            spec ->
                new ParameterOptions(
                    spec.getName(),
                    spec.hasLrMult() ? spec.getLrMult() : null,
                    spec.hasDecayMult() ? spec.getDecayMult() : null,
                    spec.getShareMode() == ParamSpec.DimCheckMode.PERMISSIVE))
        .toList();
  }

  @Override
  public Backend.Engine engine() {
    return kind().asksForOwnKernels(options) ? Backend.Engine.OWN : Backend.Engine.FASTEST;
  }

  @Override
  public Layer frozen() {
    if (role() != Role.BATCH_NORM) {
      return this;
    }
    LayerParameter.Builder stored = options.toBuilder();
    stored.getBatchNormParamBuilder().setUseGlobalStats(true);
    return new CaffeLayer(stored.build(), forcesBackward);
  }

  @Override
  public @Nullable Integer ignoredLabel() {
    LossParameter loss = options.getLossParam();
    return loss.hasIgnoreLabel() ? loss.getIgnoreLabel() : null;
  }

  @Override
  public Optional<Layer> weightedBy(String weights) {
    if (!role().isMeasure() || options.getWeighted()) {
      return Optional.empty();
    }
    LayerParameter.Builder weighted = options.toBuilder().setWeighted(true).addBottom(weights);
    if (options.getPropagateDownCount() > 0) {
      weighted.addPropagateDown(false);
    }
    return Optional.of(new CaffeLayer(weighted.build(), forcesBackward));
  }

  @Override
  public int headAxis() {
    return role() == Role.DENSE ? options.getInnerProductParam().getAxis() : 1;
  }

  @Override
  public boolean startsSymmetric() {
    return role().canBeHead()
        && !options.getInnerProductParam().hasWeightFiller()
        && !options.getConvolutionParam().hasWeightFiller();
  }

  /** Throws {@link IllegalArgumentException} unless its type takes its bottoms and tops. */
  public void check(int tops) {
    int bottoms = options.getBottomCount();
    checkCounts(options, kind().bottoms(), kind().tops(bottoms), tops);
    for (int i = 0; i < options.getPropagateDownCount(); i++) {
      if (options.getPropagateDown(i) && !kind().takesGradient(i, bottoms)) {
        throw new IllegalArgumentException(
            "propagate_down is true for bottom \"%s\", which takes no gradient; expected false"
                .formatted(options.getBottom(i)));
      }
    }
  }

  /** As {@link #check}, for a layer whose tops are fed from outside. */
  public static void checkInput(LayerParameter layer) {
    checkCounts(layer, LayerType.Arity.exactly(0), LayerType.Arity.atLeast(1), layer.getTopCount());
  }

  private LayerType kind() {
    return LayerTypes.find(options).orElseThrow();
  }

  private static void checkCounts(
      LayerParameter layer, LayerType.Arity bottoms, LayerType.Arity allowedTops, int tops) {
    requireCount(layer, "bottoms", layer.getBottomCount(), bottoms);
    requireCount(layer, "tops", tops, allowedTops);
    if (layer.getLossWeightCount() > 0) {
      requireCount(
          layer, "loss_weight values", layer.getLossWeightCount(), LayerType.Arity.exactly(tops));
    }
    if (layer.getPropagateDownCount() > 0) {
      requireCount(
          layer,
          "propagate_down values",
          layer.getPropagateDownCount(),
          LayerType.Arity.exactly(layer.getBottomCount()));
    }
  }

  private static void requireCount(
      LayerParameter layer, String what, int count, LayerType.Arity allowed) {
    if (!allowed.allows(count)) {
      throw new IllegalArgumentException(
          "it has %d %s; expected %s for this %s layer"
              .formatted(count, what, allowed, layer.getType()));
    }
  }
}
