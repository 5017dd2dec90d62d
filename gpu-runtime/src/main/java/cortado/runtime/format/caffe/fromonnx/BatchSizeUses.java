package cortado.runtime.format.caffe.fromonnx;

import cortado.runtime.format.caffe.fromonnx.Term.Constant;
import cortado.runtime.format.caffe.fromonnx.Term.Flow;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Refuses a graph that computes with the size of a free batch, which the import would take to be 1.
 * It folds every constant that comes from a shape a second time, for more rows.
 */
final class BatchSizeUses {
  private static final int MORE_ROWS = 2;

  private final Function<String, Term> terms;
  private final Map<String, Constant> withMoreRows = new HashMap<>();

  BatchSizeUses(Function<String, Term> terms) {
    this.terms = terms;
  }

  /** Takes the nodes in order, each with what it has become. */
  void check(NodeConversion call, Conversions.Operator operator, Term result) {
    String name = call.node.getOperator();
    if (result instanceof Constant) {
      if (name.equals("Shape")
          || call.node.getInputList().stream().anyMatch(withMoreRows::containsKey)) {
        withMoreRows.put(
            call.node.getOutput(0), (Constant) operator.apply(call.reading(this::larger)));
      }
    } else if (!name.equals("Reshape") && !name.equals("CastLike")) {
      for (String input : call.node.getInputList()) {
        Constant other = withMoreRows.get(input);
        NodeConversion.require(
            other == null || values(other).equals(values((Constant) terms.apply(input))),
            "\""
                + input
                + "\" depends on the number of rows; expected each row's result to depend on that"
                + " row alone");
      }
    }
  }

  private Term larger(String name) {
    Term term = terms.apply(name);
    return term instanceof Flow flow
        ? new Flow(flow.layer(), flow.shape().with(0, MORE_ROWS), flow.type())
        : withMoreRows.getOrDefault(name, (Constant) term);
  }

  /** Returns the distinct values, since a constant may be repeated for each row. */
  private static Set<Float> values(Constant constant) {
    return IntStream.range(0, constant.shape().count())
        .mapToObj(constant::at)
        .collect(Collectors.toSet());
  }
}
