/** The command line's entry point, and the commands that need Spark. */
package cortado.ml.cli;
