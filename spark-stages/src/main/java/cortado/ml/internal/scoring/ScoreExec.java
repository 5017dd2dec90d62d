package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.list;
import static cortado.ml.internal.catalyst.SparkInternals.seq;
import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/** The physical form of {@link ScoreNode}. */
public final class ScoreExec extends SparkPlan {
  private static final long serialVersionUID = 1;

  private final ScoreFunction function;
  private final Seq<Attribute> inputs;
  private final Seq<Attribute> kept;
  private final Attribute result;
  private final SparkPlan child;

  public ScoreExec(
      ScoreFunction function,
      Seq<Attribute> inputs,
      Seq<Attribute> kept,
      Attribute result,
      SparkPlan child) {
    this.function = function;
    this.inputs = inputs;
    this.kept = kept;
    this.result = result;
    this.child = child;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    JavaRDD<InternalRow> input = child.execute().toJavaRDD();
    var layout =
        new ScoredRows.Layout(
            function,
            function.hardware(input.context(), input.getNumPartitions()),
            ordinals(inputs),
            ordinals(kept),
            schema());
    return input.mapPartitions(rows -> new ScoredRows(layout, rows)).rdd();
  }

  private List<Integer> ordinals(Seq<Attribute> attributes) {
    Map<ExprId, Integer> places = new HashMap<>();
    int place = 0;
    for (Attribute column : list(child.output())) {
      places.putIfAbsent(column.exprId(), place++);
    }
    return list(attributes).stream().map(one -> requireNonNull(places.get(one.exprId()))).toList();
  }

  @Override
  public Seq<Attribute> output() {
    return ScoreNode.output(kept, result);
  }

  @Override
  public AttributeSet producedAttributes() {
    return AttributeSet.apply(result);
  }

  @Override
  public Seq<SparkPlan> children() {
    return seq(List.of(child));
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return new ScoreExec(function, inputs, kept, result, children.head());
  }

  @Override
  public int productArity() {
    return elements().size();
  }

  @Override
  public Object productElement(int index) {
    return elements().get(index);
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof ScoreExec;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ScoreExec exec && elements().equals(exec.elements());
  }

  @Override
  public int hashCode() {
    return elements().hashCode();
  }

  private List<Object> elements() {
    return List.of(function, inputs, kept, result, child);
  }
}
