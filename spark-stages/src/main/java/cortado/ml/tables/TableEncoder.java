package cortado.ml.tables;

import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.RawColumns;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.param.StageReader;
import cortado.runtime.BadInputException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Parses the features and, if the table has them, the label and the weight that a model reads.
 * Columns are found by name, in any order and letter case, and may hold values or their text. They
 * stay as they are, and what is parsed goes into added columns.
 */
public final class TableEncoder extends Transformer implements DefaultParamsWritable {
  /** What the names of all added columns begin with. */
  public static final String PREFIX = "cortado_";

  public static final String LABEL = PREFIX + "label";
  public static final String WEIGHT = PREFIX + "weight";

  private static final long serialVersionUID = 1;
  private static final String FEATURES = PREFIX + "features";

  private static final String UNFILLED = PREFIX + "unfilled";

  private final String uid;

  /** Reads a tag such as de-DE or de_DE. */
  public static Locale localeOf(String tag) {
    return Locale.forLanguageTag(tag.replace('_', '-'));
  }

  /**
   * Returns how many of a column's first values may be NaN for an empty cell. A model fills those,
   * since only its fit knows which rows it is trained on. It is 0 unless an encoder made the
   * column.
   */
  public static int unfilledValues(StructType schema, String column) {
    Metadata metadata =
        column.isEmpty() ? Metadata.empty() : Columns.find(schema, column).metadata();
    return metadata.contains(UNFILLED) ? (int) metadata.getLong(UNFILLED) : 0;
  }

  public TableEncoder() {
    this(Identifiable.randomUID("tableEncoder"));
  }

  public TableEncoder(String uid) {
    this.uid = uid;
    setDefault(weightCol(), "");
    setDefault(textPairCol(), "");
    setDefault(locale(), "");
    setDefault(lenient(), false);
    setDefault(decimalComma(), false);
    setDefault(notation(), Notation.UNKNOWN);
  }

