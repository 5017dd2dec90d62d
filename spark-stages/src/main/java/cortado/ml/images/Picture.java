package cortado.ml.images;

import com.drew.imaging.ImageMetadataReader;
import com.drew.imaging.ImageProcessingException;
import com.drew.metadata.exif.ExifIFD0Directory;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentColorModel;
import java.awt.image.DataBuffer;
import java.awt.image.Raster;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.MemoryCacheImageInputStream;

/**
 * A decoded image as it is stored, and how it has to be turned to stand upright.
 *
 * @param orientation EXIF's number, from 1 (upright) to 8
 */
public record Picture(int height, int width, int orientation, Lines lines) {
  /** Red, green, blue and alpha. */
  static final int CHANNELS = 4;

  private static final long MAX_PIXELS = 1L << 27;
  private static final int UPRIGHT = 1;

  static {
    // Spark adds a job's jars after the JVM has started, the reader of CMYK JPEGs among them.
    ImageIO.scanForPlugins();
  }

  /** Gives the pixels a line at a time, so that a large photograph is never held as floats. */
  interface Lines {
    /** Writes {@link #CHANNELS} values from 0 to 255 for each pixel of a line. */
    void read(int y, float[] into);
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
    try (var in = new MemoryCacheImageInputStream(new ByteArrayInputStream(file))) {
      Iterator<ImageReader> readers = ImageIO.getImageReaders(in);
      if (!readers.hasNext()) {
        throw new IOException("its " + file.length + " bytes are in no known format");
      }
      ImageReader reader = readers.next();
      try {
        reader.setInput(in);
        if ((long) reader.getWidth(0) * reader.getHeight(0) > MAX_PIXELS) {
          throw new IOException(
              "it has %d x %d pixels, and the limit is %d"
                  .formatted(reader.getWidth(0), reader.getHeight(0), MAX_PIXELS));
        }
        // The JPEG reader only warns of a file that is cut short, and paints the rest grey.
        List<String> warnings = new ArrayList<>();
        reader.addIIOReadWarningListener((source, warning) -> warnings.add(warning));
        BufferedImage image = reader.read(0);
        if (warnings.stream().anyMatch(warning -> warning.startsWith("Truncated"))) {
          throw new IOException("it is cut short");
        }
        return new Picture(image.getHeight(), image.getWidth(), orientation(file), lines(image));
      } catch (RuntimeException e) { // The readers meet some damage with an unchecked exception.
        throw new IOException("it is damaged: " + e, e);
      } finally {
        reader.dispose();
      }
    }
  }

  private static int orientation(byte[] file) {
    try {
      var exif =
          ImageMetadataReader.readMetadata(new ByteArrayInputStream(file))
              .getFirstDirectoryOfType(ExifIFD0Directory.class);
      Integer tag = exif == null ? null : exif.getInteger(ExifIFD0Directory.TAG_ORIENTATION);
      return tag == null || tag < 1 || tag > 8 ? UPRIGHT : tag;
    } catch (ImageProcessingException | IOException damagedNotes) {
      return UPRIGHT;
    }
  }

  /** {@code getRGB} would take grey samples for linear light and brighten them. */
  private static Lines lines(BufferedImage image) {
    ColorModel model = image.getColorModel();
    int space = model.getColorSpace().getType();
    int width = image.getWidth();
    if (!(model instanceof ComponentColorModel)
        || (space != ColorSpace.TYPE_GRAY && space != ColorSpace.TYPE_RGB)) {
      return (y, into) -> {
        int[] argb = image.getRGB(0, y, width, 1, null, 0, width);
        for (int i = 0; i < width * CHANNELS; i++) {
          into[i] = (float) (Integer.rotateLeft(argb[i / CHANNELS], 8 * (i % CHANNELS + 2)) & 0xFF);
        }
      };
    }
    Raster raster = image.getRaster();
    int bands = raster.getNumBands();
    boolean real =
        model.getTransferType() == DataBuffer.TYPE_FLOAT
            || model.getTransferType() == DataBuffer.TYPE_DOUBLE;
    float scale = (float) (real ? 255 : 255 / (Math.pow(2, model.getComponentSize(0)) - 1));
    float[] samples = new float[width * bands];
    return (y, into) -> {
      raster.getPixels(0, y, width, 1, samples);
      for (int x = 0; x < width; x++) {
        for (int c = 0; c < 3; c++) {
          into[x * CHANNELS + c] =
              scale * samples[x * bands + (space == ColorSpace.TYPE_GRAY ? 0 : c)];
        }
        into[x * CHANNELS + 3] = model.hasAlpha() ? scale * samples[(x + 1) * bands - 1] : 255;
      }
    };
  }
}
