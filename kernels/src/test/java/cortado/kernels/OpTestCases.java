package cortado.kernels;

import static cortado.kernels.DataType.BOOL;
import static cortado.kernels.DataType.FLOAT32;
import static cortado.kernels.DataType.INT32;
import static cortado.kernels.Layout.ROW_MAJOR;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Draws a random use of each family of operations. */
public enum OpTestCases {
  FILL_COPY_RANDOM(
      s -> {
        Shape shape = shape(s);
        s.ops.add(new Op.Fill(2.5f, target(s, shape)));
        s.ops.add(new Op.Copy(source(s, shape), target(s, shape)));
        s.ops.add(
            new Op.Random(
                s.values(() -> s.between(0, (1 << 24) - 1), 2),
                s.random.nextInt(),
                target(s, shape)));
      }),
  TYPES(
      s -> {
        Shape shape = shape(s);
        DoubleSupplier values = () -> s.oneOf(0.0, 0.0, 0.7, -1.5, 2.5, 255.9, 300.0, -4e9, 3e9);
        for (DataType from : DataType.values()) {
          DataType to = s.oneOf(DataType.values());
          s.ops.add(new Op.Fill(values.getAsDouble(), target(s, from, shape)));
          s.ops.add(new Op.Copy(source(s, from, shape, values), target(s, from, shape)));
          s.ops.add(new Op.Cast(source(s, from, shape, values), target(s, to, shape)));
        }
      }),
  UNARY(
      s -> {
        Shape shape = shape(s);
        for (UnaryFunction.Kind kind : UnaryFunction.Kind.values()) {
          Layout layout = s.layout();
          UnaryFunction f = function(s, kind);
          Tensor x =
              needsPositiveInput(kind)
                  ? s.tensor(shape, layout, () -> s.random.nextDouble(0.5, 3))
                  : s.oneOf(true, false)
                      ? s.coarse(shape, layout)
                      : s.tensor(shape, layout, () -> s.random.nextGaussian() * s.oneOf(1, 1, 30));
          Tensor y = s.oneOf(true, true, false) ? s.output(shape, layout) : target(s, shape);
          s.ops.add(new Op.Unary(f, x, y));
          Tensor dy = s.input(shape, layout);
          s.ops.add(
              new Op.UnaryGradient(
                  f,
                  kind.derivesFromOutput() ? y : x,
                  dy,
                  s.oneOf(true, false) ? dy : target(s, shape)));
          s.ops.add(new Op.Unary(f, x, x));
        }
      }),
  BINARY(
      s -> {
        Shape shape = shape(s);
        for (BinaryFunction f : BinaryFunction.values()) {
          Layout layout = s.layout();
          if (f == BinaryFunction.POWER) {
            DoubleSupplier positive = () -> s.random.nextDouble(0.1, 3);
            Tensor base = source(s, FLOAT32, shape, positive);
            s.ops.add(new Op.Binary(f, base, source(s, shape), target(s, shape)));
            continue;
          }
          Tensor a = s.coarse(shape, layout);
          Tensor b =
              s.tensor(collapsed(s, shape), layout, () -> s.oneOf(-2.0, -1.0, 0.3, 1.0, 2.0))
                  .broadcast(shape);
          s.ops.add(new Op.Binary(f, source(s, shape), b, target(s, shape)));
          s.ops.add(new Op.Binary(f, b, s.input(shape, layout), s.output(shape, layout)));
          s.ops.add(new Op.Binary(f, a, b, s.oneOf(true, false) ? a : s.output(shape, layout)));
        }
      }),
  INTEGERS_AND_CHOICES(
      s -> {
        Shape shape = shape(s);
        DoubleSupplier values = () -> s.oneOf(0, -1, s.between(-9, 9), Integer.MIN_VALUE, 1 << 20);
        for (BinaryFunction f : BinaryFunction.values()) {
          if (f.takesIntegers()) {
            Tensor a = source(s, INT32, shape, values);
            Tensor b = source(s, INT32, shape, values);
            s.ops.add(new Op.Binary(f, a, b, target(s, INT32, shape)));
          }
        }
        for (Comparison relation : Comparison.values()) {
          DataType type = s.oneOf(FLOAT32, s.oneOf(DataType.values()));
          Tensor a = source(s, type, shape, values);
          Tensor b = source(s, type, shape, values);
          s.ops.add(new Op.Compare(relation, a, b, target(s, BOOL, shape)));
          Tensor condition = source(s, BOOL, shape, () -> s.between(0, 1));
          s.ops.add(new Op.Where(condition, a, b, target(s, type, shape)));
        }
      }),
  REDUCTIONS(
      s -> {
        Shape shape = s.oneOf(shape(s), shape(s), Shape.of(s.extent(), s.between(1, 1100)));
        for (DataType type : List.of(FLOAT32, INT32)) {
          Tensor x = source(s, type, shape, () -> 4 * s.random.nextGaussian());
          s.ops.add(new Op.Sum(x, target(s, type, collapsed(s, shape))));
          s.ops.add(new Op.Max(x, target(s, type, collapsed(s, shape))));
          if (shape.rank() > 0) {
            int axis = s.between(0, shape.rank() - 1);
            Tensor ties = source(s, type, shape, () -> s.oneOf(-1.0, -0.0, 0.0, -1 / 0.0));
            boolean last = s.oneOf(true, false);
            Shape one = shape.with(axis, 1);
            s.ops.add(new Op.Max(ties, target(s, type, one)));
            s.ops.add(new Op.ArgMax(last, s.oneOf(x, ties), target(s, INT32, one)));
            s.ops.add(new Op.CumulativeSum(axis, last, x, target(s, type, shape)));
          }
        }
      }),
  /** A transformer's layers, on rows of a multiple of eight values. */
  WHOLE_VECTORS(
      s -> {
        int m = s.oneOf(s.extent(), 8, 24, 300);
        int k = 8 * s.between(1, 3);
        int n = 8 * s.between(1, 3);
        Tensor x = s.input(m, k);
        Tensor w = s.input(n, k);
        Tensor dy = s.input(m, n);
        s.ops.add(finished(s, new Op.MatMul(x, w.transposed(), s.input(n), s.output(m, n))));
        s.ops.add(finished(s, new Op.MatMul(dy, w, null, s.output(m, k))));
        s.ops.add(new Op.MatMul(dy.transposed(), x, null, s.output(n, k)));
        s.ops.add(new Op.Sum(dy, s.output(1, n)));
        UnaryFunction f = s.oneOf(UnaryFunction.Kind.GELU, UnaryFunction.Kind.TANH).of();
        Tensor saved = s.values(() -> s.random.nextGaussian() * s.oneOf(1, 3), m, n);
        s.ops.add(new Op.Unary(f, saved, s.output(m, n)));
        s.ops.add(new Op.UnaryGradient(f, saved, dy, s.output(m, n)));
        Tensor band = s.input(m, 2 * n).slice(1, s.oneOf(0, 1, n), n);
        Tensor row = s.input(1, n).broadcast(dy.shape());
        s.ops.add(new Op.Binary(BinaryFunction.MULTIPLY, band, s.oneOf(row, dy), s.output(m, n)));
        s.ops.add(new Op.Copy(band, s.output(m, n)));
        s.ops.add(new Op.Fill(0.3, s.output(m, n)));
      }),
  BATCHED_MAT_MUL(
      s -> {
        Shape batch = Shape.of(s.random.ints(s.between(0, 3), 1, 4).toArray());
        int m = s.oneOf(s.extent(), s.extent(), 67);
        int k = s.extent();
        int n = s.oneOf(s.extent(), s.extent(), 65);
        Tensor a = permuted(s, batch.concat(Shape.of(m, k)), OpTestCases::source);
        Tensor b = permuted(s, batch.concat(Shape.of(k, n)), OpTestCases::source);
        Tensor y = permuted(s, batch.concat(Shape.of(m, n)), OpTestCases::target);
        s.ops.add(new Op.BatchedMatMul(a, b, y));
      }),
  LAYER_NORM(
      s -> {
        int rows = s.extent() * s.oneOf(1, 1, 20);
        int width = s.extent() * s.oneOf(1, 1, 3);
        float epsilon = width < 8 ? 0.05f : s.oneOf(1e-5f, 0.05f);
        Tensor x = s.values(() -> 3 + s.random.nextGaussian(), rows, width);
        Tensor scale = s.input(width);
        Tensor mean = s.output(rows);
        Tensor variance = s.output(rows);
        s.ops.add(
            new Op.LayerNorm(
                epsilon, x, scale, s.input(width), s.output(rows, width), mean, variance));
        s.ops.add(
            new Op.LayerNormGradient(
                epsilon,
                x,
                scale,
                mean,
                variance,
                s.input(rows, width),
                s.output(rows, width),
                s.output(width),
                s.output(width)));
      }),
  SUM(
      s -> {
        Shape shape = shape(s);
        s.ops.add(new Op.Sum(source(s, shape), target(s, collapsed(s, shape))));
        int columns = s.oneOf(1, 3, 20, 1030);
        s.ops.add(
            new Op.Sum(s.input(s.between(1, 60_000 / columns), columns), s.output(1, columns)));
      }),
  ROWS(
      s -> {
        int rows = s.oneOf(1, 5, 37, 600);
        int picked = s.between(1, rows + 2);
        int width = s.extent();
        s.ops.add(new Op.NonZero(s.coarse(Shape.of(rows), ROW_MAJOR), s.output(picked)));
        Tensor indices = indices(s, s.oneOf(FLOAT32, INT32), picked, rows, OptionalInt.empty());
        DataType type = s.oneOf(FLOAT32, s.oneOf(DataType.values()));
        s.ops.add(
            new Op.GatherRows(
                s.tensor(type, Shape.of(rows, width), ROW_MAJOR, () -> s.random.nextGaussian() * 9),
                indices,
                s.tensor(type, Shape.of(picked, width), ROW_MAJOR, () -> 1),
                s.oneOf(fault(s), fault(s), null)));
        s.ops.add(
            new Op.Append(
                s.input(width * 9), s.input(3, width * 9), s.values(() -> s.between(0, 3), 1)));
        s.ops.add(new Op.ScatterRows(s.input(picked, width), indices, s.output(rows, width)));
        s.ops.add(new Op.AddRows(s.input(picked, 9 * width), indices, s.input(rows, 9 * width)));
      }),
  SEGMENTS(
      s -> {
        int[] lengths = s.random.ints(s.extent(), 0, s.oneOf(2, 5, 40)).toArray();
        int tokens = padded(s, lengths);
        int rows = lengths.length;
        int width = s.extent() * s.oneOf(1, 1, 3);
        // Offsets beyond the tokens are limited to them.
        Tensor offsets = offsets(s, s.oneOf(0, 0, 0, 2, -2), lengths);
        Shape list = Shape.of(tokens);
        s.ops.add(
            new Op.LocateTokens(
                offsets,
                s.tensor(INT32, list, ROW_MAJOR, () -> 77),
                s.tensor(INT32, list, ROW_MAJOR, () -> 77)));
        Tensor x = s.input(tokens, width);
        Tensor weights = s.oneOf(true, false) ? s.input(tokens) : null;
        s.ops.add(new Op.SegmentMax(x, offsets, s.output(rows, width)));
        s.ops.add(new Op.BagSum(x, null, weights, offsets, s.output(rows, width), null));
        int entries = s.oneOf(1, 5, 200);
        Tensor table = s.input(entries, width);
        Tensor ids = indices(s, s.oneOf(FLOAT32, INT32), tokens, entries, OptionalInt.empty());
        s.ops.add(new Op.BagSum(table, ids, weights, offsets, s.output(rows, width), fault(s)));
        s.ops.add(
            new Op.AddBags(s.input(rows, width), ids, weights, offsets, s.input(entries, width)));
      }),
  ATTENTION(
      s -> {
        int[] lengths = s.random.ints(s.between(0, 3), 0, 7).toArray();
        boolean isLong = lengths.length > 0 && s.between(0, 4) == 0;
        if (isLong) {
          lengths[s.between(0, lengths.length - 1)] = s.oneOf(64, 67, 131);
        }
        if (!isLong && lengths.length > 0 && s.between(0, 2) == 0) {
          lengths[0] = s.oneOf(16, 19, 33);
        }
        int tokens = padded(s, lengths);
        int longest = Arrays.stream(lengths).max().orElse(0) + s.oneOf(0, 3);
        var heads =
            new Op.Heads(
                s.between(1, isLong ? 2 : 3),
                longest,
                s.oneOf(true, false),
                0.25f,
                s.between(-9, 9));
        int width = heads.count() * (isLong ? s.oneOf(3, 8, 32) : s.oneOf(s.extent(), 32, 64, 66));
        Tensor offsets = offsets(s, s.oneOf(0, 0, 0, 1), lengths);
        Tensor q = s.input(tokens, width);
        Tensor both = s.input(tokens, 2 * width);
        Tensor k = both.slice(1, 0, width);
        Tensor v = s.oneOf(both.slice(1, width, width), s.input(tokens, width));
        Tensor y = s.output(tokens, width);
        Tensor logSums = s.output(tokens, heads.count());
        int span = s.oneOf(1, 5, 141);
        Tensor bias = s.random.nextBoolean() ? s.input(heads.count(), span) : null;
        Tensor key = s.random.nextBoolean() ? s.values(() -> s.between(0, 0xFFFFFF), 2) : null;
        s.ops.add(new Op.Attention(heads, q, k, v, offsets, bias, key, y, logSums));
        s.ops.add(
            new Op.AttentionGradient(
                heads,
                q,
                k,
                v,
                offsets,
                bias,
                key,
                y,
                logSums,
                s.input(tokens, width),
                s.output(tokens, width),
                s.output(tokens, width),
                s.output(tokens, width),
                bias == null ? null : s.output(tokens, heads.count(), span)));
      }),
  MAT_MUL(
      s -> {
        int m = s.extent();
        int k = s.extent() * s.between(1, 5);
        int n = s.extent() * s.between(1, 3);
        Tensor a = s.oneOf(true, false) ? s.input(m, k) : s.input(k, m).permute(1, 0);
        Tensor b = s.oneOf(true, false) ? s.input(k, n) : s.input(n, k).permute(1, 0);
        s.ops.add(
            finished(
                s, new Op.MatMul(a, b, s.oneOf(true, false) ? s.input(n) : null, s.output(m, n))));
      }),
  CONVOLUTION(
      s -> {
        int spatial = s.oneOf(0, 1, 2, 2, 2, 2, 3);
        int groups = s.oneOf(1, 1, 1, 2, 3, 8);
        int inputs = groups > 3 ? 1 : s.oneOf(1, 2, 3, 8, 17);
        int outputs = groups * (groups > 3 ? s.oneOf(1, 2) : s.oneOf(1, 2, 5, 8, 19));
        int[] x = {s.between(1, 3), groups * inputs, 1, 1, 1};
        int[] w = {outputs, inputs, 1, 1, 1};
        int[] y = {x[0], outputs, 1, 1, 1};
        Slide[] slides = {Slide.NONE, Slide.NONE, Slide.NONE};
        for (int axis = 5 - spatial; axis < 5; axis++) {
          Slide slide =
              new Slide(
                  s.between(1, spatial == 3 ? 2 : 4),
                  s.oneOf(1, 1, 2, 3),
                  s.oneOf(0, 0, 1, 2),
                  s.oneOf(1, 1, 2));
          int reach = (slide.kernel() - 1) * slide.dilation() + 1;
          slides[axis - 2] = slide;
          w[axis] = slide.kernel();
          x[axis] = Math.max(1, reach - 2 * slide.pad()) + s.between(0, spatial == 3 ? 2 : 6);
          y[axis] = (x[axis] + 2 * slide.pad() - reach) / slide.stride() + 1;
        }
        var filter = new Op.Filter(slides[0], slides[1], slides[2], groups);
        Layout layout = s.layout();
        boolean biased = s.oneOf(true, false);
        Tensor image = s.input(Shape.of(x), layout);
        Layout filters = s.oneOf(layout, s.layout());
        Tensor weights = s.input(Shape.of(w), filters);
        Tensor dy = s.input(Shape.of(y), layout);
        s.ops.add(
            finished(
                s,
                new Op.Convolution(
                    filter,
                    image,
                    weights,
                    biased ? s.input(outputs) : null,
                    s.output(dy.shape(), layout))));
        s.ops.add(
            finished(
                s,
                new Op.ConvolutionDataGradient(
                    filter, dy, weights, s.output(image.shape(), layout))));
        s.ops.add(
            new Op.ConvolutionWeightGradient(
                filter,
                image,
                dy,
                s.output(Shape.of(w), filters),
                biased ? s.output(outputs) : null));
      }),
  /** Channels-last images of several tiles, mostly with whole vectors of channels. */
  IMAGES(
      s -> {
        int kernel = s.oneOf(1, 3, 3, 3, 5);
        var slide = new Slide(kernel, s.oneOf(1, 1, 1, 2), s.oneOf(0, kernel / 2, kernel / 2), 1);
        var filter = new Op.Filter(Slide.NONE, slide, slide, 1);
        Shape x =
            Shape.of(
                s.between(1, 3),
                s.oneOf(1, 3, 8, 16, 20, 32),
                1,
                kernel + s.between(0, 7),
                kernel + s.between(0, 7));
        IntUnaryOperator outputs =
            axis -> (x.dim(axis) + 2 * slide.pad() - kernel) / slide.stride() + 1;
        Shape y =
            Shape.of(
                x.dim(0), s.oneOf(8, 16, 20, 50), 1, outputs.applyAsInt(3), outputs.applyAsInt(4));
        Layout last = Layout.CHANNELS_LAST;
        Layout filters = s.layout();
        Tensor image = s.input(x, last);
        Tensor w = s.input(Shape.of(y.dim(1), x.dim(1), 1, kernel, kernel), filters);
        Tensor dy = s.input(y, last);
        s.ops.add(
            finished(
                s, new Op.Convolution(filter, image, w, s.input(y.dim(1)), s.output(y, last))));
        s.ops.add(finished(s, new Op.ConvolutionDataGradient(filter, dy, w, s.output(x, last))));
        s.ops.add(
            new Op.ConvolutionWeightGradient(
                filter, image, dy, s.output(w.shape(), filters), s.output(y.dim(1))));
      }),

