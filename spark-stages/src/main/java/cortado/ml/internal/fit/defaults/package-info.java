/** The net, the scaling and the schedule that a fit gets unless its Params give them. */
package cortado.ml.internal.fit.defaults;
