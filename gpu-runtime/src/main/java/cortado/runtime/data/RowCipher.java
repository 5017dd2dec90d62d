package cortado.runtime.data;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.KeyGenerator;
import javax.crypto.SecretKey;
import javax.crypto.spec.IvParameterSpec;

/**
 * AES-256 in counter mode, the mode of Spark's own local files, so that any row can be read alone.
 * The key is drawn for one file and never leaves memory. A row's counter starts at {@code row *
 * 2^64}, so no two rows share any of the key stream.
 */
final class RowCipher {
  private static final int KEY_BITS = 256;
  private static final int BLOCK_BYTES = 16;

  private final SecretKey key;
  private final Cipher cipher;
  private final byte[] counter = new byte[BLOCK_BYTES];

  RowCipher() {
    try {
      KeyGenerator keys = KeyGenerator.getInstance("AES");
      keys.init(KEY_BITS);
      key = keys.generateKey();
      cipher = Cipher.getInstance("AES/CTR/NoPadding");
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java lacks AES in counter mode", e);
    }
  }

  /** Encrypts in place. Call it at most once for each row. */
  void encrypt(int row, byte[] bytes, int size) {
    apply(Cipher.ENCRYPT_MODE, row, bytes, size, bytes);
  }

  void decrypt(int row, byte[] encrypted, int size, byte[] plain) {
    apply(Cipher.DECRYPT_MODE, row, encrypted, size, plain);
  }

  private void apply(int mode, int row, byte[] from, int size, byte[] to) {
    ByteBuffer.wrap(counter).putLong(row);
    try {
      cipher.init(mode, key, new IvParameterSpec(counter));
      cipher.doFinal(from, 0, size, to);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("AES failed on a spooled row", e);
    }
  }
}