  /**
   * oneDNN takes another path for these, on which its threads can overwrite each other's scratch.
   */
  STRIDED_POINTWISE_WEIGHTS(
      s -> {
        var slide = new Slide(1, 2, 0, 1);
        int images = s.between(2, 6);
        int size = s.between(2, 9);
        Shape x = Shape.of(images, s.oneOf(2, 3, 16, 40), 1, 2 * size, 2 * size);
        Shape y = Shape.of(images, s.oneOf(3, 8), 1, size, size);
        s.ops.add(
            new Op.ConvolutionWeightGradient(
                new Op.Filter(Slide.NONE, slide, slide, 1),
                s.input(x, Layout.CHANNELS_LAST),
                s.input(y, Layout.CHANNELS_LAST),
                s.output(y.dim(1), x.dim(1), 1, 1, 1),
                null));
      }),
  POOL(
      s -> {
        int[] x = {s.between(1, 3), s.extent(), 0, 0};
        int[] y = x.clone();
        Slide[] slides = new Slide[2];
        for (int axis = 2; axis < 4; axis++) {
          int kernel = s.oneOf(1, 2, 2, 3, 3, 4, 17);
          Slide slide =
              new Slide(
                  kernel, s.between(1, 3), s.oneOf(0, s.between(0, Math.min(kernel - 1, 2))), 1);
          slides[axis - 2] = slide;
          x[axis] = Math.max(1, kernel - 2 * slide.pad()) + s.between(0, 8);
          y[axis] =
              (x[axis] + 2 * slide.pad() - kernel + s.oneOf(0, slide.stride() - 1)) / slide.stride()
                  + 1;
        }
        var window = new Op.Window(s.oneOf(true, false), slides[0], slides[1]);
        Layout layout = s.layout();
        Tensor image = s.coarse(Shape.of(x), layout);
        Tensor choices = window.max() ? s.opaque(Shape.of(y), layout) : null;
        s.ops.add(new Op.Pool(window, image, s.output(Shape.of(y), layout), null));
        s.ops.add(new Op.Pool(window, image, s.output(Shape.of(y), layout), choices));
        s.ops.add(
            new Op.PoolGradient(
                window, s.input(Shape.of(y), layout), choices, s.output(image.shape(), layout)));
      }),
  LRN(
      s -> {
        int[] dims = channels(s);
        var params =
            new Op.LrnParams(
                s.oneOf(1, 3, 5, 5, 5, 9, 19),
                s.oneOf(1e-4f, 2f),
                s.oneOf(0.75f, 0.75f, 0.6f, 0.005f),
                s.oneOf(1f, 2f));
        Tensor x = s.input(dims);
        Tensor y = s.output(dims);
        s.ops.add(new Op.Lrn(params, x, y));
        s.ops.add(new Op.LrnGradient(params, x, y, s.input(dims), s.output(dims)));
      }),
  BATCH_NORM(
      s -> {
        int[] dims = channels(s);
        float epsilon = dims[0] * dims[2] < 8 ? 0.05f : s.oneOf(1e-5f, 0.05f);
        Tensor x = s.values(() -> 3 + s.random.nextGaussian(), dims);
        Tensor mean = s.output(dims[1]);
        Tensor variance = s.output(dims[1]);
        Tensor scale = s.input(dims[1]);
        s.ops.add(
            finished(
                s,
                new Op.BatchNorm(
                    epsilon, x, scale, s.input(dims[1]), s.output(dims), mean, variance)));
        s.ops.add(
            new Op.BatchNormGradient(
                epsilon,
                x,
                scale,
                mean,
                variance,
                s.input(dims),
                s.output(dims),
                s.output(dims[1]),
                s.output(dims[1])));
        s.ops.add(
            new Op.RunningStatistics(
                0.9f,
                mean,
                variance,
                s.values(() -> s.between(0, 3), 1),
                s.input(dims[1]),
                s.input(dims[1]),
                s.input(1)));
      }),
  PRELU(
      s -> {
        int[] dims = channels(s);
        Tensor x = s.coarse(Shape.of(dims), ROW_MAJOR);
        Tensor slopes = s.input(s.oneOf(1, dims[1])).broadcast(Shape.of(dims[1]));
        s.ops.add(new Op.PRelu(x, slopes, s.output(dims)));
        int parts = s.between(1, Math.min(dims[0] * dims[2], 9));
        s.ops.add(
            new Op.PReluGradient(
                x, slopes, s.input(dims), s.output(dims), s.output(parts, dims[1])));
      }),
  SOFTMAX_AND_LABELS(
      s -> {
        int[] dims = channels(s);
        int positions = dims[0] * dims[2];
        int spread = s.oneOf(1, 10);
        Tensor p = s.output(dims);
        s.ops.add(new Op.Softmax(s.values(() -> 500 + spread * s.random.nextGaussian(), dims), p));
        s.ops.add(new Op.SoftmaxGradient(p, s.input(dims), s.output(dims)));
        OptionalInt ignore =
            s.oneOf(
                OptionalInt.empty(), OptionalInt.of(0), OptionalInt.of(-1), OptionalInt.of(255));
        Tensor labels = indices(s, FLOAT32, positions, dims[1], ignore);
        s.ops.add(
            new Op.LogLoss(
                s.values(() -> s.oneOf(0.0, s.random.nextDouble()), dims),
                labels,
                ignore,
                s.output(positions),
                fault(s)));
        s.ops.add(new Op.SoftmaxLossGradient(p, labels, ignore, s.input(1), s.output(dims)));
        s.ops.add(
            new Op.InTopK(
                s.between(1, dims[1]),
                s.coarse(Shape.of(dims), ROW_MAJOR),
                labels,
                ignore,
                s.output(positions),
                fault(s)));
        s.ops.add(new Op.OneHot(labels, ignore, s.output(dims), fault(s)));
      }),
  SOLVERS(
      s -> {
        int n = s.oneOf(1, 7, 1024, 1025, 20_001);
        s.ops.add(update(s, true, s.input(n), n));
        s.ops.add(update(s, false, s.input(n), n));
        int rows = s.oneOf(1, 37, 3000);
        int picked = s.between(1, s.oneOf(60, 700));
        int width = s.extent();
        Tensor indices = indices(s, s.oneOf(FLOAT32, INT32), picked, rows, OptionalInt.empty());
        Shape room = Shape.of(Math.min(picked, rows) + s.between(0, 3));
        Tensor distinct = s.tensor(INT32, room, ROW_MAJOR, () -> 7);
        Tensor places = s.tensor(INT32, indices.shape(), ROW_MAJOR, () -> 7);
        s.ops.add(new Op.Unique(rows, indices, distinct, places));
        boolean listed = s.oneOf(true, false);
        Tensor gradient = s.output(listed ? room.count() : rows, width);
        s.ops.add(
            new Op.ScatterRows(
                s.coarse(Shape.of(picked, width), ROW_MAJOR), listed ? places : indices, gradient));
        Tensor vector = gradient.reshape(Shape.of(gradient.count()));
        s.ops.add(
            new Op.RowUpdate(
                update(s, s.oneOf(true, false), vector, rows * width),
                width,
                listed ? distinct : null));
      });

