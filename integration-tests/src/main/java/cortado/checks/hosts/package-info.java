/** The programs that the tests submit to their standalone cluster and to YARN. */
package cortado.checks.hosts;
