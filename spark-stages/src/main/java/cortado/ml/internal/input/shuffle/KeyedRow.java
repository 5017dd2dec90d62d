package cortado.ml.internal.input.shuffle;

import java.nio.ByteBuffer;

/**
 * A row on its way through a shuffle.
 *
 * @param bytes a view of an array that the next row may overwrite
 */
public record KeyedRow(long key, ByteBuffer bytes) {}
