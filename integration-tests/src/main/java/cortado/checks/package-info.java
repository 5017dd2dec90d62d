/** Checks that travel to other hosts without Spark or a test framework. */
package cortado.checks;
