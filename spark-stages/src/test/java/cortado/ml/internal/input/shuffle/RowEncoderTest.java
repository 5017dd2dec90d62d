package cortado.ml.internal.input.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.ml.Fixtures;
import cortado.ml.internal.images.ImageRecipe;
import cortado.ml.internal.input.ColumnReader;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.model.Blueprints;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a column's value becomes in the shuffle, for each type of input. */
class RowEncoderTest {
  private static final long SEED = 7;
  private static final RaggedInputs ANY_LENGTH =
      new RaggedInputs(
          Blueprints.scoring(
              CaffeNet.parse(
                  "net",
                  "input: 'x' input_shape { dim: 1 } layer { name: 'y' type: 'ReLU' bottom: 'x'"
                      + " top: 'y' }"),
              List.of()));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "INT32 | array(20000001, -2147483648) | 20000001 | -2147483648",
        "INT32 | array(20000001L, 2147483647L) | 20000001 | 2147483647",
        "INT32 | array(array(20000001D), array(-0.0D)) | 20000001 | 0",
        "UINT8 | array(0, 255) | 0 | 255",
        "BOOL | array(true, false) | 1 | 0",
        "BOOL | array(0F, 1F) | 0 | 1",
        "FLOAT32 | array(array(1.5F), array(2F)) | 1.5 | 2"
      })
  void valuesStayExactAndAreHashedAsFloats(DataType type, String sql, double a, double b) {
    KeyedRow row = keyed(sql, new Field("x", type, Shape.of(2), -1, null));
    ByteBuffer bytes = row.bytes().order(ByteOrder.LITTLE_ENDIAN);
    assertThat(bytes.limit()).isEqualTo(2 * type.bytes());
    assertThat(new double[] {type.get(bytes, 0), type.get(bytes, 1)}).containsExactly(a, b);
    float[] floats = {(float) a, (float) b};
    assertThat(row.key())
        .isEqualTo(XXH64.hashUnsafeBytes(floats, Platform.FLOAT_ARRAY_OFFSET, 8, SEED));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "INT32 | -1 | array(1, 2, 3, 4, 5, 2.5) | 2.5 at index 5; expected a whole number that fits"
            + " 32 bits",
        "INT32 | -1 | array(2147483648, 2, 3, 4, 5, 6) | 2147483648 at index 0; expected a whole",
        "INT32 | -1 | array(1, 2, null, 4, 5, 6) | a null at index 2",
        "UINT8 | -1 | array(1, 256, 3, 4, 5, 6) | 256 at index 1; expected a whole number from 0 to"
            + " 255",
        "BOOL | -1 | array(1, 2, 1, 1, 1, 1) | 2 at index 1; expected true, false, 0 or 1",
        "FLOAT32 | -1 | array(array(1, 2), array(3, 4), array(5, 6)) | arrays of shape [3, 2];"
            + " expected the shape [2, 3]",
        "FLOAT32 | -1 | array(array(1, 2, 3), array(4)) | inner arrays of 3 and of 1 elements",
        "FLOAT32 | -1 | array(array(1, 2, 3), null) | a null at index 3",
        "FLOAT32 | 1 | array(1, 2, 3) | a row of 3 values; expected the shape [2, length]",
        "FLOAT32 | 1 | array(array(1, 2), array(3, 4), array(5, 6)) | arrays of shape [3, 2];"
            + " expected the shape [2, length]",
        "FLOAT32 | 1 | array(array(1, 2, 3, 4)) | arrays of shape [1, 4]; expected the shape [2,"
            + " length]",
        "FLOAT32 | 1 | array(1, double('NaN')) | NaN at index 1; expected a finite number",
        "FLOAT32 | 1 | cast(null as array<int>) | a null; expected an array"
      })
  void aValueThatDoesNotFitIsNamed(DataType type, int freeAxis, String sql, String message) {
    var field = new Field("x", type, Shape.of(2, freeAxis < 0 ? 3 : 1), freeAxis, null);
    assertThatThrownBy(() -> keyed(sql, field))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("column \"c\" has " + message);
  }

  @Test
  void anImageIsShuffledAsBytesWithTheHashOfItsUnroundedFloats() {
    Dataset<Row> file =
        Fixtures.SPARK.read().format("binaryFile").load("src/test/resources/images/wide.png");
    List<KeyedRow> rows =
        IntStream.range(0, 2)
            .mapToObj(
                i ->
                    new ImageRecipe(
                        new Inputs.ImageInput(3, 224, 224, 0, false, false),
                        0,
                        false,
                        0.1,
                        List.of(3.0),
                        List.of(2.0),
                        i == 0))
            .map(
                recipe ->
                    ColumnReader.ofImages(
                        file.schema().apply("content"), new Field("x", 3 * 224 * 224), recipe))
            .map(reader -> keyed(file, reader))
            .toList();
    assertThat(rows.get(0).bytes().remaining()).isEqualTo(147 * 1024 + Integer.BYTES);
    assertThat(rows.get(1).bytes().remaining()).isEqualTo(588 * 1024);
    assertThat(rows.get(0).key()).isEqualTo(rows.get(1).key());
  }

  private static KeyedRow keyed(String sql, Field field) {
    Dataset<Row> data = Fixtures.SPARK.sql("select " + sql + " as c");
    return keyed(data, ColumnReader.of(data.schema(), "c", field, null));
  }

  private static KeyedRow keyed(Dataset<Row> data, ColumnReader reader) {
    InternalRow row = ColumnReader.rows(data, List.of(reader)).map(InternalRow::copy).first();
    return new RowEncoder(List.of(reader), ANY_LENGTH, SEED).encode(row);
  }
}
