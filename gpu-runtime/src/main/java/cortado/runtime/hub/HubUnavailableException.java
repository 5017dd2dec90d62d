package cortado.runtime.hub;

/** The hub cannot be reached or will not answer this user, so that only the cache can serve. */
final class HubUnavailableException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Whether a second attempt may succeed. */
  final boolean retryable;

  HubUnavailableException(String message, boolean retryable) {
    super(message);
    this.retryable = retryable;
  }
}
