package cortado.kernels.cpu.convolution;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import java.util.ArrayList;
import java.util.List;

/** Neighbouring tiles along an axis, whose taps {@code from} up to {@code to} lie in the image. */
record TileRun(int first, int count, int from, int to) {
  /** For tiles of so many taps, which start {@code step} apart from the corner on. */
  static List<TileRun> of(int tiles, int corner, int step, int taps, int extent) {
    List<TileRun> runs = new ArrayList<>();
    for (int tile = 0; tile < tiles; tile++) {
      int start = corner + tile * step;
      var run = new TileRun(tile, 1, Math.max(-start, 0), Math.min(extent - start, taps));
      TileRun last = runs.isEmpty() ? null : runs.get(runs.size() - 1);
      if (last != null && last.from == run.from && last.to == run.to) {
        runs.set(runs.size() - 1, new TileRun(last.first, last.count + 1, last.from, last.to));
      } else {
        runs.add(run);
      }
    }
    return runs;
  }

  boolean holds(int tap) {
    return tap >= from && tap < to;
  }

  /** Runs the body for each of these tiles, given the move from one to the next. */
  void each(Assembler code, Move next, Runnable body) {
    code.moved(next.times(first), () -> code.repeat(count, next, body));
  }
}
