package cortado.ml.internal.images;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Resizes a picture's short side and cuts out the centre, as torchvision's Resize and CenterCrop
 * do. The filter is a triangle, widened when shrinking so that every pixel counts. Only the pixels
 * of the crop are computed.
 */
final class Resampler {
  private Resampler() {}

  /** The stored pixels from {@code first} on that make one pixel of the result, along one axis. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Taps(int first, float[] weights) {}

  /**
   * Returns upright lines of {@link Picture#CHANNELS} values a pixel.
   *
   * @param shortSide 0 for the least size that covers the crop
   * @param margin more pixels on every side; past the picture's edge they repeat it
   */
  static float[] centre(Picture picture, int shortSide, int height, int width, int margin) {

    long tall = picture.uprightHeight();
    long wide = picture.uprightWidth();
    boolean byHeight = shortSide > 0 ? tall <= wide : height * wide >= width * tall;
    long side = shortSide > 0 ? shortSide : byHeight ? height : width;
    Taps[] down =
        taps(tall, byHeight ? side : side * tall / wide, height, margin, picture.isBottomFirst());
    Taps[] across =
        taps(wide, byHeight ? side * wide / tall : side, width, margin, picture.isRightFirst());
    int line = across.length * Picture.CHANNELS;
    return picture.isTurned()
        ? filtered(picture, across, Picture.CHANNELS, down, line)
        : filtered(picture, down, line, across, Picture.CHANNELS);
  }

  private static Taps[] taps(long stored, long resized, int crop, int margin, boolean reversed) {
    double scale = (double) stored / resized;
    double reach = Math.max(scale, 1);
    long start = (long) Math.rint((resized - crop) / 2.0) - margin;
    Taps[] taps = new Taps[crop + 2 * margin];
    for (int i = 0; i < taps.length; i++) {
      double upright = (Math.max(0, Math.min(start + i, resized - 1)) + 0.5) * scale;
      double centre = reversed ? stored - upright : upright;
      int first = (int) Math.max(centre - reach + 0.5, 0);
      int end = (int) Math.min(centre + reach + 0.5, (double) stored);
      double[] weights =
          IntStream.range(first, end)
              .mapToDouble(x -> Math.max(0, 1 - Math.abs(x + 0.5 - centre) / reach))
              .toArray();
      double total = Arrays.stream(weights).sum();
      taps[i] = new Taps(first, new float[weights.length]);
      for (int k = 0; k < weights.length; k++) {
        taps[i].weights[k] = (float) (weights[k] / total);
      }
    }
    return taps;
  }

  /** The strides say where a stored line and a stored column go in the upright result. */
  private static float[] filtered(
      Picture picture, Taps[] lines, int lineStride, Taps[] columns, int columnStride) {
    float[] result = new float[lines.length * columns.length * Picture.CHANNELS];
    float[] stored = new float[picture.width() * Picture.CHANNELS];
    float[] narrow = new float[columns.length * Picture.CHANNELS];
    for (int y = 0; y < picture.height(); y++) {
      boolean read = false;
      for (int i = 0; i < lines.length; i++) {
        int tap = y - lines[i].first;
        if (tap < 0 || tap >= lines[i].weights.length) {
          continue;
        }
        if (!read) {
          picture.lines().read(y, stored);
          narrow(stored, columns, narrow);
          read = true;
        }
        float weight = lines[i].weights[tap];
        for (int x = 0; x < columns.length; x++) {
          for (int c = 0; c < Picture.CHANNELS; c++) {
            result[i * lineStride + x * columnStride + c] +=
                weight * narrow[x * Picture.CHANNELS + c];
          }
        }
      }
    }
    return result;
  }

  private static void narrow(float[] stored, Taps[] columns, float[] into) {
    for (int x = 0; x < columns.length; x++) {
      float[] weights = columns[x].weights;
      for (int c = 0; c < Picture.CHANNELS; c++) {
        float sum = 0;
        for (int k = 0, at = columns[x].first * Picture.CHANNELS + c; k < weights.length; k++) {
          sum += weights[k] * stored[at + k * Picture.CHANNELS];
        }
        into[x * Picture.CHANNELS + c] = sum;
      }
    }
  }
}
