/**
 * The Java side of the Python package. Python keeps a stage's Params and sends them with each
 * {@code Request}, which {@code Calls} answers. Py4J reaches {@code Calls} directly, and Spark
 * Connect through {@code ConnectEstimator}, {@code ConnectTransformer} and {@code CachedStage}.
 */
package cortado.ml.internal.python;
