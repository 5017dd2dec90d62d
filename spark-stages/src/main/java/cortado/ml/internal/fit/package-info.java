/** From an estimator's Params and rows to a trained net, for each kind of estimator. */
package cortado.ml.internal.fit;
