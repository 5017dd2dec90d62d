/** The flags that name a command's rows, and the readers of each file format. */
package cortado.ml.cli.data;
