package cortado.runtime.nn;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.RandomSource;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Scaled dot-product attention, {@code softmax(q k^T / sqrt(size)) v}, for several heads that each
 * have {@code size} neighbouring columns.
 */
public final class Attention {
  /** Zeroes a random share of the probabilities, and scales the rest up to keep the mean. */
  public record Drops(float ratio, RandomSource source) {}

  private Attention() {}

  /**
   * Attends within each row of packed tokens, as {@link Segments} describes them. All of q, k, v
   * and the result are [tokens, width]. Columns that were cut from one matrix are not copied.
   *
   * @param longest no row has more tokens than this
   * @param causal whether a token sees only itself and those before it
   */
  public static Value packed(
      Value q, Value k, Value v, Value offsets, int longest, int heads, boolean causal) {
    return packed(q, k, v, offsets, longest, heads, causal, null, null);
  }

  /**
   * Likewise with a bias on the scores, and with dropout.
   *
   * @param bias [heads, 2 reach + 1], for keys from reach before their query to reach after it.
   *     Those further off take the outermost value.
   */
  public static Value packed(
      Value q,
      Value k,
      Value v,
      Value offsets,
      int longest,
      int heads,
      boolean causal,
      @Nullable Value bias,
      @Nullable Drops drops) {
    if (q.rank() != 2 || !k.shape().equals(q.shape()) || !v.shape().equals(q.shape())) {
      throw new IllegalArgumentException(
          "the queries, keys and values have shapes %s, %s and %s; expected one shape, [tokens, width]"
              .formatted(q.shape(), k.shape(), v.shape()));
    }
    requireEqualShares(q.dim(1), heads);
    var geometry =
        new Op.Heads(
            heads,
            Math.min(longest, q.dim(0)),
            causal,
            drops == null ? 0 : drops.ratio,
            drops == null ? 0 : drops.source.salt());
    return ofBands(
        geometry,
        List.of(band(q), band(k), band(v)),
        offsets.flat().tensor(),
        bias == null ? null : withinReach(bias, geometry),
        drops == null ? null : drops.source.key());
  }

  /**
   * Leaves out the distances that no row has, since each query gets a gradient for every column.
   */
  private static Value withinReach(Value bias, Op.Heads heads) {
    if (bias.rank() != 2 || bias.dim(0) != heads.count() || bias.dim(1) % 2 == 0) {
      throw new IllegalArgumentException(
          "the bias has shape %s; expected an odd number of values for each of %d heads"
              .formatted(bias.shape(), heads.count()));
    }
    int reach = Math.min(bias.dim(1) / 2, heads.longest());
    return Parts.slice(bias, 1, bias.dim(1) / 2 - reach, 2 * reach + 1, 1).in(Layout.ROW_MAJOR);
  }

  private static Value ofBands(
      Op.Heads heads, List<Value> qkv, Tensor offsets, @Nullable Value bias, @Nullable Tensor key) {
    Tape tape = qkv.get(0).tape();
    Tensor q = qkv.get(0).tensor();
    Tensor k = qkv.get(1).tensor();
    Tensor v = qkv.get(2).tensor();
    Tensor b = bias == null ? null : bias.tensor();
    Tensor y = tape.tensor("attended", q.shape());
    Tensor logSums = tape.tensor("log sums", q.shape().with(1, heads.count()));
    tape.emit(new Op.Attention(heads, q, k, v, offsets, b, key, y, logSums));
    return tape.result(
        y,
        Stream.concat(qkv.stream(), Stream.ofNullable(bias)).toList(),
        dy -> {
          Tensor terms =
              bias != null && bias.needsGradient()
                  ? tape.tensor("bias terms", Shape.of(q.dim(0)).concat(bias.shape()))
                  : null;
          Tensor dq = qkv.get(0).gradientTarget();
          Tensor dk = qkv.get(1).gradientTarget();
          Tensor dv = qkv.get(2).gradientTarget();
          tape.emit(
              new Op.AttentionGradient(
                  heads, q, k, v, offsets, b, key, y, logSums, dy, dq, dk, dv, terms));
          if (bias != null && terms != null) {
            Value byQuery = tape.constant(terms).reshape(q.dim(0), bias.count());
            bias.addGradient(byQuery.sumTo(Shape.of(1, bias.count())).reshape(bias.shape()));
          }
        });
  }

  /** Returns a matrix as it is if its rows are contiguous and apart, and otherwise a copy. */
  private static Value band(Value x) {
    Tensor t = x.tensor();
    return t.stride(1) == 1 && t.stride(0) >= t.dim(1) ? x : x.in(Layout.ROW_MAJOR);
  }

  private static void requireEqualShares(int width, int heads) {
    if (heads < 1 || width % heads != 0) {
      throw new IllegalArgumentException(
          "%s heads cannot share a width of %s; expected a number of heads that divides it"
              .formatted(heads, width));
    }
  }
}
