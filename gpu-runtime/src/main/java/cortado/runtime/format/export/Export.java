package cortado.runtime.format.export;

import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import java.util.List;
import java.util.Map;

/**
 * The files that stand for a model in another format.
 *
 * @param notes what the user has to know, above all what the files do not hold
 */
public record Export(Map<String, byte[]> files, List<String> notes) {

  /** Writes all the files, or none if one exists and may not be replaced. */
  public void write(Storage storage, boolean overwrite) {
    for (String file : files.keySet()) {
      if (!overwrite && storage.exists(file)) {
        throw new BadInputException(
            file + " already exists; expected a new name, or permission to overwrite it");
      }
    }
    files.forEach(storage::write);
  }
}
