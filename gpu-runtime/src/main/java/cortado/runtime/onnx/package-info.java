/**
 * ONNX files in and out. {@link cortado.runtime.onnx.OnnxReader} turns a graph's nodes into Caffe's
 * layers, and {@link cortado.runtime.onnx.OnnxWriter} turns layers into nodes.
 */
package cortado.runtime.onnx;
