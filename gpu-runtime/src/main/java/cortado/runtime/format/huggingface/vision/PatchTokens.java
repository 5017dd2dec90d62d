package cortado.runtime.format.huggingface.vision;

import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.assembly.Assembly;
import cortado.runtime.format.huggingface.assembly.Hidden;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.format.huggingface.blocks.Stored;
import cortado.runtime.format.huggingface.files.ModelConfig;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.pixels.ImageProcessing.Extent;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Turns a grid of patches, [rows, width, down, across], into tokens: the class token first, and
 * each with its position added. Positions that were learned on another grid are interpolated.
 *
 * @param learned the grid that there are positions for
 * @param hasMaskToken whether the checkpoint has that token, which only pretraining uses
 */
public record PatchTokens(int width, Extent learned, Extent grid, boolean hasMaskToken)
    implements Block {
  /** The slope at 1 of the cubic in PyTorch's {@code interpolate}. */
  private static final double A = -0.75;

  /** Adds the input, the patches' projection and this block. */
  public static Hidden add(
      Assembly net, PixelInput pixels, ModelConfig config, int usualPatch, boolean hasMaskToken) {
    int width = config.size("hidden_size", 768);
    Extent patch = ImageProcessorConfig.extent(config, "patch_size", usualPatch);
    Extent learned = grid(ImageProcessorConfig.extent(config, "image_size", 224), patch);
    Extent grid = grid(pixels.steps().crop(), patch);
    if (count(grid) == 0 || count(learned) == 0) {
      throw config.fault("patch_size", "no more than the image's size");
    }
    if (!grid.equals(learned) && learned.height() != learned.width()) {
      throw config.fault("image_size", "a square, or the size that the image processor gives");
    }
    var projection =
        new Conv2d(pixels.channels(), width, apart(patch.height()), apart(patch.width()), true);
    Hidden patches =
        net.add("embeddings.patch_embeddings.projection", projection, pixels.addTo(net));
    return net.add("embeddings", new PatchTokens(width, learned, grid, hasMaskToken), patches);
  }

  @Override
  public List<Stored> stored(String name) {
    return Stream.of(
            Stored.of(name + ".cls_token", 1, 1, width),
            Stored.of(name + ".position_embeddings", 1, 1 + count(learned), width),
            Stored.of(name + ".mask_token", 1, width))
        .limit(hasMaskToken ? 3 : 2)
        .toList();
  }

  @Override
  public List<ParameterOptions> parameters() {
    return List.of(ParameterOptions.DEFAULT, ParameterOptions.DEFAULT, ParameterOptions.FIXED)
        .subList(0, hasMaskToken ? 3 : 2);
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    int rows = context.input(0).dim(0);
    context.combines(1, 4);
    List<Value> positions = Parts.cut(parameters.get(1), 1, new int[] {1, count(learned)});
    Value first = parameters.get(0).plus(positions.get(0)).repeatedTo(Shape.of(rows, 1, width));
    Value patches = context.input(0).permute(0, 2, 3, 1).reshape(rows, count(grid), width);
    Value places =
        grid.equals(learned) ? positions.get(1) : interpolated(context, positions.get(1));
    return Parts.join(List.of(first, patches.plus(places)), 1);
  }

  private Value interpolated(LayerContext context, Value positions) {
    int side = (int) learned.height();
    Value down = context.literal(bicubic(grid.height()));
    Value across = context.literal(bicubic(grid.width()));
    Value lines =
        Matrices.product(down, positions.reshape(side, side * width).copy(), null)
            .reshape(down.dim(0), side, width);
    return Matrices.batchedProduct(across.reshape(1, across.dim(0), side), lines)
        .reshape(1, count(grid), width);
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    int side = (int) learned.height();
    String positions = onnx.parameter(1, "position_embeddings");
    String places = g.block(positions, Shape.of(1, count(learned), width), 1, 0);
    if (!grid.equals(learned)) {
      String flat = g.op("Reshape", places, g.integers(side, side * width));
      String lines = g.op("MatMul", g.floats("down", bicubic(grid.height())), flat);
      String cube = g.op("Reshape", lines, g.integers(-1, side, width));
      String all = g.op("MatMul", g.floats("across", bicubic(grid.width())), cube);
      places = g.op("Reshape", all, g.integers(1, count(grid), width));
    }
    String planes = g.op("Reshape", onnx.input(0), g.integers(0, width, count(grid)));
    String patches = g.op("Transpose", Map.of("perm", new int[] {0, 2, 1}), planes);
    String first =
        g.op(
            "Add", onnx.parameter(0, "cls_token"), g.block(positions, Shape.of(1, 1, width), 0, 0));
    String rows = g.op("Shape", Map.of("end", 1), patches);
    String each = g.op("Concat", Map.of("axis", 0), rows, g.integers(1, width));
    return g.op(
        "Concat", Map.of("axis", 1), g.op("Expand", first, each), g.op("Add", patches, places));
  }

  /** Returns the matrix that resizes one axis of the learned grid. The edges repeat. */
  private Blob bicubic(long extent) {
    int side = (int) learned.height();
    Blob matrix = Blob.zeros(Shape.of((int) extent, side));
    for (int i = 0; i < extent; i++) {
      double centre = (i + 0.5) * side / (double) extent - 0.5;
      int before = (int) Math.floor(centre);
      for (int tap = before - 1; tap <= before + 2; tap++) {
        double d = Math.abs(tap - centre);
        double weight =
            d <= 1 ? ((A + 2) * d - (A + 3)) * d * d + 1 : A * (((d - 5) * d + 8) * d - 4);
        matrix.values()[i * side + Math.max(0, Math.min(tap, side - 1))] += (float) weight;
      }
    }
    return matrix;
  }

  private static Slide apart(long patch) {
    return new Slide((int) patch, (int) patch, 0, 1);
  }

  private static Extent grid(Extent image, Extent patch) {
    return new Extent(image.height() / patch.height(), image.width() / patch.width());
  }

  private static int count(Extent grid) {
    return (int) (grid.height() * grid.width());
  }
}
