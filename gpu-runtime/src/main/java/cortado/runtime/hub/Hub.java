package cortado.runtime.hub;

import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The Hugging Face hub and its local cache. Every failure is a {@link BadInputException}. */
public final class Hub {
  private static final Logger LOG = LoggerFactory.getLogger(Hub.class);
  private static final int ATTEMPTS = 3;

  private final HubSettings settings;
  private final Consumer<Path> check;

  private Hub(HubSettings settings, Consumer<Path> check) {
    this.settings = settings;
    this.check = check;
  }

  /** Follows this process's variables, such as HF_HOME, HF_TOKEN and HF_HUB_OFFLINE. */
  public static Hub fromEnvironment() {
    return of(System.getenv());
  }

  public static Hub of(Map<String, String> variables) {
    return new Hub(new HubSettings(variables), folder -> {});
  }

  /**
   * Lets {@code check} refuse a model by its folder of settings, before any weights are fetched.
   */
  public Hub checking(Consumer<Path> check) {
    return new Hub(settings, check);
  }

  /** Whether a text has the form {@code owner/name} or {@code name}, with or without a revision. */
  public static boolean isName(String baseModel) {
    return HubName.parse(baseModel).isPresent();
  }

  /**
   * Finds a folder of {@code storage}, or else a model on the hub. What looks like a mistyped path
   * is not sent to the hub.
   */
  public ModelLocation locate(String baseModel, Storage storage) {
    if (!baseModel.isEmpty() && storage.exists(baseModel)) {
      return new ModelLocation(storage, baseModel, baseModel);
    }
    String first = baseModel.split("/", 2)[0];
    if (isName(baseModel) && !baseModel.contains("@") && storage.exists(first)) {
      throw new BadInputException(
          "%s: no such folder in %s; if you mean the hub's model, write %s@main"
              .formatted(baseModel, first, baseModel));
    }
    HubModel model = resolve(baseModel);
    return new ModelLocation(
        Storage.LOCAL, model.folder().toString(), model.name() + "@" + model.commit());
  }

  /** Downloads what the cache lacks of a name with an optional {@code @revision}. */
  public HubModel resolve(String nameWithRevision) {
    HubName name =
        HubName.parse(nameWithRevision)
            .orElseThrow(
                () ->
                    new BadInputException(
                        nameWithRevision
                            + ": no such folder, and not a hub name such as owner/name or"
                            + " owner/name@revision"));
    var cache = new HubCache(settings, name.repository());
    if (settings.offline()) {
      return cached(name, cache)
          .orElseThrow(
              () ->
                  new BadInputException(
                      ("%s is not a folder, the cache %s does not hold all of it, and"
                           + " HF_HUB_OFFLINE is set; unset that for one run, or give the model's"
                           + " folder")
                          .formatted(name, settings.cache())));
    }
    try {
      return download(name, cache);
    } catch (HubUnavailableException e) {
      String reason = String.valueOf(e.getMessage());
      HubModel model = cached(name, cache).orElseThrow(() -> new BadInputException(reason));
      LOG.warn("Using commit {} of {} from the cache: {}", model.commit(), name, reason);
      return model;
    }
  }

  /** A commit never changes, so the hub is not asked about one that the cache holds. */
  private HubModel download(HubName name, HubCache cache) {
    var repository = new HubRepository(settings, name);
    boolean known = HubName.isCommit(name.revision()) && cache.files(name.revision()).isPresent();
    String commit = known ? name.revision() : repository.commit();
    Optional<Map<String, HubFile>> listed = cache.files(commit);
    Map<String, HubFile> files = listed.orElseGet(() -> repository.files(commit));
    if (listed.isEmpty()) {
      cache.saveFiles(commit, files);
    }
    Path folder = cache.snapshot(commit);
    var needed =
        new NeededFiles(
            name,
            files::containsKey,
            path -> {
              HubFile file = Objects.requireNonNull(files.get(path));
              if (!cache.holds(commit, path, file)) {
                fetch(name, repository, cache, commit, path, file);
              }
              return folder.resolve(path);
            });
    Set<String> weights = needed.fetchSettings();
    check.accept(folder);
    weights.forEach(needed.fetch()::local);
    // Last, so that the revision keeps its older commit until the new one is whole.
    cache.saveCommit(name.revision(), commit);
    return new HubModel(name.repository(), commit, folder);
  }

  private void fetch(
      HubName name,
      HubRepository repository,
      HubCache cache,
      String commit,
      String path,
      HubFile file) {
    if (!file.hasHash()) {
      throw new HubUnavailableException(
          "the hub gives no hash for %s of %s; if the model is gated, accept its terms and set HF_TOKEN"
              .formatted(path, name),
          false);
    }
    LOG.info("Downloading {} of {} ({} bytes)", path, name, file.size());
    for (int attempt = 1; ; attempt++) {
      try {
        cache.add(commit, path, file, out -> repository.download(commit, path, file, out));
        return;
      } catch (HubUnavailableException e) {
        if (!e.retryable || attempt == ATTEMPTS) {
          throw e;
        }
      } catch (IOException e) {
        throw new BadInputException(
            Thread.currentThread().isInterrupted()
                ? "the download of " + name + " was interrupted"
                : "cannot write %s of %s into the cache %s (%s); make room, or set HF_HOME to another folder"
                    .formatted(path, name, settings.cache(), e),
            e);
      }
    }
  }

  /**
   * Python's loaders leave no listing. The files that they fetched are then taken for the whole
   * model, as those loaders do themselves.
   */
  private static Optional<HubModel> cached(HubName name, HubCache cache) {
    return cache
        .commit(name.revision())
        .filter(commit -> isWhole(name, cache, commit))
        .map(commit -> new HubModel(name.repository(), commit, cache.snapshot(commit)));
  }

  private static boolean isWhole(HubName name, HubCache cache, String commit) {
    Path folder = cache.snapshot(commit);
    Optional<Map<String, HubFile>> listed = cache.files(commit);
    Predicate<String> present =
        path ->
            listed
                .map(files -> files.get(path))
                .map(file -> cache.holds(commit, path, file))
                .orElseGet(() -> Files.isRegularFile(folder.resolve(path)));
    var needed =
        new NeededFiles(
            name,
            listed.<Predicate<String>>map(files -> files::containsKey).orElse(present),
            path -> {
              if (!present.test(path)) {
                throw new BadInputException(path + " is missing");
              }
              return folder.resolve(path);
            });
    try {
      boolean whole = needed.fetchSettings().stream().allMatch(present);
      if (whole && listed.isEmpty() && !present.test("modules.json")) {
        LOG.warn(
            "The cache does not say which files {} has. If it has settings for"
                + " sentence-transformers, such as its pooling, they are missing; one run that"
                + " reaches the hub fetches them",
            name);
      }
      return whole;
    } catch (BadInputException e) {
      LOG.info("The cached copy of {} cannot be used: {}", name, e.getMessage());
      return false;
    }
  }
}
