/** All use of Spark's internal APIs, so that a new Spark release has one place to break. */
package cortado.ml.internals;
