/**
 * Caffe's layers, one to a file, each written once for all backends. To add one, implement {@link
 * cortado.runtime.layers.Layer} and register it in {@link cortado.runtime.layers.Layers}.
 */
package cortado.runtime.layers;
