/** How many workers a cluster has room for, the Spark jobs that run them, and their failures. */
package cortado.ml.internal.distributed.cluster;