  @SuppressWarnings("ImmutableEnumChecker") // The lambdas hold no state.
  private final Consumer<OpTestCase> script;

  OpTestCases(Consumer<OpTestCase> script) {
    this.script = script;
  }

  private static Op.Update update(OpTestCase s, boolean sgd, Tensor gradient, int n) {
    var params = new Op.UpdateParams(s.oneOf(1f, 0.5f), s.oneOf(0f, 0.1f), s.oneOf(0f, 0.2f));
    Tensor rate = s.values(() -> 0.2 + s.random.nextDouble() / 4, 3);
    return sgd
        ? new Op.Sgd(params, 0.9f, rate, gradient, s.input(n), s.input(n))
        : new Op.Adam(
            params,
            0.8f,
            0.95f,
            0.01f,
            rate,
            gradient,
            s.input(n),
            s.input(n),
            s.values(s.random::nextDouble, n));
  }

  public OpTestCase draw(long seed) {
    OpTestCase testCase = new OpTestCase(seed * 31 + name().hashCode());
    script.accept(testCase);
    return testCase;
  }

  /** Throws an {@link AssertionError} unless a device gives the reference's answer to each draw. */
  void compare(Device device, Device reference, int draws, Backend.Engine engine) {
    for (int seed = 0; seed < draws; seed++) {
      OpTestCase testCase = draw(seed);
      Map<Buffer, float[]> expected = testCase.expected(reference);
      testCase.assertClose("seed " + seed, testCase.run(device, 1 + seed % 3, engine), expected);
    }
  }

