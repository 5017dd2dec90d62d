/**
 * Nets and weights as values, and the files that hold them: prototxt, caffemodel and safetensors.
 */
package cortado.runtime.spec;
