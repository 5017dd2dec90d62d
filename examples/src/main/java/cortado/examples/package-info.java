/** Short programs to copy. They use only {@code cortado.ml} and Spark. */
package cortado.examples;
