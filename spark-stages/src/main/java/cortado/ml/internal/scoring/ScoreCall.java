package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.list;
import static cortado.ml.internal.catalyst.SparkInternals.seq;
import static cortado.ml.internal.scoring.Trees.concat;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.*;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * A {@link ScoreFunction}'s UDF in an expression.
 *
 * @param conditions a row reaches the call if these are true, each evaluated only after the last
 */
record ScoreCall(
    Expression udf, ScoreFunction function, List<Expression> inputs, List<Expression> conditions) {
  static @Nullable ScoreFunction functionOf(Expression e) {
    return e instanceof ScalaUDF udf && udf.udfName().isDefined()
        ? ScoreFunction.named(udf.udfName().get())
        : null;
  }

  static boolean isIn(Expression e) {
    return functionOf(e) != null || list(e.children()).stream().anyMatch(ScoreCall::isIn);
  }

  /** Returns the call to batch next. One that every row reaches goes first, and serves all uses. */
  static Optional<ScoreCall> first(List<Expression> expressions) {
    List<ScoreCall> calls = new ArrayList<>();
    expressions.forEach(e -> collect(e, List.of(), calls));
    return calls.stream()
        .filter(call -> call.conditions.isEmpty())
        .findFirst()
        .or(() -> calls.stream().findFirst());
  }

  /** Adds the calls in the order of their evaluation. */
  private static void collect(Expression e, List<Expression> conditions, List<ScoreCall> calls) {
    List<Expression> children = list(e.children());
    int index = 0;
    for (Expression child : children) {
      if (isIn(child)) {
        conditionsOf(e, index).ifPresent(more -> collect(child, concat(conditions, more), calls));
      }
      index++;
    }
    ScoreFunction function = functionOf(e);
    if (function != null
        && e.deterministic()
        && children.get(0) instanceof CreateNamedStruct inputs) {
      calls.add(new ScoreCall(e, function, list(inputs.valExprs()), conditions));
    }
  }

  /** Returns what has to be true for a child to be evaluated, if that can be known beforehand. */
  private static Optional<List<Expression>> conditionsOf(Expression parent, int child) {
    List<Expression> before = list(parent.children()).subList(0, child);
    List<Expression> conditions = new ArrayList<>();
    if (parent instanceof If || parent instanceof CaseWhen) {
      // The children are tests and their values in turn, and then any value for the other rows.
      for (int test = 0; test < child; test += 2) {
        conditions.add(test == child - 1 ? before.get(test) : isNot(before.get(test), true));
      }
    } else if (parent instanceof Coalesce) {
      before.forEach(value -> conditions.add(new IsNull(value)));
    } else if (parent instanceof And || parent instanceof Or) {
      before.forEach(left -> conditions.add(isNot(left, parent instanceof Or)));
    } else if (parent instanceof ConditionalExpression
        || parent instanceof LambdaFunction
        || parent instanceof TryEval) {
      return Optional.empty();
    }
    return Optional.of(conditions).filter(all -> all.stream().allMatch(Expression::deterministic));
  }

  private static Expression isNot(Expression test, boolean value) {
    return new Not(new EqualNullSafe(test, new Literal(value, DataTypes.BooleanType)));
  }

  Attribute newResult() {
    return DataTypeUtils.toAttribute(DataTypes.createStructField("scores", udf.dataType(), true));
  }

  /** Puts the result in place of each equal call that only this one's rows reach. */
  Expression replaced(Expression in, Attribute result) {
    return replaced(in, List.of(), result);
  }

  private Expression replaced(Expression e, List<Expression> known, Attribute result) {
    if (isImpliedBy(known)) {
      return e.transformDown(Trees.total(part -> part.semanticEquals(udf) ? result : part));
    }
    List<Expression> children = new ArrayList<>(list(e.children()));
    for (int i = 0; i < children.size(); i++) {
      Expression child = children.get(i);
      if (isIn(child)) {
        children.set(
            i,
            conditionsOf(e, i)
                .map(more -> replaced(child, concat(known, more), result))
                .orElse(child));
      }
    }
    return e.withNewChildren(seq(children));
  }

  private boolean isImpliedBy(List<Expression> known) {
    return known.size() >= conditions.size()
        && IntStream.range(0, conditions.size())
            .allMatch(i -> known.get(i).semanticEquals(conditions.get(i)));
  }

  /** An input that is an expression becomes a column first, for the rows that reach the call. */
  ScoreNode node(LogicalPlan child, List<Attribute> kept, Attribute result) {
    int arity = function.arity();
    Expression reached = inOrder(conditions);
    List<Expression> values = new ArrayList<>();
    for (Expression input : inputs.subList(0, arity)) {
      boolean safe = conditions.isEmpty() || input instanceof Attribute;
      values.add(safe ? input : Trees.onlyIf(reached, input));
    }
    List<Expression> wanted = concat(conditions, inputs.subList(arity, inputs.size()));
    if (!wanted.stream().allMatch(Literal.TrueLiteral()::equals)) {
      values.add(inOrder(wanted));
    }
    var columns = new NewColumns();
    List<Attribute> attributes = values.stream().map(columns::of).toList();
    if (!columns.hasComputed()) {
      return new ScoreNode(function, seq(attributes), seq(kept), result, child);
    }
    var source = new Project(seq(columns.after(kept)), child);
    return new ScoreNode(function, seq(attributes), seq(kept), result, source);
  }

  /** Unlike AND, this is never null, and stops at a null too. */
  private static Expression inOrder(List<Expression> conditions) {
    Expression all = Literal.TrueLiteral();
    for (int i = conditions.size() - 1; i >= 0; i--) {
      all = new If(conditions.get(i), all, Literal.FalseLiteral());
    }
    return all;
  }
}
