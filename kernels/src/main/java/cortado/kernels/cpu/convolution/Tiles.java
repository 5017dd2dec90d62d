package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.convolution.Transform.SIZE;
import static cortado.kernels.cpu.x86.Assembler.LINE;

import cortado.kernels.Tensor;
import cortado.kernels.cpu.routines.Output;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.VectorRow;
import java.util.function.BiConsumer;
import java.util.function.LongFunction;

/**
 * Writes the code that takes a block of channels-last images to Winograd's domain and back. There
 * they are 36 matrices, one for each pair of points, with a row of channels for each tile.
 *
 * @param step the outputs along each side of a tile
 * @param widest the largest {@link #rowStride} that the planes have to hold
 */
record Tiles(int images, int down, int across, int step, long widest) {
  static final int PLANES = SIZE * SIZE;

  /** The code for one vector of channels of a tile. Offsets are from the pointers as they stand. */
  private interface Visit {
    void tile(TileRun rows, TileRun columns, long pixel, long channel, long tile);
  }

  int count() {
    return images * down * across;
  }

  /** Rows a multiple of 512 bytes apart would crowd into a few sets of the cache. */
  static long rowStride(int channels) {
    return channels % 128 == 0 ? channels + LINE : channels;
  }

  /** An odd number of cache lines, for the same reason. */
  long planeStride() {
    return (count() * widest + LINE - 1) / LINE * LINE | LINE;
  }

  /** Transforms windows of {@code taps} pixels a side, of which the first starts at the corner. */
  void gather(
      Assembler code,
      Transform transform,
      Tensor image,
      Pointer x,
      int taps,
      int top,
      int left,
      Pointer planes) {
    long planeStride = planeStride();
    each(
        code,
        image,
        taps,
        top,
        left,
        floats -> Move.of(x, floats),
        floats -> Move.of(x, floats),
        planes,
        (rows, columns, pixel, channel, tile) ->
            transform.write(
                code,
                (row, column, to) -> {
                  boolean inside = rows.holds(row) && columns.holds(column);
                  if (inside) {
                    code.load(to, x.at(pixel + offset(image, row, column) + channel));
                  }
                  return inside;
                },
                row -> true,
                (row, column, value, spare) ->
                    code.store(
                        planes.at((row * SIZE + column) * planeStride + tile + channel), value)));
  }

  /** The opposite of {@link #gather}, by a transform's transpose. */
  void scatter(
      Assembler code,
      Transform forward,
      Pointer planes,
      Tensor image,
      int taps,
      int top,
      int left,
      Output y) {
    Transform transform = forward.transposed();
    long planeStride = planeStride();

    each(
        code,
        image,
        taps,
        top,
        left,
        y::down,
        y::across,
        planes,
        (rows, columns, pixel, channel, tile) ->
            transform.write(
                code,
                (row, column, to) -> {
                  code.load(to, planes.at((row * SIZE + column) * planeStride + tile + channel));
                  return true;
                },
                rows::holds,
                (row, column, value, spare) -> {
                  if (columns.holds(column)) {
                    y.store(value, spare, pixel + offset(image, row, column), channel);
                  }
                }));
  }

  /** Each kind of edge gets its own code, so that none has to test where it is. */
  private void each(
      Assembler code,
      Tensor image,
      int taps,
      int top,
      int left,
      LongFunction<Move> pixels,
      LongFunction<Move> channels,
      Pointer planes,
      Visit visit) {
    VectorRow row = VectorRow.dense(image.dim(1));
    long tileStride = rowStride(image.dim(1));
    BiConsumer<TileRun, TileRun> rectangle =
        (rows, columns) -> {
          long pixel = offset(image, top + rows.first() * step, left + columns.first() * step);
          long tile = ((long) rows.first() * across + columns.first()) * tileStride;
          code.repeat(
              columns.count(),
              pixels.apply(offset(image, 0, step)).and(planes, tileStride),
              () ->
                  row.each(
                      code,
                      channels.apply(row.lanes()).and(planes, row.lanes()),
                      v -> visit.tile(rows, columns, pixel, row.offset(v), tile)));
        };
    code.repeat(
        images,
        pixels.apply(offset(image, image.dim(3), 0)).and(planes, tileStride * down * across),
        () -> {
          for (TileRun rows : TileRun.of(down, top, step, taps, image.dim(3))) {
            code.repeat(
                rows.count(),
                pixels.apply(offset(image, step, 0)).and(planes, across * tileStride),
                () ->
                    TileRun.of(across, left, step, taps, image.dim(4))
                        .forEach(run -> rectangle.accept(rows, run)));
          }
        });
  }

  private static long offset(Tensor image, int row, int column) {
    return ((long) row * image.dim(4) + column) * image.dim(1);
  }
}
