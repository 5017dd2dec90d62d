package cortado.ml.param;

import cortado.runtime.pixels.PixelScaling;
import java.util.List;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.DoubleArrayParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.Params;

/** The Params by which estimators and models alike read rows: invalid ones, and images. */
public interface InputParams extends Params {
  @Default("error")
  default Param<String> handleInvalid() {
    return Choices.param(
        uid(),
        "handleInvalid",
        "what to do with an invalid row: fail, leave it out, or give it null outputs in"
            + " `transform`",
        List.of("error", "skip", "keep"));
  }

  default String getHandleInvalid() {
    return getOrDefault(handleInvalid());
  }

  @Default("0")
  default IntParam imageResize() {
    return new IntParam(
        uid(),
        "imageResize",
        "the size in pixels to which an image's short side is resized before the centre is"
            + " cropped; 0 uses the least size that covers the net's input (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getImageResize() {
    return (Integer) getOrDefault(imageResize());
  }

  @Default("true")
  default BooleanParam imageRounding() {
    return new BooleanParam(
        uid(),
        "imageRounding",
        "whether a resized 8-bit image is rounded to whole pixel values, as in Pillow, so that it"
            + " can be stored as bytes");
  }

  default boolean getImageRounding() {
    return (Boolean) getOrDefault(imageRounding());
  }

  @Default("rgb")
  default Param<String> channelOrder() {
    return Choices.param(
        uid(),
        "channelOrder",
        "the order of the colour channels; if not set, an input with Caffe's own transform gets"
            + " `bgr`",
        List.of("rgb", "bgr"));
  }

  default String getChannelOrder() {
    return getOrDefault(channelOrder());
  }

  @Default("" + PixelScaling.DEFAULT_SCALE)
  default DoubleParam imageScale() {
    return new DoubleParam(
        uid(),
        "imageScale",
        "the factor by which pixel values from 0 to 255 are multiplied; if not set, an input with"
            + " Caffe's own transform gets 1 (> 0)",
        ParamValidators.gt(0));
  }

  default double getImageScale() {
    return (Double) getOrDefault(imageScale());
  }

  @Default("[0.0]")
  default DoubleArrayParam imageMean() {
    return new DoubleArrayParam(
        this,
        "imageMean",
        "the mean that is subtracted from scaled pixels: one value, or one for each channel in the"
            + " net's order");
  }

  default double[] getImageMean() {
    return getOrDefault(imageMean());
  }

  @Default("[1.0]")
  default DoubleArrayParam imageStd() {
    return new DoubleArrayParam(
        this,
        "imageStd",
        "the standard deviation by which pixels are then divided: one value, or one for each"
            + " channel in the net's order");
  }

  default double[] getImageStd() {
    return getOrDefault(imageStd());
  }

  /**
   * The setters of these Params.
   *
   * @param <S> the stage itself
   */
  interface Setters<S extends Setters<S>> extends InputParams {
    default S setHandleInvalid(String value) {
      return Stages.with(self(), handleInvalid(), value);
    }

    default S setImageResize(int value) {
      return Stages.with(self(), imageResize(), value);
    }

    default S setImageRounding(boolean value) {
      return Stages.with(self(), imageRounding(), value);
    }

    default S setChannelOrder(String value) {
      return Stages.with(self(), channelOrder(), value);
    }

    default S setImageScale(double value) {
      return Stages.with(self(), imageScale(), value);
    }

    default S setImageMean(double... value) {
      return Stages.with(self(), imageMean(), value);
    }

    default S setImageStd(double... value) {
      return Stages.with(self(), imageStd(), value);
    }

    @SuppressWarnings("unchecked") // S is the implementing class.
    private S self() {
      return (S) this;
    }
  }
}
