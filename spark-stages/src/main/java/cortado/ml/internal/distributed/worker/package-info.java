/** What runs in a training task: its shard, its trainer, and the work of a round. */
package cortado.ml.internal.distributed.worker;
