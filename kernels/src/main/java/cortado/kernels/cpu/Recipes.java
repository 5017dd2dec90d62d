package cortado.kernels.cpu;

import cortado.kernels.Op;
import cortado.kernels.Precision;
import cortado.kernels.TypeRules;
import cortado.kernels.cpu.attention.AttentionRoutines;
import cortado.kernels.cpu.convolution.Bfloat16Convolution;
import cortado.kernels.cpu.convolution.Bfloat16WeightGradient;
import cortado.kernels.cpu.convolution.Bfloat16Winograd;
import cortado.kernels.cpu.convolution.DirectConvolution;
import cortado.kernels.cpu.convolution.Winograd;
import cortado.kernels.cpu.onednn.AttentionRecipes;
import cortado.kernels.cpu.onednn.BatchedProductRecipe;
import cortado.kernels.cpu.onednn.ChannelRecipes;
import cortado.kernels.cpu.onednn.ConvolutionRecipes;
import cortado.kernels.cpu.onednn.GeneralRecipes;
import cortado.kernels.cpu.onednn.LayerNormRecipes;
import cortado.kernels.cpu.onednn.PoolRecipes;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.products.NarrowProduct;
import cortado.kernels.cpu.products.PackedProduct;
import cortado.kernels.cpu.routines.ChannelRoutines;
import cortado.kernels.cpu.routines.DenseRoutines;
import cortado.kernels.cpu.routines.LrnRoutines;
import cortado.kernels.cpu.routines.MaxPoolRoutine;
import cortado.kernels.cpu.routines.RandomRoutine;
import cortado.kernels.cpu.routines.SolverRoutines;
import cortado.kernels.cpu.routines.SparseProducts;
import cortado.kernels.cpu.routines.ThresholdRoutines;
import cortado.kernels.cpu.x86.Routine;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Lists the implementations of each operation, the fastest first. Any of them may decline. */
final class Recipes {
  private interface Author<O> {
    void write(Recipe recipe, O op);
  }

  /** Writes an operation together with its epilogue. */
  private interface FusingAuthor<O> {
    void write(Recipe recipe, O first, Op.FusedEpilogue whole);
  }

  /** The floats of AVX-512 are faster than the shorts of AVX2. */
  private static final boolean TAKES_SHORTS = Routine.USABLE && !Routine.HAS_WIDE_VECTORS;

  private final Op op;
  private final List<Consumer<Recipe>> found = new ArrayList<>();

  private Recipes(Op op) {
    this.op = op;
  }

  /** Whether any recipe here rounds under a precision. */
  static boolean roundsIn(Precision precision) {
    return (precision.allowsBfloat16() && Routine.HAS_BFLOAT16)
        || (precision == Precision.INT8 && (Routine.HAS_BYTE_PRODUCTS || TAKES_SHORTS));
  }

