package cortado.ml.tables;

import static cortado.ml.internal.input.ClassNames.MAX_CLASSES;

import java.io.Serializable;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.HashSet;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * What one pass finds in a column's cells, before it is known how they are written. Its examples do
 * not depend on the order of the rows.
 */
final class CellTally implements Serializable {
  private static final long serialVersionUID = 1;

  /** A column of numbers may have up to this many words for a missing value. */
  private static final int MOST_MARKERS = 5;

  /** Most columns that are not ids repeat a value among so many. */
  private static final int MOST_RECENT = 256;

  /** Up to this length, digits fit a float. */
  private static final int FLOAT_DIGITS = 38;

  /** The narrowest kind that all numbers have. */
  enum Form {
    /** Digits alone, which fit a long. */
    INTEGER,
    WHOLE,
    FRACTION;

    Form plus(Form other) {
      return compareTo(other) >= 0 ? this : other;
    }
  }

  /** The first way is with a decimal comma. */
  final Readings numbers = new Readings();

  /** The first way is with the day first. */
  final Readings dates = new Readings();

  long empty;

  /** The cells that were numbers already, and not text. */
  long typed;

  /** The words such as NA. */
  long markers;

  /** The cells that neither way reads, though they {@link Cells#looksNumeric look numeric}. */
  long lookAlikes;

  /** All other cells. */
  long words;

  Form withComma = Form.INTEGER;
  Form withPoint = Form.INTEGER;
  boolean hasTimes;

  /** Whether a value was seen twice. If not, it may still occur twice. */
  boolean repeats;

  final TreeSet<String> someWords = new TreeSet<>();
  final TreeSet<String> someMarkers = new TreeSet<>();
  final Set<String> someNumbers = new HashSet<>();
  @Nullable String lookAlike;

  /**
   * The different cells as text, if they are kept. Beyond the limit of classes, some are left out.
   */
  final Set<String> values = new HashSet<>();

  private final boolean keepsValues;
  private transient @Nullable Set<Object> recent;

  CellTally(boolean keepsValues) {
    this.keepsValues = keepsValues;
  }

  /** Counts the numbers and the dates. */
  long readable() {
    return typed + numbers.cells + dates.cells;
  }

  void add(@Nullable Object stored, CellReader reader) {
    Object cell = Cells.filled(stored);
    if (cell == null) {
      empty++;
      return;
    }
    noteValue(cell);
    if (cell instanceof Number number && Float.isFinite(number.floatValue())) {
      typed++;
      boolean whole = number.doubleValue() == Math.rint(number.doubleValue());
      withPoint = withPoint.plus(whole ? Form.INTEGER : Form.FRACTION);
      withComma = withPoint;
      noteNumber(cell);
    } else {
      addText(cell.toString(), reader);
    }
  }

  void add(CellTally other) {
    numbers.add(other.numbers);
    dates.add(other.dates);
    empty += other.empty;
    typed += other.typed;
    markers += other.markers;
    lookAlikes += other.lookAlikes;
    words += other.words;
    withComma = withComma.plus(other.withComma);
    withPoint = withPoint.plus(other.withPoint);
    hasTimes |= other.hasTimes;
    repeats |= other.repeats;
    other.someWords.forEach(word -> note(someWords, word));
    other.someMarkers.forEach(word -> note(someMarkers, word));
    other.someNumbers.forEach(this::noteNumber);
    other.values.forEach(this::keep);
    lookAlike = Readings.least(lookAlike, other.lookAlike);
  }

  private void addText(String text, CellReader reader) {
    if ((!reader.isCompactDate(text) && addNumber(text, reader)) || addDate(text, reader)) {
      noteNumber(text);
    } else if (Cells.marksMissing(text)) {
      markers++;
      note(someMarkers, text);
    } else if (StringUtils.containsAny(text, "0123456789") && Cells.looksNumeric(text)) {
      lookAlikes++;
      lookAlike = Readings.least(lookAlike, text);
      noteNumber(text);
    } else {
      words++;
      note(someWords, text);
    }
  }

  private boolean addNumber(String text, CellReader reader) {
    String comma = finite(reader.number(text, true));
    String point = finite(reader.number(text, false));
    withComma = widened(withComma, comma);
    withPoint = widened(withPoint, point);
    return numbers.add(text, comma, point);
  }

  private boolean addDate(String text, CellReader reader) {
    LocalDateTime dayFirst = reader.date(text, true);
    LocalDateTime monthFirst = reader.date(text, false);
    LocalDateTime time = dayFirst == null ? monthFirst : dayFirst;
    hasTimes |= time != null && !time.toLocalTime().equals(LocalTime.MIDNIGHT);
    return dates.add(text, dayFirst, monthFirst);
  }

  private static @Nullable String finite(@Nullable String plain) {
    boolean small =
        plain == null
            || (plain.length() <= FLOAT_DIGITS && !StringUtils.containsAny(plain, 'e', 'E'));
    return (small || Float.isFinite(Float.parseFloat(plain))) ? plain : null;
  }

  private static Form widened(Form form, @Nullable String plain) {
    if (plain == null || form == Form.FRACTION) {
      return form;
    }
    if (!StringUtils.containsAny(plain, '.', 'e', 'E')) {
      // Beyond a double's digits, an id is matched by its text, which a long has to give back.
      boolean fits =
          plain.length() <= ColumnParser.MOST_DIGITS
              || Long.toString(NumberUtils.toLong(plain)).equals(plain);
      return fits ? form : Form.WHOLE;
    }
    double value = Double.parseDouble(plain);
    return value == Math.rint(value) ? Form.WHOLE : Form.FRACTION;
  }

  private void noteValue(Object cell) {
    if (keepsValues) {
      keep(Cells.text(cell));
    }
    if (repeats || (withPoint == Form.FRACTION && words == 0)) {
      return;
    }
    if (recent == null || recent.size() == MOST_RECENT) {
      recent = new HashSet<>();
    }
    repeats = !recent.add(cell);
  }

  private void keep(String value) {
    if (values.size() < 2 * MAX_CLASSES) {
      values.add(value);
    }
  }

  private static void note(NavigableSet<String> some, String word) {
    if (some.add(word) && some.size() > MOST_MARKERS + 1) {
      some.pollLast();
    }
  }

  private void noteNumber(Object cell) {
    if (someNumbers.size() <= MOST_MARKERS) {
      someNumbers.add(Cells.text(cell));
    }
  }
}
