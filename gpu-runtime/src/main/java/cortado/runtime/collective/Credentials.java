package cortado.runtime.collective;

import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.OptionalInt;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * What the members of a group know one another by: a secret, which never crosses their connections,
 * and a key for TLS if those are encrypted.
 */
public final class Credentials implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String HMAC = "HmacSHA256";
  private static final int SECRET_BYTES = 32;

  private final String secret;
  private final @Nullable TlsKey key;

  Credentials(String secret, @Nullable TlsKey key) {
    this.secret = secret;
    this.key = key;
  }

  /** Draws a new secret. */
  public static Credentials draw(boolean encrypted) throws IOException {
    return new Credentials(randomSecret(), encrypted ? TlsKey.shared() : null);
  }

  static String randomSecret() {
    byte[] bytes = new byte[SECRET_BYTES];
    new SecureRandom().nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }

  public boolean encrypts() {
    return key != null;
  }

  @Nullable TlsKey key() {
    return key;
  }

  /** Returns the sender's rank, and a proof that it knows the secret, good for one receiver. */
  byte[] greeting(int from, int to) {
    try {
      Mac mac = Mac.getInstance(HMAC);
      mac.init(new SecretKeySpec(HexFormat.of().parseHex(secret), HMAC));
      byte[] proof = mac.doFinal((from + " to " + to).getBytes(StandardCharsets.UTF_8));
      return ByteBuffer.allocate(Integer.BYTES + proof.length).putInt(from).put(proof).array();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java lacks " + HMAC, e);
    }
  }

  /** Returns the rank that a greeting proves, if it proves one. */
  OptionalInt senderOf(byte[] greeting, int to) {
    int from = greeting.length < Integer.BYTES ? 0 : ByteBuffer.wrap(greeting).getInt();
    return MessageDigest.isEqual(greeting, greeting(from, to))
        ? OptionalInt.of(from)
        : OptionalInt.empty();
  }
}
