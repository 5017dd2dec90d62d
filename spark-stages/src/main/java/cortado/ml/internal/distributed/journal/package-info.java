/** What the workers of a fit are told to do, and the driver's record of how far they have come. */
package cortado.ml.internal.distributed.journal;
