package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.list;
import static cortado.ml.internal.catalyst.SparkInternals.seq;

import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.*;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.logical.*;

/**
 * Moves a model's calls out of joins, aggregates, sorts and generators, into the projections and
 * filters that {@link ScoreRule} can batch.
 */
final class ScoreProjections {
  private ScoreProjections() {}

  /** Returns the same node if it has no call that can move. */
  static LogicalPlan around(LogicalPlan plan) {
    if (list(plan.expressions()).stream().noneMatch(ScoreCall::isIn)) {
      return plan;
    }
    if (plan instanceof Join join) {
      return ofJoin(join);
    }
    if (plan instanceof Aggregate aggregate) {
      return afterAggregate(beforeAggregate(aggregate));
    }
    if (plan instanceof Sort || plan instanceof Generate || plan instanceof Expand) {
      var columns = new NewColumns();
      return withInputs(plan, e -> moved(e, columns), List.of(columns));
    }
    return plan;
  }

  private static Expression moved(Expression e, NewColumns columns) {
    if (e instanceof SortOrder || e instanceof Generator) {
      return e.mapChildren(child -> moved(child, columns));
    }
    return ScoreCall.isIn(e) ? columns.of(e) : e;
  }

  /** Keys are computed on their own sides. An inner join's other conditions follow it. */
  private static LogicalPlan ofJoin(Join join) {
    List<NewColumns> sides = List.of(new NewColumns(), new NewColumns());
    List<Expression> during = new ArrayList<>();
    List<Expression> after = new ArrayList<>();
    for (Expression test : Trees.conjuncts(join.condition().get())) {
      if (!ScoreCall.isIn(test) || !test.deterministic()) {
        during.add(test);
      } else if (comparesKeys(test, join)) {
        during.add(test.mapChildren(key -> moved(key, sides.get(sideOf(key, join)))));
      } else {
        (join.joinType() instanceof InnerLike ? after : during).add(test);
      }
    }
    if (after.isEmpty() && sides.stream().noneMatch(NewColumns::hasComputed)) {
      return join;
    }
    return Trees.filtered(withInputs(join, condition -> Trees.all(during), sides), after);
  }

  private static boolean comparesKeys(Expression test, Join join) {
    return (test instanceof EqualTo || test instanceof EqualNullSafe)
        && list(test.children()).stream()
            .map(key -> sideOf(key, join))
            .sorted()
            .toList()
            .equals(List.of(0, 1));
  }

  /** Returns the index of the one child whose columns an expression reads, or -1. */
  private static int sideOf(Expression e, Join join) {
    AttributeSet read = e.references();
    if (read.isEmpty()) {
      return -1;
    }
    return read.subsetOf(join.left().outputSet())
        ? 0
        : read.subsetOf(join.right().outputSet()) ? 1 : -1;
  }

  /** The arguments of aggregate functions are computed first, for the rows that a FILTER takes. */
  private static Aggregate beforeAggregate(Aggregate aggregate) {
    var columns = new NewColumns();
    UnaryOperator<Expression> move =
        e -> {
          if (!(e instanceof AggregateExpression call)) {
            return e;
          }
          if (call.filter().isEmpty()) {
            return call.mapChildren(
                function -> function.mapChildren(argument -> moved(argument, columns)));
          }
          Expression filter = call.filter().get();
          Expression function =
              call.aggregateFunction()
                  .mapChildren(
                      argument ->
                          ScoreCall.isIn(argument) && !(argument instanceof SortOrder)
                              ? columns.of(Trees.onlyIf(filter, argument))
                              : argument);
          return call.withNewChildren(seq(List.of(function, moved(filter, columns))));
        };
    return (Aggregate)
        withInputs(aggregate, e -> e.transformUp(Trees.total(move)), List.of(columns));
  }

  /** Catalyst merges a projection into the aggregate before it, as that of a DISTINCT. */
  private static LogicalPlan afterAggregate(Aggregate aggregate) {
    List<NamedExpression> results = list(aggregate.aggregateExpressions());
    List<NamedExpression> plain =
        results.stream().filter(column -> !ScoreCall.isIn((Expression) column)).toList();
    List<Expression> keys = list(aggregate.groupingExpressions());
    if (plain.size() == results.size() || keys.stream().anyMatch(ScoreCall::isIn)) {
      return aggregate;
    }
    var columns = new NewColumns();
    List<NamedExpression> projected =
        results.stream()
            .map(
                column ->
                    plain.contains(column)
                        ? column.toAttribute()
                        : (NamedExpression) fromGroups((Expression) column, keys, columns))
            .toList();
    return new Project(
        seq(projected),
        Trees.<LogicalPlan>with(aggregate, "aggregateExpressions", seq(columns.after(plain))));
  }

  private static Expression fromGroups(Expression e, List<Expression> keys, NewColumns columns) {
    return e instanceof AggregateExpression || keys.stream().anyMatch(e::semanticEquals)
        ? columns.of(e)
        : e.mapChildren(child -> fromGroups(child, keys, columns));
  }

  /** Rewrites a node's expressions, and has each child add the columns that this asked for. */
  private static LogicalPlan withInputs(
      LogicalPlan plan, UnaryOperator<Expression> rewrite, List<NewColumns> columns) {
    LogicalPlan rewritten = plan.mapExpressions(rewrite::apply);
    List<LogicalPlan> children = new ArrayList<>(list(plan.children()));
    for (int i = 0; i < children.size(); i++) {
      LogicalPlan child = children.get(i);
      if (columns.get(i).hasComputed()) {
        children.set(i, new Project(seq(columns.get(i).after(list(child.output()))), child));
      }
    }
    LogicalPlan result = rewritten.withNewChildren(seq(children));
    return result.output().size() == plan.output().size()
        ? result
        : new Project(seq(list(plan.output())), result);
  }
}
