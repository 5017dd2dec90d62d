package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.seq;

import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import scala.Option;
import scala.PartialFunction;
import scala.runtime.AbstractPartialFunction;

/** Builds Catalyst's expressions and plans from Java. */
final class Trees {
  private Trees() {}

  static Alias alias(Expression value, String name) {
    return new Alias(
        value, name, NamedExpression.newExprId(), seq(List.of()), Option.empty(), seq(List.of()));
  }

  /** Changes one field. Unlike a constructor, this holds in a Spark whose node has more fields. */
  static <T extends TreeNode<T>> T with(T node, String field, Object value) {
    return node.makeCopy(
        IntStream.range(0, node.productArity())
            .mapToObj(
                i -> node.productElementName(i).equals(field) ? value : node.productElement(i))
            .toArray());
  }

  static Expression unaliased(Expression e) {
    return e instanceof Alias alias ? alias.child() : e;
  }

  /** Returns the value where the condition is true, and null without evaluating it elsewhere. */
  static Expression onlyIf(Expression condition, Expression value) {
    return new If(condition, value, new Literal(null, value.dataType()));
  }

  static List<Expression> conjuncts(Expression e) {
    return e instanceof And and
        ? concat(conjuncts(and.left()), conjuncts(and.right()))
        : List.of(e);
  }

  static Expression all(List<Expression> conditions) {
    return conditions.stream().reduce(And::new).orElse(Literal.TrueLiteral());
  }

  static LogicalPlan filtered(LogicalPlan child, List<Expression> conditions) {
    return conditions.isEmpty() ? child : new Filter(all(conditions), child);
  }

  static <T> List<T> concat(List<? extends T> first, List<? extends T> second) {
    return Stream.<T>concat(first.stream(), second.stream()).toList();
  }

  static <T> PartialFunction<T, T> total(UnaryOperator<T> function) {
    return new AbstractPartialFunction<>() {
      @Override
      public boolean isDefinedAt(T value) {
        return true;
      }

      @Override
      public T apply(T value) {
        return function.apply(value);
      }
    };
  }
}
