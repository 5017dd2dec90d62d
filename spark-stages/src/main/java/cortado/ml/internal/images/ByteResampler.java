package cortado.ml.internal.images;

import static cortado.ml.internal.images.Picture.CHANNELS;

import cortado.runtime.pixels.ImageProcessing;
import cortado.runtime.pixels.ImageProcessing.Extent;
import cortado.runtime.pixels.ImageProcessing.Interpolation;

/**
 * Resizes and crops as the image processors of {@code transformers} do, to the same bytes: across
 * and then down, with weights of 16 bits, and rounded after each pass. Only the crop is computed.
 */
final class ByteResampler {
  private final Picture picture;
  private final boolean rounds;

  /** The stored pixels from {@code first} on that make one pixel of the result, along one axis. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Taps(int first, double[] weights) {}

  /** One axis of the upright picture, with its extent before and after resizing. */
  private record Axis(int stored, long resized, Interpolation filter, boolean reversed) {
    /** A crop that is larger than the picture is black outside it. A margin repeats the edge. */
    Taps[] taps(int crop, int margin) {
      long start = (resized - crop) / 2;
      double unit = Math.scalb(1.0, precision());
      Taps[] taps = new Taps[crop + 2 * margin];
      for (int i = 0; i < taps.length; i++) {
        long at = Math.max(start - margin + i, Math.min(start, 0));
        at = Math.min(at, Math.max(start + crop, resized) - 1);
        Taps exact = at < 0 || at >= resized ? new Taps(0, new double[0]) : at(at);
        int count = exact.weights.length;
        taps[i] =
            new Taps(reversed ? stored - exact.first - count : exact.first, new double[count]);
        for (int k = 0; k < count; k++) {
          double weight = exact.weights[reversed ? count - 1 - k : k];
          taps[i].weights[k] =
              Math.copySign(Math.floor(Math.abs(weight) * unit + 0.5), weight) / unit;
        }
      }
      return taps;
    }

    /** Returns the bits after the point at which the largest weight still fits 16. */
    private int precision() {
      double largest = 0;
      for (int i = 0; i < Math.min(resized, 1 << 14); i++) {
        for (double weight : at(i).weights) {
          largest = Math.max(largest, weight);
        }
      }
      int bits = 0;
      while (bits < 22 && Math.scalb(largest, bits + 1) + 0.5 < 1 << 15) {
        bits++;
      }
      return bits;
    }

    private Taps at(long index) {
      double scale = (double) stored / resized;
      if (filter == Interpolation.NEAREST) {
        float nearest = (float) ((index + 0.5) * (float) scale);
        return new Taps(Math.min((int) nearest, stored - 1), new double[] {1});
      }
      double stretch = Math.max(scale, 1);
      double reach =
          stretch
              * (filter == Interpolation.BILINEAR ? 1 : filter == Interpolation.BICUBIC ? 2 : 3);
      double centre = (index + 0.5) * scale;
      int first = (int) Math.max(centre - reach + 0.5, 0);
      double[] weights = new double[(int) Math.min(centre + reach + 0.5, stored) - first];
      double total = 0;
      for (int k = 0; k < weights.length; k++) {
        weights[k] = weight(Math.abs(first + k + 0.5 - centre) / stretch);
        total += weights[k];
      }
      for (int k = 0; k < weights.length; k++) {
        weights[k] /= total;
      }
      return new Taps(first, weights);
    }

    private double weight(double d) {
      return switch (filter) {
        case NEAREST, BILINEAR -> Math.max(0, 1 - d);
        case BICUBIC ->
            d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? -0.5 * (((d - 5) * d + 8) * d - 4) : 0;
        case LANCZOS -> d < 3 ? sinc(d) * sinc(d / 3) : 0;
      };
    }

    private static double sinc(double x) {
      return x == 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x);
    }
  }

  private ByteResampler(Picture picture, boolean rounds) {
    this.picture = picture;
    this.rounds = rounds;
  }

  /**
   * Returns upright lines of {@link Picture#CHANNELS} values a pixel.
   *
   * @param margin more pixels on every side
   * @param rounds whether each pass gives whole levels from 0 to 255
   */
  static float[] centre(Picture picture, ImageProcessing steps, int margin, boolean rounds) {

    int tall = picture.uprightHeight();
    int wide = picture.uprightWidth();
    Extent resized = steps.resizing().of(new Extent(tall, wide));
    Taps[] down =
        new Axis(tall, resized.height(), steps.interpolation(), picture.isBottomFirst())
            .taps((int) steps.crop().height(), margin);
    Taps[] across =
        new Axis(wide, resized.width(), steps.interpolation(), picture.isRightFirst())
            .taps((int) steps.crop().width(), margin);
    var resampler = new ByteResampler(picture, rounds);
    return picture.isTurned() ? resampler.ofColumns(across, down) : resampler.ofLines(across, down);
  }

  /** For a picture whose stored lines run across. */
  private float[] ofLines(Taps[] across, Taps[] down) {
    float[] stored = new float[picture.width() * CHANNELS];
    float[] narrow = new float[across.length * CHANNELS];
    double[] sums = new double[down.length * narrow.length];
    for (int y = 0; y < picture.height(); y++) {
      boolean read = false;
      for (int i = 0; i < down.length; i++) {
        int tap = y - down[i].first;
        if (tap < 0 || tap >= down[i].weights.length) {
          continue;
        }
        if (!read) {
          picture.lines().read(y, stored);
          filter(stored, across, narrow, 0, CHANNELS);
          read = true;
        }
        add(down[i].weights[tap], narrow, sums, i * narrow.length);
      }
    }
    return levels(sums);
  }

  /** For a picture whose stored lines run down. */
  private float[] ofColumns(Taps[] across, Taps[] down) {
    float[] stored = new float[picture.width() * CHANNELS];
    float[] result = new float[down.length * across.length * CHANNELS];
    for (int x = 0; x < across.length; x++) {
      double[] sums = new double[stored.length];
      for (int tap = 0; tap < across[x].weights.length; tap++) {
        picture.lines().read(across[x].first + tap, stored);
        add(across[x].weights[tap], stored, sums, 0);
      }
      filter(levels(sums), down, result, x * CHANNELS, across.length * CHANNELS);
    }
    return result;
  }

  private void filter(float[] line, Taps[] taps, float[] into, int start, int stride) {
    for (int i = 0; i < taps.length; i++) {
      double[] weights = taps[i].weights;
      double red = 0;
      double green = 0;
      double blue = 0;
      double alpha = 0;
      for (int k = 0, at = taps[i].first * CHANNELS; k < weights.length; k++, at += CHANNELS) {
        red += weights[k] * line[at];
        green += weights[k] * line[at + 1];
        blue += weights[k] * line[at + 2];
        alpha += weights[k] * line[at + 3];
      }
      int to = start + i * stride;
      into[to] = level(red);
      into[to + 1] = level(green);
      into[to + 2] = level(blue);
      into[to + 3] = level(alpha);
    }
  }

  private static void add(double weight, float[] line, double[] sums, int start) {
    for (int i = 0; i < line.length; i++) {
      sums[start + i] += weight * line[i];
    }
  }

  private float[] levels(double[] sums) {
    float[] levels = new float[sums.length];
    for (int i = 0; i < sums.length; i++) {
      levels[i] = level(sums[i]);
    }
    return levels;
  }

  private float level(double sum) {
    return rounds ? (float) Math.max(0, Math.min((int) (sum + 0.5), 255)) : (float) sum;
  }
}