  static List<Consumer<Recipe>> of(Op op, Precision precision) {
    var recipes = new Recipes(op);
    if (!TypeRules.hasOnlyFloats(op)) {
      return recipes
          .plain(Op.ScatterRows.class, GeneralRecipes::scatter)
          .plain(Op.Attention.class, AttentionRoutines::forward)
          .plain(Op.AttentionGradient.class, AttentionRoutines::gradient)
          .plain(Op.Attention.class, AttentionRecipes::forward)
          .plain(Op.AttentionGradient.class, AttentionRecipes::gradient)
          .found;
    }
    recipes.roundedProducts(precision);
    boolean rounds = precision.allowsBfloat16() && Routine.HAS_BFLOAT16;
    if (rounds) {
      recipes.roundedConvolutions(Routine.USABLE && !Routine.HAS_TILES);
    }
    if (Routine.USABLE) {
      recipes
          .fused(Op.Convolution.class, Winograd::forward)
          .fused(Op.ConvolutionDataGradient.class, Winograd::dataGradient)
          .plain(Op.ConvolutionWeightGradient.class, Winograd::weightGradient)
          .fused(Op.Convolution.class, DirectConvolution::forward)
          .fused(Op.ConvolutionDataGradient.class, DirectConvolution::dataGradient)
          .plain(Op.ConvolutionWeightGradient.class, DirectConvolution::weightGradient);
      // Without AMX, oneDNN's bfloat16 is no faster than the floats above, but beats those below.
      if (rounds && !Routine.HAS_TILES) {
        recipes.roundedConvolutions(false);
      }
      recipes
          .fused(Op.Convolution.class, SparseProducts::convolution)
          .fused(Op.MatMul.class, SparseProducts::matMul)
          .fused(Op.MatMul.class, DenseRoutines::matMul)
          .fused(
              Op.MatMul.class,
              Routine.HAS_WIDE_VECTORS ? PackedProduct::inFloats : NarrowProduct::inFloats)
          .fused(Op.BatchNorm.class, ChannelRoutines::batchNorm)
          .plain(Op.BatchNormGradient.class, ChannelRoutines::batchNormGradient)
          .plain(Op.PReluGradient.class, ChannelRoutines::preluGradient)
          .plain(Op.Lrn.class, LrnRoutines::forward)
          .plain(Op.LrnGradient.class, LrnRoutines::gradient)
          .plain(Op.Unary.class, ThresholdRoutines::relu)
          .plain(Op.Unary.class, ThresholdRoutines::step)
          .plain(Op.Pool.class, MaxPoolRoutine::forward)
          .plain(Op.Sum.class, ChannelRoutines::sum)
          .plain(Op.Random.class, RandomRoutine::write)
          .plain(Op.Sgd.class, SolverRoutines::sgd)
          .plain(Op.Adam.class, SolverRoutines::adam);
    }
    return recipes
        .plain(Op.Copy.class, GeneralRecipes::copy)
        .plain(Op.ScatterRows.class, GeneralRecipes::scatter)
        .plain(Op.Unary.class, GeneralRecipes::unary)
        .plain(Op.UnaryGradient.class, GeneralRecipes::unaryGradient)
        .plain(Op.Binary.class, GeneralRecipes::binary)
        .fused(Op.MatMul.class, GeneralRecipes::matMul)
        .plain(Op.BatchedMatMul.class, BatchedProductRecipe::write)
        .plain(Op.LayerNorm.class, LayerNormRecipes::forward)
        .plain(Op.LayerNormGradient.class, LayerNormRecipes::gradient)
        .fused(Op.Convolution.class, ConvolutionRecipes::forward)
        .plain(Op.ConvolutionDataGradient.class, ConvolutionRecipes::dataGradient)
        .plain(Op.ConvolutionWeightGradient.class, ConvolutionRecipes::weightGradient)
        .plain(Op.Pool.class, PoolRecipes::forward)
        .plain(Op.PoolGradient.class, PoolRecipes::gradient)
        .plain(Op.Lrn.class, ChannelRecipes::lrn)
        .plain(Op.LrnGradient.class, ChannelRecipes::lrnGradient)
        .plain(Op.BatchNorm.class, ChannelRecipes::batchNorm)
        .plain(Op.BatchNormGradient.class, ChannelRecipes::batchNormGradient)
        .plain(Op.PRelu.class, ChannelRecipes::prelu)
        .plain(Op.Softmax.class, ChannelRecipes::softmax)
        .plain(Op.SoftmaxGradient.class, ChannelRecipes::softmaxGradient)
        .found;
  }

  /** AMX multiplies bfloat16s faster than generated code does bytes. */
  private void roundedProducts(Precision precision) {
    Op first = op instanceof Op.FusedEpilogue whole ? whole.first() : op;
    if (!precision.allowsBfloat16()
        || !(first instanceof Op.MatMul product && PackedProduct.isLarge(product.b()))) {
      return;
    }
    if (Routine.HAS_TILES || !Routine.USABLE) {
      fused(Op.MatMul.class, GeneralRecipes::matMulInBfloat16);
    }
    if (precision == Precision.INT8) {
      fused(Op.MatMul.class, PackedProduct::inBytes);
      if (TAKES_SHORTS) {
        fused(Op.MatMul.class, NarrowProduct::inShorts);
      }
    }
    fused(Op.MatMul.class, PackedProduct::inBfloat16);
  }

  private void roundedConvolutions(boolean generated) {
    if (generated) {
      fused(Op.Convolution.class, Bfloat16Winograd::forward)
          .fused(Op.ConvolutionDataGradient.class, Bfloat16Winograd::dataGradient)
          .fused(Op.Convolution.class, Bfloat16Convolution::forward)
          .fused(Op.ConvolutionDataGradient.class, Bfloat16Convolution::dataGradient)
          .plain(Op.ConvolutionWeightGradient.class, Bfloat16WeightGradient::write)
          .plain(Op.ConvolutionWeightGradient.class, Bfloat16WeightGradient::asProduct);
    } else {
      fused(Op.Convolution.class, ConvolutionRecipes::forwardInBfloat16)
          .fused(Op.ConvolutionDataGradient.class, ConvolutionRecipes::dataGradientInBfloat16)
          .plain(Op.ConvolutionWeightGradient.class, ConvolutionRecipes::weightGradientInBfloat16);
    }
  }

  private <O extends Op> Recipes plain(Class<O> kind, Author<O> author) {
    if (kind.isInstance(op)) {
      found.add(recipe -> author.write(recipe, kind.cast(op)));
    }
    return this;
  }

  private <O extends Op.Fusable> Recipes fused(Class<O> kind, FusingAuthor<O> author) {
    if (op instanceof Op.FusedEpilogue whole && kind.isInstance(whole.first())) {
      found.add(recipe -> author.write(recipe, kind.cast(whole.first()), whole));
    }
    return plain(
        kind, (recipe, first) -> author.write(recipe, first, Op.FusedEpilogue.plain(first)));
  }
}
