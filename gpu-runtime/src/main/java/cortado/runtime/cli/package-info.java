/** The commands that need no Spark. */
package cortado.runtime.cli;
