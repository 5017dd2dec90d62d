/** The passes over the training rows that a net is sized and scaled from. */
package cortado.ml.internal.input.statistics;
