package cortado.ml.internal.input;

import cortado.runtime.BadInputException;
import cortado.runtime.data.TableEncoding;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Some of {@code featuresCols} as one struct. A fit packs them all once, so that the plans of its
 * jobs have one column however wide the table is.
 */
public final class RawColumns implements Serializable {
  /** The column in which a fit keeps them. A stage before a model may also hand them over in it. */
  public static final String PACKED = "cortado_featuresCols";

  private static final long serialVersionUID = 1;

  // Arrays are sent with a task much faster than an object for each column.
  private final String[] names;
  private final DataType[] types;
  private final int[] ordinals;
  private final boolean packed;
  private final boolean opaque;
  private final int size;
  private transient volatile RawColumn @Nullable [] columns;

  public RawColumns(StructType schema, List<String> given) {
    packed = schema.getFieldIndex(PACKED).isDefined();
    opaque = packed && schema.apply(PACKED).dataType() instanceof OpaqueStructType;
    StructType source = source(schema);
    List<StructField> fields = given.stream().map(name -> Columns.find(source, name)).toList();
    names = fields.stream().map(StructField::name).toArray(String[]::new);
    types = fields.stream().map(StructField::dataType).toArray(DataType[]::new);
    ordinals =
        IntStream.range(0, names.length)
            .map(i -> packed ? source.fieldIndex(names[i]) : i)
            .toArray();
    size = packed ? source.size() : names.length;
  }

  /**
   * Returns a frame of {@link #PACKED} and the {@code others}, of which an empty name is left out.
   */
  public static Dataset<Row> pack(Dataset<?> data, List<String> names, List<String> others) {
    Stream<Column> kept =
        others.stream()
            .filter(name -> !name.isEmpty())
            .map(name -> Columns.find(data.schema(), name).name())
            .distinct()
            .map(Columns::named);
    return data.select(
        Stream.concat(Stream.of(new RawColumns(data.schema(), names).struct().as(PACKED)), kept)
            .toArray(Column[]::new));
  }

  /** Refuses a schema that lacks one of the columns, or has it in a type that cannot be encoded. */
  public static void require(StructType schema, List<String> names) {
    names.forEach(name -> RawColumn.kindOf(Columns.find(source(schema), name)));
  }

  /** Refuses a schema that lacks one of a model's columns, or has it in a type unlike the fit's. */
  public static void require(StructType schema, TableEncoding table) {
    table
        .columns()
        .forEach(column -> RawColumn.require(Columns.find(source(schema), column.name()), column));
  }

  /** Returns the schema in which Spark takes the UnsafeRows of {@link #PACKED} for bytes. */
  public static StructType opaque(StructType schema) {
    return new StructType(
        Stream.of(schema.fields())
            .map(
                field ->
                    field.name().equals(PACKED) && field.dataType() instanceof StructType struct
                        ? DataTypes.createStructField(PACKED, new OpaqueStructType(struct), true)
                        : field)
            .toArray(StructField[]::new));
  }

  public RawColumn get(int index) {
    RawColumn[] all = columns;
    if (all == null) {
      all =
          IntStream.range(0, names.length)
              .mapToObj(
                  i ->
                      new RawColumn(
                          DataTypes.createStructField(names[i], types[i], true), ordinals[i]))
              .toArray(RawColumn[]::new);
      columns = all;
    }
    return all[index];
  }

  public Column struct() {
    return packed
        ? Columns.named(PACKED)
        : functions.struct(Stream.of(names).map(Columns::named).toArray(Column[]::new));
  }

  /** Returns the {@link #struct} in a row. It is null if the stage that made it met a bad cell. */
  public InternalRow cells(InternalRow row, int ordinal) {
    if (row.isNullAt(ordinal)) {
      throw new BadInputException("a row has a cell that cannot be read; expected none");
    }
    return opaque ? OpaqueStructType.read(row, ordinal, size) : row.getStruct(ordinal, size);
  }

  /** Returns the schema that has the columns: that of {@link #PACKED}, if it is there. */
  public static StructType source(StructType schema) {
    if (schema.getFieldIndex(PACKED).isEmpty()) {
      return schema;
    }
    DataType type = schema.apply(PACKED).dataType();
    return type instanceof OpaqueStructType opaque ? opaque.fields : (StructType) type;
  }
}
