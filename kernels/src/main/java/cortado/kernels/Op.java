package cortado.kernels;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Everything that a {@link Backend} can compute.
 *
 * <p>An operation overwrites every element of its {@link Out} tensors, whatever they held, and
 * changes nothing else. Tensors are row-major unless the operation says otherwise, and an output
 * overlaps no input except {@link #overwritable}. In names, {@code dx} is the gradient of {@code
 * x}. Tensors hold floats unless the operation names other types; {@link TypeRules} checks that.
 *
 * <p>Operations on <i>channels</i> take tensors of shape [outer, channels, inner], which describes
 * both image layouts and any class axis. A <i>position</i> is one (outer, inner) pair.
 *
 * <p>A NaN among the values gives NaN. Only a derivative at NaN may be a number, since the function
 * itself has given NaN. A bounded function of an infinity gives its limit, but a product or a
 * {@link FusedEpilogue} rectifier may make NaN of one.
 *
 * <p>An index or label is a float, truncated towards zero. If one is out of range or NaN, the
 * operation stores it in the one-element tensor {@code fault} and treats it as ignored; otherwise
 * {@code fault} is left alone. No faulty value is 0.
 */
public sealed interface Op {
  /** Marks a tensor that the operation writes. */
  @Retention(RetentionPolicy.RUNTIME)
  @Target(ElementType.RECORD_COMPONENT)
  @interface Out {}

  /** Marks a tensor that the operation changes, or may leave as it is. */
  @Retention(RetentionPolicy.RUNTIME)
  @Target(ElementType.RECORD_COMPONENT)
  @interface InOut {}

  /** Returns the input that may be the very same view as the output. */
  default @Nullable Tensor overwritable() {
    return null;
  }

  /** Returns the floating-point operations worth counting: those of the matrix products. */
  default long flops() {
    return 0;
  }

  /**
   * An operation that can apply an epilogue to its first output, which is dense, as it writes it.
   */
  sealed interface Fusable extends Op {}

  /**
   * An operation and then, on its first output: the activation; {@code y += addend}; {@code y =
   * max(y, 0)} if it rectifies; and a finite y becomes 0 wherever {@code gate} is not above 0. Both
   * are laid out like y.
   *
   * @param activation one of the two GELUs, after a {@link MatMul}, and only for a backend that
   *     {@link Backend#fusesGelu}
   */
  record FusedEpilogue(
      Fusable first,
      @Nullable UnaryFunction activation,
      @Nullable Tensor addend,
      boolean rectifies,
      @Nullable Tensor gate)
      implements Op {
    public FusedEpilogue(
        Fusable first, @Nullable Tensor addend, boolean rectifies, @Nullable Tensor gate) {
      this(first, null, addend, rectifies, gate);
    }

    public static FusedEpilogue plain(Fusable first) {
      return new FusedEpilogue(first, null, false, null);
    }

    public Tensor result() {
      return Operands.of(first).outputs().get(0);
    }

    /** Returns the separate operations that give the same result. */
    public List<Op> parts() {
      return Stream.concat(Stream.of(first), rest().stream()).toList();
    }

    /** Returns the operations that a backend can run after {@link #first} for the same result. */
    public List<Op> rest() {
      Tensor y = result();
      UnaryFunction relu = UnaryFunction.Kind.RELU.of();
      List<Op> rest = new ArrayList<>();
      if (activation != null) {
        rest.add(new Unary(activation, y, y));
      }
      if (addend != null) {
        rest.add(new Binary(BinaryFunction.ADD, y, addend, y));
      }
      if (rectifies) {
        rest.add(new Unary(relu, y, y));
      }
      if (gate != null) {
        rest.add(new UnaryGradient(relu, gate, y, y));
      }
      return rest;
    }

    @Override
    public long flops() {
      return first.flops();
    }
  }

  // General operations. Their tensors have any strides and, unless they say otherwise, one shape.

  /** For any type. The value is converted as {@link Cast} converts a float. */
  record Fill(double value, @Out Tensor y) implements Op {}

  /** For any one type. */
  record Copy(Tensor x, @Out Tensor y) implements Op {}

  /**
   * Converts between any two types. A float is rounded to the nearest bfloat16, or truncated and
   * limited to an integer type's range, with 0 for NaN. An INT32 keeps its lowest 8 bits as a
   * UINT8. A BOOL is whether x is not 0.
   */
  record Cast(Tensor x, @Out Tensor y) implements Op {}