  public static MLReader<TableEncoder> read() {
    return new StageReader<>(TableEncoder.class);
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<FeatureRules> featureRules() {
    return new RulesParam<>(
        uid,
        "featureRules",
        "which columns are features, and how each is read",
        FeatureRules.class);
  }

  public Param<LabelRules> labelRules() {
    return new RulesParam<>(uid, "labelRules", "how a label becomes a number", LabelRules.class);
  }

  public Param<String> labelCol() {
    return new Param<>(
        uid, "labelCol", "the table's label; one that is empty or unknown becomes null");
  }

  public Param<String> weightCol() {
    return new Param<>(uid, "weightCol", "the table's weights, if any");
  }

  public Param<String> textPairCol() {
    return new Param<>(
        uid, "textPairCol", "a second text that a base model reads as it is, if any");
  }

  public Param<String> locale() {
    return new Param<>(
        uid, "locale", "how numbers are written in text, such as de-DE; if empty, as in 1234.5");
  }

  public BooleanParam decimalComma() {
    return new BooleanParam(
        uid,
        "decimalComma",
        "whether the training rows had decimal commas, so that 1.200 needs a locale");
  }

  public boolean hasDecimalComma() {
    return (Boolean) getOrDefault(decimalComma());
  }

  public Param<Notation> notation() {
    return new RulesParam<>(
        uid, "notation", "how numbers and dates are written in text", Notation.class);
  }

  public BooleanParam lenient() {
    return new BooleanParam(
        uid,
        "lenient",
        "whether a cell that is not a number makes the features null, and not an error");
  }

  /** Gives an estimator the names of the columns that this adds. */
  public void feed(NeuralNetPredictorParams stage) {
    FeatureRules rules = getOrDefault(featureRules());
    stage.set(stage.labelCol(), LABEL);
    if (!getOrDefault(textPairCol()).isEmpty()) {
      stage.set(stage.textPairCol(), getOrDefault(textPairCol()));
    }
    stage.set(stage.weightCol(), getOrDefault(weightCol()).isEmpty() ? "" : WEIGHT);
    if (rules.raw().isEmpty()) {
      stage.set(stage.featuresCol(), assembles(rules) ? FEATURES : rules.direct());
      stage.set(stage.categoricalCols(), categoricalCols().toArray(String[]::new));
    } else {
      stage.set(stage.featuresCols(), rules.columns().toArray(String[]::new));
      stage.set(
          stage.categoricalCols(),
          rules.named(raw -> raw.type() == FeatureRules.CellType.CATEGORY).toArray(String[]::new));
    }
  }

  /** Returns the table's column that one of a model's categorical columns is made of. */
  public String sourceOf(String column) {
    int index = categoricalCols().indexOf(column);
    return index < 0 ? column : getOrDefault(featureRules()).categories().get(index);
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return transform(SparkSession.active().createDataFrame(List.<Row>of(), schema)).schema();
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    return select(data, functions.col("*"));
  }

  /** Returns only the columns that the model reads. */
  public Dataset<Row> parsed(Dataset<?> data) {
    return select(
        data,
        Stream.of(getOrDefault(featureRules()).direct(), getOrDefault(textPairCol()))
            .filter(name -> !name.isEmpty())
            .map(name -> Columns.named(Columns.find(data.schema(), name).name()))
            .toArray(Column[]::new));
  }

  @Override
  public TableEncoder copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  static void requireFree(StructType schema, String name) {
    if (Columns.exists(schema, name)) {
      throw new BadInputException(
          "column \"" + name + "\" already exists; expected that name to be free for an output");
    }
  }

  private Dataset<Row> select(Dataset<?> data, Column... kept) {
    StructType schema = data.schema();
    Notation written = getOrDefault(notation());
    var reader = new CellReader(getOrDefault(locale()), written.dateFormat());
    boolean commas = hasDecimalComma();
    Function<String, ColumnParser> parser = name -> ColumnParser.of(name, reader, written, commas);
    List<Column> columns = new ArrayList<>(List.of(kept));
    Function<String, String> free =
        name -> {
          requireFree(schema, name);
          return name;
        };
    FeatureRules rules = getOrDefault(featureRules());
    if (!rules.raw().isEmpty()) {
      columns.add(raw(schema, rules, parser).as(free.apply(RawColumns.PACKED)));
    } else if (assembles(rules)) {
      Metadata unfilled = new MetadataBuilder().putLong(UNFILLED, rules.unfilledValues()).build();
      columns.add(assembled(schema, rules, parser).as(free.apply(FEATURES), unfilled));
    }
    for (int i = 0; i < rules.categories().size(); i++) {
      String name = rules.categories().get(i);
      columns.add(
          unlessEmpty(
                  Columns.find(schema, name), DataTypes.StringType, parser.apply(name)::category)
              .as(free.apply(category(i))));
    }
    present(schema, labelCol())
        .map(field -> label(field, parser.apply(getOrDefault(labelCol())), free.apply(LABEL)))
        .ifPresent(columns::add);
    present(schema, weightCol())
        .map(field -> amount(field, parser.apply(getOrDefault(weightCol()))).as(free.apply(WEIGHT)))
        .ifPresent(columns::add);
    return data.select(columns.toArray(Column[]::new));
  }

  private Column raw(StructType schema, FeatureRules rules, Function<String, ColumnParser> parser) {
    var parsing = new RawParser(rules.raw(), rules.columns().stream().map(parser).toList());
    return ofRow(
        rules.raw().stream()
            .map(column -> RawParser.cells(Columns.find(schema, column.name()), column.type())),
        parsing.resultType(schema),
        parsing);
  }

  private Column assembled(
      StructType schema, FeatureRules rules, Function<String, ColumnParser> parser) {
    return ofRow(
        Stream.concat(
            rules.values().stream().map(name -> Cells.of(Columns.find(schema, name))),
            rules.vectors().stream()
                .map(name -> FeatureAssembler.values(Columns.requireValues(schema, name)))),
        SQLDataTypes.VectorType(),
        new FeatureAssembler(rules, rules.values().stream().map(parser).toList()));
  }

  /** One function takes the whole row, since Spark would take minutes to plan thousands. */
  private Column ofRow(Stream<Column> cells, DataType type, UDF1<Row, ?> function) {
    boolean lenient = (Boolean) getOrDefault(lenient());
    UDF1<Row, @Nullable Object> guarded =
        row -> {
          try {
            return function.call(row);
          } catch (BadInputException e) {
            if (lenient) {
              return null;
            }
            throw e;
          }
        };
    return functions.udf(guarded, type).apply(functions.struct(cells.toArray(Column[]::new)));
  }

  private static boolean assembles(FeatureRules rules) {
    return !rules.numbers().isEmpty() || !rules.vectors().isEmpty();
  }

  private List<String> categoricalCols() {
    return IntStream.range(0, getOrDefault(featureRules()).categories().size())
        .mapToObj(TableEncoder::category)
        .toList();
  }

  private static String category(int index) {
    return PREFIX + "category" + (index + 1);
  }

  private Optional<StructField> present(StructType schema, Param<String> param) {
    String name = getOrDefault(param);
    return Columns.exists(schema, name)
        ? Optional.of(Columns.find(schema, name))
        : Optional.empty();
  }

  /** Beside raw columns, a class is its name. A given net, which may have more, takes its index. */
  private Column label(StructField field, ColumnParser parser, String output) {
    List<String> classes = getOrDefault(labelRules()).classes();
    if (classes.isEmpty()) {
      return (Cells.isSeveral(field.dataType()) ? Cells.of(field) : amount(field, parser))
          .as(output);
    }
    Column index = unlessEmpty(field, DataTypes.IntegerType, new ClassIndex(classes, parser)::of);
    String[] names = classes.toArray(String[]::new);
    return getOrDefault(featureRules()).raw().isEmpty()
        ? index
            .cast(DataTypes.DoubleType)
            .as(output, NominalAttribute.defaultAttr().withValues(names).toMetadata())
        : functions
            .get(functions.lit(names), index)
            .as(output, ClassNames.declared(field, classes).metadata());
  }

  private static Column amount(StructField field, ColumnParser parser) {
    return functions.nanvl(
        unlessEmpty(field, DataTypes.DoubleType, parser::amount), functions.lit(null));
  }

  private static Column unlessEmpty(
      StructField field, DataType type, UDF1<Object, @Nullable Object> function) {
    UDF1<@Nullable Object, @Nullable Object> guarded =
        given -> {
          Object cell = Cells.filled(given);
          return cell == null ? null : function.call(cell);
        };
    return functions.udf(guarded, type).apply(Cells.of(field));
  }
}
