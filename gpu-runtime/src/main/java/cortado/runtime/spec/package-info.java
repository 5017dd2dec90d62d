/**
 * Nets and weights as values, what their input layers do to a row, and the file formats: prototxt,
 * caffemodel, safetensors, a saved model's data folder and TensorBoard's events.
 */
package cortado.runtime.spec;