  /** As it is, or with some of the finishing steps. */
  private static Op finished(OpTestCase s, Op.Fusable op) {
    Tensor y = Op.FusedEpilogue.plain(op).result();
    Layout layout = y.is(ROW_MAJOR) ? ROW_MAJOR : Layout.CHANNELS_LAST;
    return s.oneOf(true, false, false)
        ? op
        : new Op.FusedEpilogue(
            op,
            s.oneOf(true, false) ? s.input(y.shape(), layout) : null,
            s.oneOf(true, false),
            s.oneOf(true, false) ? s.coarse(y.shape(), layout) : null);
  }

  private static UnaryFunction function(OpTestCase s, UnaryFunction.Kind kind) {
    return switch (kind) {
      case RELU, SIGMOID, TANH -> kind.of();
      case IS_NOT -> kind.of(s.oneOf(0f, -1f));
      case CLIP -> kind.of(-1, 1);
      default -> kind.of(s.oneOf(-0.75f, 0f, 1f, 2f), s.oneOf(0f, 1.5f));
    };
  }

  private static boolean needsPositiveInput(UnaryFunction.Kind kind) {
    // Of the other inputs, some would overflow EXP.
    return kind == UnaryFunction.Kind.POWER
        || kind == UnaryFunction.Kind.LOG
        || kind == UnaryFunction.Kind.SQRT
        || kind == UnaryFunction.Kind.EXP;
  }

