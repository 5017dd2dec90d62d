package cortado.ml.internal.input;

import cortado.ml.internal.images.ImageRecipe;
import cortado.ml.internal.images.Picture;
import cortado.runtime.data.Field;
import cortado.runtime.data.RowBuffer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** Reads Spark's decoded images, or decodes the bytes of image files. */
final class ImageReader extends ColumnReader {
  private static final long serialVersionUID = 1;

  // The fields of Spark's image schema.
  private static final int FIELDS = 6;
  private static final int ORIGIN = 0;
  private static final int HEIGHT = 1;
  private static final int WIDTH = 2;
  private static final int CHANNELS = 3;
  private static final int DATA = 5;

  private final boolean encoded;
  private final ImageRecipe recipe;

  ImageReader(StructField column, Field field, ImageRecipe recipe) {
    super(column.name(), recipe.stored(field));
    encoded = column.dataType().equals(DataTypes.BinaryType);
    this.recipe = recipe;
  }

  @Override
  public Column column() {
    return Columns.named(name());
  }

  @Override
  public void read(InternalRow row, int ordinal, FloatBuffer into) {
    recipe.prepare(picture(row, ordinal), into);
  }

  @Override
  void encode(InternalRow row, int ordinal, RowBuffer into, @Nullable FloatBuffer floats) {
    Field field = field();
    if (field.isFixedFloats()) {
      super.encode(row, ordinal, into, floats);
      return;
    }
    Picture picture = picture(row, ordinal);
    double[] levels = recipe.levels(picture);
    if (floats != null) {
      recipe.scale(levels, floats);
    }
    if (field.pixels() != null && picture.isDeep()) {
      recipe.scale(levels, into.next(levels.length * Float.BYTES).asFloatBuffer());
      return;
    }
    ByteBuffer room = into.next(levels.length);
    if (field.isUnsignedBytes()) {
      byte[] bytes = new byte[levels.length];
      for (int i = 0; i < bytes.length; i++) {
        bytes[i] = (byte) (int) (levels[i] + 0.5);
      }
      room.put(0, bytes);
      return;
    }
    for (int i = 0; i < levels.length; i++) {
      field.put(room, i, (int) (levels[i] + 0.5));
    }
  }

  private Picture picture(InternalRow row, int ordinal) {
    if (row.isNullAt(ordinal)) {
      throw bad("a null", "an image");
    }
    InternalRow image = encoded ? null : row.getStruct(ordinal, FIELDS);
    try {
      return image == null
          ? Picture.decode(row.getBinary(ordinal))
          : Picture.ofBgr(
              image.getInt(HEIGHT),
              image.getInt(WIDTH),
              image.getInt(CHANNELS),
              image.isNullAt(DATA) ? new byte[0] : image.getBinary(DATA));
    } catch (IOException e) {
      String file =
          image == null || image.isNullAt(ORIGIN)
              ? InputFileBlockHolder.getInputFilePath().toString()
              : image.getString(ORIGIN);
      String origin = file.isEmpty() ? "" : " in " + file;
      throw bad(
          "an unreadable image" + origin + " (" + e.getMessage() + ")",
          "a whole PNG, JPEG, WebP, TIFF, BMP or GIF, or handleInvalid skip or keep");
    }
  }
}
