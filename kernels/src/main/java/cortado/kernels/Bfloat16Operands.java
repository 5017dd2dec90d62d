package cortado.kernels;

import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The operands of an operation that a backend takes as {@link DataType#BFLOAT16} in place of
 * floats, in any mixture.
 *
 * @param wanted the inputs that it would otherwise have to round itself, such as a product's
 *     factors
 * @param allowed those, and the inputs and outputs that may have either type
 */
public record Bfloat16Operands(Set<Tensor> wanted, Set<Tensor> allowed) {
  public static final Bfloat16Operands NONE = new Bfloat16Operands(Set.of(), Set.of());

  /** Like {@link #allowing}, it ignores nulls. */
  public Bfloat16Operands wanting(@Nullable Tensor... inputs) {
    return new Bfloat16Operands(with(wanted, inputs), with(allowed, inputs));
  }

  public Bfloat16Operands allowing(@Nullable Tensor... operands) {
    return new Bfloat16Operands(wanted, with(allowed, operands));
  }

  private static Set<Tensor> with(Set<Tensor> known, @Nullable Tensor[] more) {
    return Stream.concat(known.stream(), Stream.of(more).filter(Objects::nonNull))
        .filter(tensor -> tensor.type().isReal())
        .collect(Collectors.toCollection(HashSet::new));
  }
}
