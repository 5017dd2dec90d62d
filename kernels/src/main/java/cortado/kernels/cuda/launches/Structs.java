package cortado.kernels.cuda.launches;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.Walk;
import java.util.Arrays;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The structs that kernels take by value, field for field as the CUDA sources declare them. */
public final class Structs {
  private static final int MAX_AXES = 30;
  private static final int WALK_TENSORS = 3;

  private Structs() {}

  /** A pass over up to three tensors, in the memory order of the first. */
  public static int[] walk(Tensor... tensors) {
    return walk(Walk.over(tensors));
  }

  public static int[] walk(Walk walk) {
    int[] fields = new int[2 + MAX_AXES * (1 + WALK_TENSORS)];
    int at = 0;
    fields[at++] = walk.count();
    fields[at++] = walk.rank();
    for (int axis = walk.rank() - 1; axis >= 0; axis--) {
      fields[at++] = walk.dim(axis);
      for (int t = 0; t < WALK_TENSORS; t++) {
        fields[at++] = t < walk.tensors() ? walk.stride(t, axis) : 0;
      }
    }
    return fields;
  }

  static int[] channels(Tensor t) {
    return new int[] {t.dim(0) * t.dim(2), t.dim(1), t.dim(2)};
  }

  /** An image without a depth gets one of 1. */
  static int[] image(Tensor t) {
    Tensor volume =
        t.rank() == 5 ? t : t.reshape(Shape.of(t.dim(0), t.dim(1), 1, t.dim(2), t.dim(3)));
    int[] head = {t.count(), t.is(Layout.ROW_MAJOR) ? 0 : 1};
    return concat(head, volume.shape().dims(), volume.strides());
  }

  static int[] slide(Slide slide) {
    return new int[] {slide.kernel(), slide.stride(), slide.pad(), slide.dilation()};
  }

  static int[] filter(Op.Filter f) {
    return concat(slide(f.depth()), slide(f.height()), slide(f.width()), new int[] {f.groups()});
  }

  static int[] packing(Tensor offsets, int tokens) {
    return new int[] {offsets.count() - 1, tokens};
  }

  /** {@code tiles} is how many blocks or warps share the tokens of a row. */
  static int[] heads(Op.Heads heads, Tensor q, Tensor offsets, @Nullable Tensor bias, int tiles) {
    return concat(
        packing(offsets, q.dim(0)),
        new int[] {
          heads.count(),
          heads.size(q),
          heads.causal() ? 1 : 0,
          tiles,
          heads.longest(),
          heads.salt(),
          bias == null ? 1 : bias.dim(1)
        });
  }

  static int[] ignore(OptionalInt label) {
    return new int[] {label.isPresent() ? 1 : 0, label.orElse(0)};
  }

  private static int[] concat(int[]... parts) {
    return Arrays.stream(parts).flatMapToInt(Arrays::stream).toArray();
  }
}
