package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;

/** Lays out what a convolution reads: each channel becomes one channel for each tap. */
final class Im2col implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    ConvolutionGeometry geometry = ConvolutionGeometry.of(context);
    Value x = context.bottom(0);
    Shape outputs = geometry.outputs(context, x.shape());
    Value windows = Windows.unfold(x, geometry.slides(), outputs, 0);
    int channels = windows.shape().count(geometry.axis(), geometry.axis() + 2);
    context.top(0, windows.reshape(geometry.top(x.shape(), channels, outputs)));
  }
}
