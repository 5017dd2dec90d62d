package cortado.runtime.spec;

import cortado.runtime.spec.schema.Caffe.LayerParameter;
import cortado.runtime.spec.schema.Caffe.NetState;
import cortado.runtime.spec.schema.Caffe.NetStateRule;
import java.util.Collections;

/** A layer's {@code include} and {@code exclude} rules. */
final class Rules {
  private Rules() {}

  static boolean admit(NetSpec.Located located, NetState state) {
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