  private static Shape shape(OpTestCase s) {
    Shape shape = Shape.of(IntStream.range(0, s.between(0, 5)).map(axis -> s.extent()).toArray());
    return shape.count() > 40_000 ? shape(s) : shape;
  }

  private static int[] channels(OpTestCase s) {
    int[] dims = {
      s.extent() * s.oneOf(1, 1, 1, 20), s.extent() * s.oneOf(1, 1, 2), s.oneOf(1, s.extent())
    };
    return Shape.of(dims).count() > 40_000 ? channels(s) : dims;
  }

  private static Shape collapsed(OpTestCase s, Shape shape) {
    return Shape.of(Arrays.stream(shape.dims()).map(dim -> s.oneOf(1, dim)).toArray());
  }

  private static Tensor source(OpTestCase s, Shape shape) {
    return source(s, FLOAT32, shape, s.random::nextGaussian);
  }

  /** A dense, broadcast or sliced input. */
  private static Tensor source(OpTestCase s, DataType type, Shape shape, DoubleSupplier values) {
    return switch (shape.rank() == 0 ? 0 : s.between(0, 3)) {
      case 1 -> s.tensor(type, collapsed(s, shape), s.layout(), values).broadcast(shape);
      case 2 -> sliced(s, type, shape, values);
      default -> s.tensor(type, shape, s.layout(), values);
    };
  }

