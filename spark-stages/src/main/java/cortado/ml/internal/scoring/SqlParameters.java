package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.list;

import cortado.ml.internal.input.Columns;
import cortado.runtime.BadInputException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.*;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * The columns that a SQL function's arguments stand for.
 *
 * @param columns their names in order, each with the type that a bare NULL takes. A pipeline has
 *     none, since it cannot list them, so its arguments bring their own names.
 * @param required how many of them, from the first, a call has to give
 */
public record SqlParameters(StructType columns, int required) {
  public static final SqlParameters ANY = new SqlParameters(new StructType(), 0);

  /** An argument, and the column that it stands for. */
  record Argument(String column, Expression value) {}

  /**
   * Matches arguments to columns by their place, by their names, or as the fields of one struct.
   */
  List<Argument> bind(List<Expression> given) {
    List<Argument> named =
        given.size() == 1 && isRow(given.get(0).dataType())
            ? fields(given.get(0))
            : IntStream.range(0, given.size()).mapToObj(i -> named(given, i)).toList();
    Map<String, Expression> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (Argument argument : named) {
      if (values.put(argument.column, argument.value) != null) {
        throw new BadInputException("got \"" + argument.column + "\" twice; expected it once");
      }
    }
    if (columns.isEmpty()) {
      return named;
    }
    List<Argument> ordered = new ArrayList<>();
    for (StructField column : columns.fields()) {
      Expression value = values.get(column.name());
      if (value != null) {
        boolean untyped = value.dataType() instanceof NullType;
        ordered.add(
            new Argument(column.name(), untyped ? new Literal(null, column.dataType()) : value));
      } else if (columns.fieldIndex(column.name()) < required) {
        throw new BadInputException(
            "got no argument for \"%s\"; expected %s".formatted(column.name(), this));
      }
    }
    return ordered;
  }

  private static boolean isRow(DataType type) {
    return type instanceof StructType
        && !Columns.holdsImages(DataTypes.createStructField("", type, true));
  }

  /** The fields that a model does not read are left out, so that {@code struct(*)} works. */
  private List<Argument> fields(Expression row) {
    Expression struct = row instanceof NamedArgumentExpression named ? named.value() : row;
    String[] names = ((StructType) struct.dataType()).fieldNames();
    List<Expression> values =
        struct instanceof CreateNamedStruct made
            ? List.copyOf(list(made.valExprs()))
            : IntStream.range(0, names.length)
                .<Expression>mapToObj(i -> new GetStructField(struct, i, Option.empty()))
                .toList();
    Set<String> known = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    known.addAll(List.of(columns.fieldNames()));
    return IntStream.range(0, names.length)
        .filter(i -> known.isEmpty() || known.contains(names[i]))
        .mapToObj(i -> new Argument(names[i], values.get(i)))
        .toList();
  }

  private Argument named(List<Expression> given, int place) {
    Expression value = given.get(place);
    if (value instanceof NamedArgumentExpression named) {
      if (!columns.isEmpty() && !Columns.exists(columns, named.key())) {
        throw new BadInputException(
            "there is no parameter \"%s\"; expected %s".formatted(named.key(), this));
      }
      return new Argument(named.key(), named.value());
    }
    String own = value instanceof NamedExpression column ? column.name() : "";
    if (columns.isEmpty()) {
      if (own.isEmpty()) {
        throw new BadInputException(
            "argument %d has no name; expected a column, or `name => value`, for a pipeline"
                .formatted(place + 1));
      }
      return new Argument(own, value);
    }
    if (place >= columns.size()) {
      throw new BadInputException(
          "got %d arguments; expected %s, or one struct".formatted(given.size(), this));
    }
    String name = columns.apply(place).name();
    // Columns of one type in the wrong order would give a wrong result and no error.
    if (!own.equalsIgnoreCase(name) && Columns.exists(columns, own)) {
      throw new BadInputException(
          "got the column \"%s\" in the place of \"%s\"; expected %s, or `name => value`"
              .formatted(own, name, this));
    }
    return new Argument(name, value);
  }

  @Override
  public String toString() {
    List<String> names = List.of(columns.fieldNames());
    String optional = String.join(", ", names.subList(required, names.size()));
    return "(%s%s)"
        .formatted(
            String.join(", ", names.subList(0, required)),
            optional.isEmpty() ? "" : "[, " + optional + "]");
  }
}
