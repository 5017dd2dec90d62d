package cortado.kernels.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Library;
import com.sun.jna.Native;
import cortado.kernels.Backend;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import java.util.Map;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A NaN survives a product and its ReLU, whatever cuDNN's fused kernel does with one. */
@Timeout(60)
class FusedReluTest {
  public interface Control extends Library {
    void standInFusedReluDropsNan(boolean drops);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void keepsNan(boolean cudnnDropsIt) {
    StandIn.require();
    int lazyAndLocal = 1;
    Control control =
        Native.load(
            "libcudnn.so.9", Control.class, Map.of(Library.OPTION_OPEN_FLAGS, lazyAndLocal));
    control.standInFusedReluDropsNan(cudnnDropsIt);
    try (Bench b = new Bench("cuda")) {
      var product =
          new Op.MatMul(
              b.of(Float.NaN, 1, 2, 3).reshape(Shape.of(2, 2)),
              b.of(1, 1, -1, -1).reshape(Shape.of(2, 2)).permute(1, 0),
              b.of(1, 1),
              b.output(2, 2));
      float[] y =
          b.results(new Op.FusedEpilogue(product, null, true, null), Backend.Engine.FASTEST).get(0);
      assertThat(y).containsExactly(Float.NaN, Float.NaN, 6, 0);
    } finally {
      control.standInFusedReluDropsNan(false);
    }
  }
}
