/**
 * Where each parameter, gradient and reported sum lies in its flat buffer. These layouts are the
 * same on every backend and every worker.
 */
package cortado.runtime.layout;
