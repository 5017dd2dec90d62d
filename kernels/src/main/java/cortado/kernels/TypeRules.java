package cortado.kernels;

import static cortado.kernels.DataType.BOOL;
import static cortado.kernels.DataType.FLOAT32;
import static cortado.kernels.DataType.INT32;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The types that each operation takes. One that is not listed takes only floats. A bfloat16 counts
 * as a float here, but beyond copies and casts a backend takes one only where it has {@link
 * Backend#bfloat16Operands offered to}.
 */
public final class TypeRules {
  private static final OpTable<Boolean> RULES =
      new OpTable<Boolean>()
          .on(Op.Fill.class, op -> true)
          .on(Op.Copy.class, op -> are(op.y().type(), op.x()))
          .on(Op.Cast.class, op -> true)
          .on(
              Op.Binary.class,
              op ->
                  hasOnlyReals(op)
                      || (op.f().takesIntegers() && are(INT32, op.a(), op.b(), op.y())))
          .on(Op.Compare.class, op -> are(op.a().type(), op.b()) && are(BOOL, op.y()))
          .on(Op.Where.class, op -> are(BOOL, op.condition()) && are(op.y().type(), op.a(), op.b()))
          .on(Op.Sum.class, op -> areNumbers(op.x(), op.y()))
          .on(Op.Max.class, op -> areNumbers(op.x(), op.y()))
          .on(Op.ArgMax.class, op -> areNumbers(op.x()) && are(INT32, op.y()))
          .on(Op.CumulativeSum.class, op -> areNumbers(op.x(), op.y()))
          .on(
              Op.GatherRows.class,
              op ->
                  are(op.y().type(), op.x())
                      && areNumbers(op.indices())
                      && are(FLOAT32, op.fault()))
          .on(Op.ScatterRows.class, op -> are(FLOAT32, op.x(), op.y()) && areNumbers(op.indices()))
          .on(Op.AddRows.class, op -> are(FLOAT32, op.x(), op.y()) && areNumbers(op.indices()))
          .on(Op.LocateTokens.class, op -> are(INT32, op.offsets(), op.rows(), op.positions()))
          .on(
              Op.BagSum.class,
              op ->
                  are(INT32, op.offsets())
                      && areNumbers(op.ids())
                      && are(FLOAT32, op.x(), op.weights(), op.y(), op.fault()))
          .on(
              Op.AddBags.class,
              op ->
                  are(INT32, op.offsets())
                      && areNumbers(op.ids())
                      && are(FLOAT32, op.x(), op.weights(), op.y()))
          .on(Op.SegmentMax.class, op -> hasFloatsBeside(op, op.offsets()))
          .on(Op.Attention.class, op -> hasFloatsBeside(op, op.offsets()))
          .on(Op.AttentionGradient.class, op -> hasFloatsBeside(op, op.offsets()))
          .on(
              Op.Unique.class,
              op -> areNumbers(op.indices()) && are(INT32, op.distinct(), op.places()))
          .on(Op.RowUpdate.class, op -> hasOnlyFloats(op.update()) && are(INT32, op.rows()));

  private TypeRules() {}

  /** Throws {@link IllegalArgumentException} unless the operation takes its tensors' types. */
  public static void check(Op op) {
    Boolean listed = RULES.find(op);
    if (!(listed == null ? hasOnlyReals(op) : listed)) {
      List<DataType> types = Operands.of(op).all().stream().map(Tensor::type).toList();
      throw new IllegalArgumentException(
          op.getClass().getSimpleName() + " does not take tensors of the types " + types);
    }
  }

  public static boolean hasOnlyFloats(Op op) {
    return Operands.of(op).all().stream().allMatch(tensor -> tensor.type() == FLOAT32);
  }

  private static boolean hasOnlyReals(Op op) {
    return Operands.of(op).all().stream().allMatch(tensor -> tensor.type().isReal());
  }

  private static boolean hasFloatsBeside(Op op, Tensor offsets) {
    return are(INT32, offsets)
        && Operands.of(op).all().stream().allMatch(t -> t.equals(offsets) || t.type().isReal());
  }

  private static boolean areNumbers(@Nullable Tensor... tensors) {
    return are(FLOAT32, tensors) || are(INT32, tensors);
  }

  private static boolean are(DataType type, @Nullable Tensor... tensors) {
    return Arrays.stream(tensors)
        .allMatch(
            tensor ->
                tensor == null
                    || tensor.type() == type
                    || (type.isReal() && tensor.type().isReal()));
  }
}
