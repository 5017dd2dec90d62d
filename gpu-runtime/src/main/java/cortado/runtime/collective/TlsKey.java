package cortado.runtime.collective;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.Serializable;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** A key pair and its self-signed certificate. Both ends present it, and trust no other. */
final class TlsKey implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String PROTOCOL = "TLSv1.3";
  private static final String PASSWORD_VARIABLE = "CORTADO_KEY_PASSWORD";
  private static final int KEYTOOL_SECONDS = 120;

  private static @Nullable TlsKey shared;

  private final byte[] store;
  private final String password;
  private transient @Nullable SSLContext context;

  private TlsKey(byte[] store, String password) {
    this.store = store;
    this.password = password;
  }

  /** Returns this JVM's key, since making one takes about a second. */
  static synchronized TlsKey shared() throws IOException {
    if (shared == null) {
      shared = generate();
    }
    return shared;
  }

  /** The JDK has no API that signs a certificate, but its keytool does. */
  static TlsKey generate() throws IOException {
    String password = Credentials.randomSecret();
    Path folder = Files.createTempDirectory("cortado-key");
    Path file = folder.resolve("key.p12");
    try {
      var keytool =
          new ProcessBuilder(
              Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
              "-genkeypair",
              "-keyalg",
              "EC",
              "-dname",
              "CN=cortado",
              "-validity",
              "3650",
              "-storetype",
              "PKCS12",
              "-keystore",
              file.toString(),
              "-storepass:env",
              PASSWORD_VARIABLE);
      // The application's agents and heap size are not meant for it.
      keytool.environment().remove("JAVA_TOOL_OPTIONS");
      keytool.environment().put(PASSWORD_VARIABLE, password);
      run(keytool.redirectErrorStream(true).start());
      return new TlsKey(Files.readAllBytes(file), password);
    } finally {
      Files.deleteIfExists(file);
      Files.delete(folder);
    }
  }

  private static void run(Process keytool) throws IOException {
    try {
      if (!keytool.waitFor(KEYTOOL_SECONDS, TimeUnit.SECONDS)) {
        throw new IOException("keytool made no key for TLS in " + KEYTOOL_SECONDS + " seconds");
      }
      if (keytool.exitValue() != 0) {
        throw new IOException(
            "keytool made no key for TLS: "
                + new String(keytool.getInputStream().readAllBytes(), Charset.defaultCharset()));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("keytool was interrupted");
    } finally {
      keytool.destroyForcibly();
    }
  }

  SSLEngine engine(boolean calls) throws IOException {
    SSLEngine engine = context().createSSLEngine();
    engine.setEnabledProtocols(new String[] {PROTOCOL});
    engine.setUseClientMode(calls);
    engine.setNeedClientAuth(true);
    return engine;
  }

  private synchronized SSLContext context() throws IOException {
    if (context == null) {
      try {
        KeyStore keys = KeyStore.getInstance("PKCS12");
        keys.load(new ByteArrayInputStream(store), password.toCharArray());
        var own = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        own.init(keys, password.toCharArray());
        var trusted = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trusted.init(keys);
        SSLContext made = SSLContext.getInstance(PROTOCOL);
        made.init(own.getKeyManagers(), trusted.getTrustManagers(), null);
        context = made;
      } catch (GeneralSecurityException e) {
        throw new IOException("this Java cannot set up " + PROTOCOL + ": " + e.getMessage(), e);
      }
    }
    return context;
  }
}
