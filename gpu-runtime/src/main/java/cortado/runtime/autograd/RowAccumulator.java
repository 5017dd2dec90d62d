package cortado.runtime.autograd;

import static cortado.kernels.DataType.INT32;

import cortado.kernels.Layout;
import cortado.kernels.Literal;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Adds up the terms of a table's gradient without a tensor of the table's size. */
final class RowAccumulator implements GradientSink {
  private final Tape tape;
  private final Shape table;
  private final List<Lookup> lookups = new ArrayList<>();

  /** A layer may use the whole table at some shapes of its inputs only. */
  private final Accumulator whole;

  RowAccumulator(Tape tape, Tensor table) {
    this.tape = tape;
    this.table = table.shape();
    whole = new Accumulator(tape, table, null);
  }

  @Override
  public Tensor target() {
    return whole.target();
  }

  @Override
  public void add(Value term) {
    whole.add(term);
  }

  @Override
  public void add(Lookup term) {
    if (term.indices().count() > 0) {
      lookups.add(term);
    }
  }

  /** Emits the sum into what {@code home} gives for a number of rows. */
  void finish(IntFunction<RowGradient> home) {
    Value dense = whole.total();
    if (dense != null) {
      Tensor all = tape.literal(Literal.of(INT32, Shape.of(table.dim(0)), i -> i)).tensor();
      lookups.add(Lookup.of(tape, all, dense.in(Layout.ROW_MAJOR).tensor()));
    }
    if (lookups.isEmpty()) {
      RowGradient none = home.apply(1);
      tape.emit(new Op.Fill(-1, none.indices()));
      tape.emit(new Op.Fill(0, none.rows()));
    } else if (lookups.size() == 1) {
      sum(lookups.get(0), home);
    } else {
      List<RowGradient> terms = lookups.stream().map(term -> sum(term, this::scratch)).toList();
      sum(
          Lookup.of(tape, joined(terms, RowGradient::indices), joined(terms, RowGradient::rows)),
          home);
    }
  }

  private RowGradient sum(Lookup term, IntFunction<RowGradient> home) {
    int count = term.indices().count();
    RowGradient sum = home.apply(RowGradient.capacityFor(count, table));
    Tensor places = tape.tensor("places", Shape.of(count), INT32);
    tape.emit(new Op.Unique(table.dim(0), term.indices(), sum.indices(), places));
    term.scatter().accept(places, sum.rows());
    return sum;
  }

  private RowGradient scratch(int rows) {
    return new RowGradient(
        tape.tensor("looked-up indices", Shape.of(rows), INT32),
        tape.tensor("row gradient", table.with(0, rows)));
  }

  private Tensor joined(List<RowGradient> terms, Function<RowGradient, Tensor> part) {
    return Parts.join(terms.stream().map(part).map(tape::constant).toList(), 0).tensor();
  }
}
