/** Decoding, resizing and normalising images, on executors. */
package cortado.ml.internal.images;
