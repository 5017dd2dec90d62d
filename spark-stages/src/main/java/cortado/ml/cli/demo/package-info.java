/** The demo's data set and its pipeline. */
package cortado.ml.cli.demo;
