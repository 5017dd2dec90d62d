/**
 * Converts an ONNX model to Caffe's layers, where it has such a form. It serves {@code saveCaffe},
 * ONNX weights for a Caffe net, and checkpoints of version 1. Each node is a {@code NodeConversion}
 * to an entry in {@code Conversions}, which adds layers to a {@code NetDraft}.
 */
package cortado.runtime.format.caffe.fromonnx;
