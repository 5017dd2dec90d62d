package cortado.runtime.format.caffe;

import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.NetState;
import cortado.runtime.format.schema.Caffe.NetStateRule;
import cortado.runtime.format.schema.Caffe.Phase;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The layers' {@code include} and {@code exclude} rules. */
final class PhaseRules {
  private PhaseRules() {}

  /**
   * A training net may give its test phase inputs only in named stages, or none at all. Such a
   * phase takes the first stages that give it an input, or else the inputs of the train phase.
   */
  static List<CaffeNet.Located> admitted(List<CaffeNet.Located> layers, NetState state) {
    List<CaffeNet.Located> inputs =
        layers.stream().filter(layer -> InputLayers.isInput(layer.layer())).toList();
    if (state.getPhase() == Phase.TRAIN || inputs.stream().anyMatch(layer -> admit(layer, state))) {
      return layers.stream().filter(layer -> admit(layer, state)).toList();
    }
    Optional<NetState> staged =
        inputs.stream()
            .flatMap(layer -> layer.layer().getIncludeList().stream())
            .map(rule -> state.toBuilder().addAllStage(rule.getStageList()).build())
            .filter(candidate -> inputs.stream().anyMatch(layer -> admit(layer, candidate)))
            .findFirst();
    NetState train = state.toBuilder().setPhase(Phase.TRAIN).build();
    return staged.isPresent()
        ? admitted(layers, staged.get())
        : layers.stream()
            .filter(layer -> admit(layer, inputs.contains(layer) ? train : state))
            .toList();
  }

  private static boolean admit(CaffeNet.Located located, NetState state) {
    LayerParameter layer = located.layer();
    if (layer.getIncludeCount() > 0 && layer.getExcludeCount() > 0) {
      throw located.fault("it has both include and exclude rules; expected only one kind");
    }
    return layer.getIncludeCount() > 0
        ? layer.getIncludeList().stream().anyMatch(rule -> matches(rule, state))
        : layer.getExcludeList().stream().noneMatch(rule -> matches(rule, state));
  }

  private static boolean matches(NetStateRule rule, NetState state) {
    return (!rule.hasPhase() || rule.getPhase() == state.getPhase())
        && (!rule.hasMinLevel() || state.getLevel() >= rule.getMinLevel())
        && (!rule.hasMaxLevel() || state.getLevel() <= rule.getMaxLevel())
        && state.getStageList().containsAll(rule.getStageList())
        && Collections.disjoint(state.getStageList(), rule.getNotStageList());
  }
}
