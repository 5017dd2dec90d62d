package cortado.kernels.cuda.launches;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.GpuMemory;
import cortado.kernels.cuda.exec.LaunchPlan;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of {@code finish.cu}, for the epilogue of a plan's operation. */
public record EpilogueLaunches(@Nullable Tensor addend, boolean rectifies, @Nullable Tensor gate) {
  static final EpilogueLaunches NONE = new EpilogueLaunches(null, false, null);

  public static EpilogueLaunches of(LaunchPlan plan) {
    if (plan.op() instanceof Op.FusedEpilogue op && op.activation() != null) {
      throw new IllegalArgumentException("cuda fuses no activation, but was given " + op);
    }
    return plan.op() instanceof Op.FusedEpilogue op
        ? new EpilogueLaunches(op.addend(), op.rectifies(), op.gate())
        : NONE;
  }

  /** Whether these tensors, and the finishing ones, all start on a multiple of sixteen bytes. */
  public boolean isAlignedWith(@Nullable Tensor... others) {
    return GpuMemory.areAligned(addend, gate) && GpuMemory.areAligned(others);
  }

  public EpilogueLaunches withoutAddend() {
    return new EpilogueLaunches(null, rectifies, gate);
  }

  /**
   * Applies the epilogue to a product, into y, which may be the same tensor. A bias lies along its
   * axis 1.
   */
  public void launch(LaunchPlan plan, Tensor product, @Nullable Tensor bias, Tensor y) {
    if (product.equals(y) && bias == null && equals(NONE)) {
      return;
    }
    int count = bias == null ? y.count() : y.dim(1);
    int inner = bias == null || y.is(Layout.CHANNELS_LAST) ? 1 : y.shape().count(2, y.rank());
    boolean packed = inner == 1 && count % 4 == 0 && isAlignedWith(bias, y);
    int[] channels = {y.count() / count, count, inner};
    plan.launch(
        "finish",
        y.count() / (packed ? 4 : 1),
        channels,
        packed,
        product,
        bias,
        addend,
        rectifies,
        gate,
        y);
  }
}