  record Unary(UnaryFunction f, Tensor x, @Out Tensor y) implements Op {
    @Override
    public Tensor overwritable() {
      return x;
    }
  }

  /** {@code dx = dy f'}. {@code saved} is f's output if it derives from that, else its input. */
  record UnaryGradient(UnaryFunction f, Tensor saved, Tensor dy, @Out Tensor dx) implements Op {
    @Override
    public Tensor overwritable() {
      return dy;
    }
  }

  /** For floats, or for INT32 if the function takes that. */
  record Binary(BinaryFunction f, Tensor a, Tensor b, @Out Tensor y) implements Op {
    @Override
    public Tensor overwritable() {
      return a;
    }
  }

  /** Takes any one type, and gives BOOL. */
  record Compare(Comparison relation, Tensor a, Tensor b, @Out Tensor y) implements Op {}

  /** {@code y = condition ? a : b}, for a BOOL condition and any one type. */
  record Where(Tensor condition, Tensor a, Tensor b, @Out Tensor y) implements Op {}

  /** Combines the axes along which {@code y}, of the same rank, has extent 1. */
  sealed interface Reduction extends Op {
    Tensor x();

    Tensor y();

    /** Returns the part of {@code x} that gives the first element of {@code y}. */
    default Tensor terms() {
      Tensor terms = x();
      for (int axis = 0; axis < terms.rank(); axis++) {
        terms = y().dim(axis) == 1 ? terms : terms.slice(axis, 0, 1);
      }
      return terms;
    }

    /** Returns the first term of each element of {@code y}. */
    default Tensor firstTerms() {
      Tensor first = x();
      for (int axis = 0; axis < first.rank(); axis++) {
        first = first.slice(axis, 0, y().dim(axis));
      }
      return first;
    }
  }

  /** For floats or INT32. */
  record Sum(Tensor x, @Out Tensor y) implements Reduction {}

  /** For floats or INT32. */
  record Max(Tensor x, @Out Tensor y) implements Reduction {}

  /**
   * Gives, as INT32, the first or the last place of the maximum along at most one axis of floats or
   * INT32. NaN counts as the largest value.
   */
  record ArgMax(boolean last, Tensor x, @Out Tensor y) implements Reduction {}

  /** Adds to each float or INT32 those before it along an axis, or those after it if reversed. */
  record CumulativeSum(int axis, boolean reversed, Tensor x, @Out Tensor y) implements Op {}

  /**
   * {@code y = a b} for the matrices on the last two axes. All three have the same axes before
   * those, along which a and b may be broadcast.
   */
  record BatchedMatMul(Tensor a, Tensor b, @Out Tensor y) implements Op {
    @Override
    public long flops() {
      return 2L * y.count() * a.dim(a.rank() - 1);
    }

    /** Returns a pass over the first element of each matrix of y, a and b. */
    public Walk matrices() {
      return Walk.over(corners(y), corners(a), corners(b));
    }

    private static Tensor corners(Tensor t) {
      return t.slice(t.rank() - 2, 0, 1).slice(t.rank() - 1, 0, 1);
    }
  }

  /**
   * Draws uniformly between 0 and 1, both excluded. A value depends only on the two whole numbers
   * below 2^24 in {@code key}, on {@code salt} and on its row-major index, and is the same on every
   * backend.
   */
  record Random(Tensor key, int salt, @Out Tensor y) implements Op {
    /** Returns a view without memory, in which each element's offset is its row-major index. */
    public Tensor indices() {
      return Tensor.of(new Buffer("row-major index"), 0, y.shape());
    }
  }

  // Rows. An operation with both x and y takes them as matrices. Indices that it reads may be
  // INT32.

  /**
   * Lists the indices of the nonzero values of {@code x} in order, then zeros, as far as they fit.
   */
  record NonZero(Tensor x, @Out Tensor indices) implements Op {}

  /**
   * Row {@code i} of {@code y} is row {@code indices[i]} of {@code x}, or zeros on a fault. The
   * rows have any one type.
   */
  record GatherRows(Tensor x, Tensor indices, @Out Tensor y, @InOut @Nullable Tensor fault)
      implements Op {}

  /**
   * Row {@code j} of {@code y} is the sum of the rows {@code i} of x where {@code indices[i] = j}.
   */
  record ScatterRows(Tensor x, Tensor indices, @Out Tensor y) implements Op {}

