package cortado.ml.internal.images;

import java.io.IOException;
import java.util.Set;

/**
 * A decoded image as it is stored, and how it has to be turned to stand upright.
 *
 * @param orientation EXIF's number, from 1 (upright) to 8
 */
public record Picture(int height, int width, int orientation, Lines lines) {
  /** Red, green, blue and alpha. */
  static final int CHANNELS = 4;

  static final int UPRIGHT = 1;

  /** Gives the pixels a line at a time, so that a large photograph is never held as floats. */
  interface Lines {
    /** Writes {@link #CHANNELS} values from 0 to 255 for each pixel of a line. */
    void read(int y, float[] into);
  }

  /** Lines whose samples have more than 8 bits. */
  interface DeepLines extends Lines {}

  /** Whether rounding to bytes would lose some of what the file holds. */
  public boolean isDeep() {
    return lines instanceof DeepLines;
  }

  /** Whether the stored lines run down the upright picture. */
  boolean isTurned() {
    return orientation >= 5;
  }

  int uprightHeight() {
    return isTurned() ? width : height;
  }

  int uprightWidth() {
    return isTurned() ? height : width;
  }

  /** Whether the upright picture is stored from its bottom to its top. */
  boolean isBottomFirst() {
    return Set.of(3, 4, 7, 8).contains(orientation);
  }

  /** Whether the upright picture is stored from its right to its left. */
  boolean isRightFirst() {
    return Set.of(2, 3, 6, 7).contains(orientation);
  }

  /** Takes the pixels of Spark's image schema: grey, BGR or BGRA bytes, line after line. */
  public static Picture ofBgr(int height, int width, int channels, byte[] data) throws IOException {
    if (height < 1 || width < 1) {
      throw new IOException("Spark could not decode it");
    }
    if (!Set.of(1, 3, 4).contains(channels) || data.length != (double) height * width * channels) {
      throw new IOException(
          "it has %d bytes for %d x %d pixels of %d channels"
              .formatted(data.length, width, height, channels));
    }
    return new Picture(
        height,
        width,
        UPRIGHT,
        (y, into) -> {
          for (int x = 0; x < width; x++) {
            int at = (y * width + x) * channels;
            for (int c = 0; c < 3; c++) {
              into[x * CHANNELS + c] =
                  (float) Byte.toUnsignedInt(data[channels == 1 ? at : at + 2 - c]);
            }
            into[x * CHANNELS + 3] = channels == 4 ? (float) Byte.toUnsignedInt(data[at + 3]) : 255;
          }
        });
  }

  /** Decodes the bytes of an image file. */
  public static Picture decode(byte[] file) throws IOException {
    return Decoder.decode(file);
  }

  /** Places an animation's frame on its canvas, which has the {@code background} elsewhere. */
  Picture onCanvas(int canvasHeight, int canvasWidth, int top, int left, float[] background) {
    float[] line = new float[width * CHANNELS];
    int wide = Math.max(canvasWidth, left + width);
    return new Picture(
        Math.max(canvasHeight, top + height),
        wide,
        orientation,
        (y, into) -> {
          for (int x = 0; x < wide; x++) {
            System.arraycopy(background, 0, into, x * CHANNELS, CHANNELS);
          }
          if (y >= top && y < top + height) {
            lines.read(y - top, line);
            System.arraycopy(line, 0, into, left * CHANNELS, line.length);
          }
        });
  }
}
