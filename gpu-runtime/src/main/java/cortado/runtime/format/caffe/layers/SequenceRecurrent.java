package cortado.runtime.format.caffe.layers;

import cortado.kernels.Layout;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.FillerParameter;
import cortado.runtime.format.schema.Caffe.SequenceRecurrentParameter;
import cortado.runtime.graph.Packing;
import cortado.runtime.nn.RecurrentCell;
import cortado.runtime.nn.Segments;
import cortado.runtime.nn.TimeSteps;
import java.util.ArrayList;
import java.util.List;

/**
 * An LSTM or a GRU over the tokens of each row. Its parameters and their first values are
 * PyTorch's. The states of a row that has ended run on, but nothing reads them.
 */
record SequenceRecurrent(RecurrentCell cell) implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    SequenceRecurrentParameter p = context.options().getSequenceRecurrentParam();
    Packing packing = context.packing();
    context.require(
        packing.longest() <= Recurrent.MAX_STEPS,
        "it takes rows of at most " + Recurrent.MAX_STEPS + " tokens");
    List<Value> directions = new ArrayList<>(List.of(direction(context, packing, false)));
    if (p.getBidirectional()) {
      directions.add(direction(context, packing, true));
    }
    if (!p.getEveryStep()) {
      context.poolsTokens();
    }
    context.top(0, Parts.join(directions, 1));
  }

  private Value direction(CaffeContext context, Packing packing, boolean reversed) {
    SequenceRecurrentParameter p = context.options().getSequenceRecurrentParam();
    int units = context.atLeast(1, "num_output", p.getNumOutput());
    int width = Shape.of(cell.gates(), units).count();
    Value x = context.bottom(0).in(Layout.ROW_MAJOR);
    int tokens = x.dim(0);
    int inputs = x.shape().count(1, x.rank());
    FillerParameter filler = Fillers.uniform(1 / Math.sqrt(units));
    Value inputWeights = context.parameter(Shape.of(width, inputs), filler).permute(1, 0);
    Value hiddenWeights = context.parameter(Shape.of(width, units), filler).permute(1, 0);
    Value inputBias = context.parameter(Shape.of(width), filler);
    Value hiddenBias = context.parameter(Shape.of(width), filler);

    Value sums = Matrices.product(x.reshape(tokens, inputs), inputWeights, inputBias);
    Value offsets = packing.offsets();
    Value states =
        new TimeSteps(offsets, tokens, packing.longest(), reversed)
            .through(sums, steps -> cell.run(steps, hiddenWeights, hiddenBias));
    return p.getEveryStep()
        ? states
        : Segments.pool(states, offsets, reversed ? Segments.Pooling.FIRST : Segments.Pooling.LAST);
  }
}