  /** As {@link ScatterRows}, but adds to what {@code y} holds, and so visits no other row. */
  record AddRows(Tensor x, Tensor indices, @InOut Tensor y) implements Op {}

  /**
   * Lists, as INT32, the different indices from 0 to {@code limit - 1} in the order in which they
   * first occur, and then -1. {@code distinct} has room for all that there can be. {@code places}
   * gives, as INT32, each index's place in that list, or -1 if it is out of range.
   */
  record Unique(int limit, Tensor indices, @Out Tensor distinct, @Out Tensor places)
      implements Op {}

  /** Copies a vector to row {@code cursor[0]} of {@code rows}, if there is one, and counts on. */
  record Append(Tensor x, @InOut Tensor rows, @InOut Tensor cursor) implements Op {}

  /**
   * {@code y = a b + bias}. Each of a and b is row-major or the transpose of a row-major matrix.
   */
  record MatMul(Tensor a, Tensor b, @Nullable Tensor bias, @Out Tensor y) implements Fusable {
    @Override
    public long flops() {
      return 2L * y.count() * a.dim(1);
    }
  }

  /**
   * Normalises each row by its mean and biased variance, then multiplies each column by its scale
   * and adds its shift.
   */
  record LayerNorm(
      float epsilon,
      Tensor x,
      Tensor scale,
      Tensor shift,
      @Out Tensor y,
      @Out Tensor mean,
      @Out Tensor variance)
      implements Op {}

  record LayerNormGradient(
      float epsilon,
      Tensor x,
      Tensor scale,
      Tensor mean,
      Tensor variance,
      Tensor dy,
      @Out Tensor dx,
      @Out Tensor dscale,
      @Out Tensor dshift)
      implements Op {}

  // Packed sequences. The tokens of all rows lie along axis 0, and row i has those from INT32
  // offsets[i] up to offsets[i + 1]. The offsets never decrease, and are limited to the number of
  // tokens. A token in no row is padding: it is never read, and its results are zeros.

  /** Gives, as INT32, each token's row and its index in that row. Padding has -1 and 0. */
  record LocateTokens(Tensor offsets, @Out Tensor rows, @Out Tensor positions) implements Op {}

  /**
   * Row {@code i} of y is the sum of {@code weights[t] x[ids[t]]} over its tokens t. Without ids,
   * which may be INT32, each token has its own row of x. Without weights, they are 1.
   */
  record BagSum(
      Tensor x,
      @Nullable Tensor ids,
      @Nullable Tensor weights,
      Tensor offsets,
      @Out Tensor y,
      @InOut @Nullable Tensor fault)
      implements Op {
    public int tokens() {
      return ids == null ? x.dim(0) : ids.count();
    }
  }

  /**
   * The transpose of {@link BagSum}: adds {@code weights[t] x[i]} to row {@code ids[t]} of y, for
   * each token t of each row i. Like {@link AddRows}, it visits no other row.
   */
  record AddBags(Tensor x, Tensor ids, @Nullable Tensor weights, Tensor offsets, @InOut Tensor y)
      implements Op {}

  /** The maximum of each column over each row's tokens, or 0 if it has none. */
  record SegmentMax(Tensor x, Tensor offsets, @Out Tensor y) implements Op {}

  /**
   * The geometry of an attention.
   *
   * @param count each head has an equal share of the columns
   * @param longest no row has more tokens than this
   * @param causal whether a token sees only itself and those before it
   * @param dropout the share of the probabilities that an attention with a key drops
   * @param salt for those draws, as in {@link Random}
   */
  record Heads(int count, int longest, boolean causal, float dropout, int salt) {
    /** Returns the number of columns that each head has of a matrix. */
    public int size(Tensor matrix) {
      return matrix.dim(1) / count;
    }

    public void requireRoomFor(int tokens) {
      if (tokens > longest) {
        throw new IllegalStateException(
            "a row has %s tokens; at most %s were planned".formatted(tokens, longest));
      }
    }

    /** Returns the factor of the scores, {@code 1 / sqrt(size)}. */
    public float scale(Tensor matrix) {
      return (float) (1 / Math.sqrt(size(matrix)));
    }
  }