  private static Tensor target(OpTestCase s, Shape shape) {
    return target(s, FLOAT32, shape);
  }

  /** A dense or sliced output. */
  private static Tensor target(OpTestCase s, DataType type, Shape shape) {
    return shape.rank() > 0 && s.between(0, 3) == 0
        ? sliced(s, type, shape, s.random::nextGaussian)
        : s.tensor(type, shape, s.layout(), () -> type == FLOAT32 ? Double.NaN : 77);
  }

  /** Often with two of its axes swapped, as attention's heads are. */
  private static Tensor permuted(
      OpTestCase s, Shape shape, BiFunction<OpTestCase, Shape, Tensor> maker) {
    int p = s.between(0, shape.rank() - 1);
    int q = s.between(0, shape.rank() - 1);
    int[] swap = IntStream.range(0, shape.rank()).map(i -> i == p ? q : i == q ? p : i).toArray();
    return maker.apply(s, Shape.of(Arrays.stream(swap).map(shape::dim).toArray())).permute(swap);
  }

  private static Tensor sliced(OpTestCase s, DataType type, Shape shape, DoubleSupplier values) {
    int axis = s.between(0, shape.rank() - 1);
    return s.tensor(type, shape.with(axis, shape.dim(axis) + 2), s.layout(), values)
        .slice(axis, 1, shape.dim(axis));
  }

