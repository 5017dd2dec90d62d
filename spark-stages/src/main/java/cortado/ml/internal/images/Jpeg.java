package cortado.ml.internal.images;

import static cortado.ml.internal.images.Picture.CHANNELS;

import com.drew.imaging.jpeg.JpegMetadataReader;
import com.drew.imaging.jpeg.JpegProcessingException;
import com.drew.metadata.Metadata;
import com.drew.metadata.adobe.AdobeJpegDirectory;
import com.drew.metadata.adobe.AdobeJpegReader;
import com.drew.metadata.jfif.JfifDirectory;
import com.drew.metadata.jfif.JfifReader;
import com.drew.metadata.jpeg.JpegComponent;
import com.drew.metadata.jpeg.JpegDirectory;
import com.drew.metadata.jpeg.JpegReader;
import cortado.ml.internal.images.Picture.Lines;
import java.awt.image.DataBuffer;
import java.awt.image.Raster;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import javax.imageio.ImageReader;

/** Reads a JPEG's components as they are stored, since every ImageIO reader applies its profile. */
final class Jpeg {
  private Jpeg() {}

  static Lines lines(ImageReader reader, byte[] file) throws IOException {
    Raster raster = reader.readRaster(0, null);
    int bands = raster.getNumBands();
    if (raster.getTransferType() != DataBuffer.TYPE_BYTE || bands == 2) {
      return Samples.lines(reader.read(0)); // Lossless JPEG of more than 8 bits, or grey and alpha.
    }
    boolean yCbCr = bands > 1 && isYCbCr(markers(file), bands);
    byte[] samples = new byte[raster.getWidth() * bands];
    int step = bands == 1 ? 0 : 1;
    return (y, into) -> {
      raster.getDataElements(0, y, raster.getWidth(), 1, samples);
      for (int at = 0, to = 0; at < samples.length; at += bands, to += CHANNELS) {
        int first = Byte.toUnsignedInt(samples[at]);
        int second = Byte.toUnsignedInt(samples[at + step]);
        int third = Byte.toUnsignedInt(samples[at + 2 * step]);
        int blue = second - 128;
        int red = third - 128;
        // JFIF's factors, in 16 bits after the point as libjpeg has them.
        into[to] = yCbCr ? level(first, 91881 * red) : (float) first;
        into[to + 1] = yCbCr ? level(first, -22554 * blue - 46802 * red) : (float) second;
        into[to + 2] = yCbCr ? level(first, 116130 * blue) : (float) third;
        into[to + 3] = 255;
        for (int c = 0; bands == 4 && c < 3; c++) {
          // Adobe stores 255 - ink, and YCCK is the YCbCr of 255 - that.
          into[to + c] =
              Samples.light(
                  yCbCr ? into[to + c] : 255 - into[to + c],
                  (float) (255 - Byte.toUnsignedInt(samples[at + 3])));
        }
      }
    };
  }

  private static float level(int luma, int chroma) {
    return (float) Math.max(0, Math.min(luma + ((chroma + (1 << 15)) >> 16), 255));
  }

  /** This is libjpeg's rule, for three components or the first three of four. */
  private static boolean isYCbCr(Metadata markers, int bands) {
    if (bands == 3 && markers.containsDirectoryOfType(JfifDirectory.class)) {
      return true;
    }
    var adobe = markers.getFirstDirectoryOfType(AdobeJpegDirectory.class);
    Integer transform =
        adobe == null ? null : adobe.getInteger(AdobeJpegDirectory.TAG_COLOR_TRANSFORM);
    if (transform != null) {
      return transform != 0;
    }
    var frame = markers.getFirstDirectoryOfType(JpegDirectory.class);
    JpegComponent first = frame == null ? null : frame.getComponent(0);
    return bands == 3 && (first == null || first.getComponentId() != 'R');
  }

  private static Metadata markers(byte[] file) throws IOException {
    try {
      return JpegMetadataReader.readMetadata(
          new ByteArrayInputStream(file),
          List.of(new JpegReader(), new JfifReader(), new AdobeJpegReader()));
    } catch (JpegProcessingException e) {
      throw new IOException("it is damaged: " + e.getMessage(), e);
    }
  }
}