  /**
   * {@code y = (m softmax(scale q k^T + b)) v} for each head within each row. All of q, k, v and y
   * are [tokens, width], and the first three may be bands of wider matrices. {@code logSums},
   * [tokens, heads], gets the logarithms of the softmaxes' denominators.
   *
   * @param bias [heads, 2 reach + 1], if b is not 0. A key that lies d after its query takes the
   *     column {@code reach + d}, or the nearest one.
   * @param key as in {@link Random}, if m is not 1. It is then 0 where a draw is at most the
   *     dropout, and else {@code 1 / (1 - dropout)}. A draw's index is the lowest 31 bits of {@code
   *     (query heads + head) longest} plus the key's place in its row.
   */
  record Attention(
      Heads heads,
      Tensor q,
      Tensor k,
      Tensor v,
      Tensor offsets,
      @Nullable Tensor bias,
      @Nullable Tensor key,
      @Out Tensor y,
      @Out Tensor logSums)
      implements Op {}

  /**
   * With the probabilities {@code p = exp(scale q k^T + b - logSums)} and {@code ds = p (m dy v^T -
   * the row sums of dy y)}, it gives {@code dq = scale ds k}, {@code dk = scale ds^T q} and {@code
   * dv = (m p)^T dy}.
   *
   * @param biasTerms [tokens, heads, 2 reach + 1]: each query's ds, added up by the bias's columns
   */
  record AttentionGradient(
      Heads heads,
      Tensor q,
      Tensor k,
      Tensor v,
      Tensor offsets,
      @Nullable Tensor bias,
      @Nullable Tensor key,
      Tensor y,
      Tensor logSums,
      Tensor dy,
      @Out Tensor dq,
      @Out Tensor dk,
      @Out Tensor dv,
      @Out @Nullable Tensor biasTerms)
      implements Op {
    public Attention forward() {
      return new Attention(heads, q, k, v, offsets, bias, key, y, logSums);
    }
  }

  // Convolution. Images are [N, C, D, H, W], all in one Layout.
  // Weights are [K, C / groups, D, H, W], in either Layout.

  /** The geometry of a convolution. */
  record Filter(Slide depth, Slide height, Slide width, int groups) {
    public static final Filter POINTWISE = new Filter(Slide.NONE, Slide.NONE, Slide.NONE, 1);

    public List<Slide> slides() {
      return List.of(depth, height, width);
    }
  }

  record Convolution(Filter filter, Tensor x, Tensor w, @Nullable Tensor bias, @Out Tensor y)
      implements Fusable {
    @Override
    public long flops() {
      return 2L * y.count() * (w.count() / w.dim(0));
    }
  }

  record ConvolutionDataGradient(Filter filter, Tensor dy, Tensor w, @Out Tensor dx)
      implements Fusable {
    @Override
    public long flops() {
      return 2L * dy.count() * (w.count() / w.dim(0));
    }
  }

  record ConvolutionWeightGradient(
      Filter filter, Tensor x, Tensor dy, @Out Tensor dw, @Out @Nullable Tensor dbias)
      implements Op {
    @Override
    public long flops() {
      return 2L * dy.count() * (dw.count() / dw.dim(0));
    }
  }

  // Pooling. Images are [N, C, H, W], all in one Layout.

  /**
   * The geometry of a pooling, without dilation. The last windows may overhang the padding. The
   * maximum is the first in row order, or any NaN; the average's divisor counts padding but not the
   * overhang. A window that misses the image gives 0.
   */
  record Window(boolean max, Slide height, Slide width) {}

  /**
   * {@code choices}, laid out like y, is given when a maximum will be differentiated. Its contents
   * mean something only to the same backend's {@link PoolGradient}.
   */
  record Pool(Window window, Tensor x, @Out Tensor y, @Out @Nullable Tensor choices)
      implements Op {}

  record PoolGradient(Window window, Tensor dy, @Nullable Tensor choices, @Out Tensor dx)
      implements Op {}

  // Channels.

  /** {@code y = x (k + alpha / size * sum of x^2 over size channels) ^ -beta}; size is odd. */
  record LrnParams(int size, float alpha, float beta, float k) {}

  record Lrn(LrnParams params, Tensor x, @Out Tensor y) implements Op {}

  record LrnGradient(LrnParams params, Tensor x, Tensor y, Tensor dy, @Out Tensor dx)
      implements Op {}

