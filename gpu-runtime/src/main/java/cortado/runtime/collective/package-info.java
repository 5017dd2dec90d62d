/**
 * Sums among workers, and the connections that carry them, with no Spark in either. Netty does the
 * networking and the JDK the encryption.
 */
package cortado.runtime.collective;
