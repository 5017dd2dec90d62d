package cortado.ml.internal.scoring;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;

/** Collects the expressions that a plan node wants its child to give as columns. */
final class NewColumns {
  private final List<NamedExpression> columns = new ArrayList<>();

  /** Returns the column for a value. Equal values share one. */
  Attribute of(Expression value) {
    for (NamedExpression column : columns) {
      if (column instanceof Alias alias && alias.child().semanticEquals(value)) {
        return alias.toAttribute();
      }
    }
    NamedExpression column = value instanceof Attribute given ? given : Trees.alias(value, "input");
    columns.add(column);
    return column.toAttribute();
  }

  boolean hasComputed() {
    return columns.stream().anyMatch(Alias.class::isInstance);
  }

  /** Returns some columns, and then those of these that are not among them. */
  List<NamedExpression> after(List<? extends NamedExpression> others) {
    Set<ExprId> seen = new HashSet<>();
    others.forEach(column -> seen.add(column.exprId()));
    return Trees.concat(
        others, columns.stream().filter(column -> seen.add(column.exprId())).toList());
  }
}