  /**
   * Valid, ignored and sometimes faulty indices. All faulty ones are equal, as any may be reported.
   */
  private static Tensor indices(
      OpTestCase s, DataType type, int count, int limit, OptionalInt ignore) {
    double odd = s.oneOf(0.0, 0.0, 0.5, -2.0, (double) limit, 3e9, Double.POSITIVE_INFINITY);
    return s.tensor(
        type,
        Shape.of(count),
        ROW_MAJOR,
        () ->
            switch (s.between(0, 5)) {
              case 0 -> odd;
              case 1 -> ignore.orElse(0);
              default -> s.between(0, limit - 1);
            });
  }

  /** Returns a number of tokens that holds these rows, and often some padding. */
  private static int padded(OpTestCase s, int[] lengths) {
    return Math.max(1, Arrays.stream(lengths).sum() + s.oneOf(0, 1, 5));
  }

  private static Tensor offsets(OpTestCase s, int first, int[] lengths) {
    var starts =
        IntStream.rangeClosed(0, lengths.length)
            .map(row -> first + Arrays.stream(lengths, 0, row).sum())
            .iterator();
    return s.tensor(INT32, Shape.of(lengths.length + 1), ROW_MAJOR, starts::nextInt);
  }

  private static Tensor fault(OpTestCase s) {
    return s.values(() -> 0, 1);
  }
}