  /**
   * Normalises each channel by its mean and biased variance over all positions, then multiplies it
   * by its scale and adds its shift.
   */
  record BatchNorm(
      float epsilon,
      Tensor x,
      Tensor scale,
      Tensor shift,
      @Out Tensor y,
      @Out Tensor mean,
      @Out Tensor variance)
      implements Fusable {}

  record BatchNormGradient(
      float epsilon,
      Tensor x,
      Tensor scale,
      Tensor mean,
      Tensor variance,
      Tensor dy,
      @Out Tensor dx,
      @Out Tensor dscale,
      @Out Tensor dshift)
      implements Op {}

  /**
   * Caffe's decayed sums. With n positions in {@code count}, each of the three outputs becomes
   * {@code fraction} times itself plus, in turn, {@code sums / n}, {@code squares / (n - 1)} and 1.
   * Nothing changes if n is below 2, since one value has no variance.
   */
  record RunningStatistics(
      float fraction,
      Tensor sums,
      Tensor squares,
      Tensor count,
      @InOut Tensor mean,
      @InOut Tensor variance,
      @InOut Tensor weight)
      implements Op {}

  /** {@code y = x > 0 ? x : slope x}. {@code slopes} is a vector over channels, maybe broadcast. */
  record PRelu(Tensor x, Tensor slopes, @Out Tensor y) implements Op {}

  /**
   * Row {@code p} of {@code partials}, [parts, channels], gets the slopes' gradient from the
   * positions from {@code p positions / parts} up to {@code (p + 1) positions / parts}.
   */
  record PReluGradient(Tensor x, Tensor slopes, Tensor dy, @Out Tensor dx, @Out Tensor partials)
      implements Op {}

  record Softmax(Tensor x, @Out Tensor y) implements Op {}

  record SoftmaxGradient(Tensor y, Tensor dy, @Out Tensor dx) implements Op {}

  // Channels with one label for each position. A position whose label is ignored gives zeros.

  /** {@code -log(max(p, FLT_MIN))} of the label's probability. NaN stays NaN. */
  record LogLoss(
      Tensor p, Tensor labels, OptionalInt ignore, @Out Tensor losses, @InOut Tensor fault)
      implements Op {}

  /** {@code dx = scale (p - 1)} for the label's channel and {@code scale p} for the others. */
  record SoftmaxLossGradient(
      Tensor p, Tensor labels, OptionalInt ignore, Tensor scale, @Out Tensor dx) implements Op {}

  /** 1 if fewer than {@code k} other channels are not below the label's, else 0. */
  record InTopK(
      int k, Tensor x, Tensor labels, OptionalInt ignore, @Out Tensor hits, @InOut Tensor fault)
      implements Op {}

  /** 1 in the label's channel and 0 in the others. */
  record OneHot(Tensor labels, OptionalInt ignore, @Out Tensor y, @InOut Tensor fault)
      implements Op {}

  // Solvers, on vectors. Their rate has three values, which change with each step. First,
  // weights -= rate[1] * shrink * weights. Below, g is then rate[2] * gradient + decay * weights,
  // and r is rate[0] * rateFactor.

  /** The settings that every update has. A {@code shrink} is AdamW's decoupled weight decay. */
  record UpdateParams(float rateFactor, float decay, float shrink) {}

  /** A solver's update, in which each weight depends on its own gradient and history alone. */
  sealed interface Update extends Op {
    Tensor gradient();

    Tensor weights();
  }

  /**
   * Updates only the rows of a table whose gradient is not all zeros.
   *
   * @param rows if given, row {@code i} of the gradient belongs to the table's row {@code rows[i]},
   *     or to none if that is out of range. They are INT32, and those with a gradient differ.
   */
  record RowUpdate(Update update, int width, @Nullable Tensor rows) implements Op {}

  /** {@code history = momentum history + r g; weights -= history}. */
  record Sgd(
      UpdateParams params,
      float momentum,
      Tensor rate,
      Tensor gradient,
      @InOut Tensor weights,
      @InOut Tensor history)
      implements Update {}

  /**
   * {@code m = beta1 m + (1 - beta1) g; v = beta2 v + (1 - beta2) g^2; weights -= r m / (sqrt(v) +
   * epsilon)}. The caller folds the bias correction into the rate.
   */
  record Adam(
      UpdateParams params,
      float beta1,
      float beta2,
      float epsilon,
      Tensor rate,
      Tensor gradient,
      @InOut Tensor weights,
      @InOut Tensor m,
      @InOut Tensor v)
      implements Update {}
}
