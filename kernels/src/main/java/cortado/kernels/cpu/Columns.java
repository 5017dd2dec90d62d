package cortado.kernels.cpu;

import static cortado.kernels.cpu.Assembler.LANES;

import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/**
 * A row of at least eight values as vectors. If eight does not divide them, the last vector
 * overlaps the one before, so nothing outside the row is touched and no lane is masked.
 *
 * @param spacing 0 if the row is dense; otherwise each vector has its own slot, this far apart
 */
record Columns(int count, long spacing) {
  /** {@code repeats} groups of {@code width} vectors, from vector number {@code first}. */
  record Panel(int first, int width, int repeats) {}

  static Columns dense(int count) {
    Recipe.require(count >= LANES);
    return new Columns(count, 0);
  }

  /** Sums need slots, or the overlap would be added twice. */
  Columns inSlots(long apart) {
    return new Columns(count, apart);
  }

  int vectors() {
    return (count + LANES - 1) / LANES;
  }

  /** Returns the size of the row in adjoining slots. */
  int padded() {
    return vectors() * LANES;
  }

  long offset(int vector) {
    return spacing == 0 ? Math.min(vector * LANES, count - LANES) : vector * spacing;
  }

  long step(Panel panel) {
    return panel.width * (spacing == 0 ? LANES : spacing);
  }

  /**
   * Writes the body for each vector, by its number in the first turn of a loop that makes the move.
   */
  void each(Assembler code, Assembler.Move move, IntConsumer body) {
    for (Panel panel : panels(1, 1)) {
      code.repeat(panel.repeats, move, () -> body.accept(panel.first));
    }
  }

  /** Cuts the row into equal panels and a last one, which has up to {@code widest} vectors. */
  List<Panel> panels(int width, int widest) {
    int rest = vectors() % width;
    int last =
        rest == 0
            ? count % LANES == 0 ? 0 : width
            : vectors() > width && rest + width <= widest ? rest + width : rest;
    int regular = vectors() - last;
    return Stream.of(new Panel(0, width, regular / width), new Panel(regular, last, 1))
        .filter(panel -> panel.width > 0 && panel.repeats > 0)
        .toList();
  }
}
