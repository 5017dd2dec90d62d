package cortado.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.ml.internal.report.Texts;
import java.util.Locale;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

class ReportTest {
  private static final String COLUMN = "<b>region</b>";

  private final Dataset<Row> data = Tables.table(0, 1500).withColumnRenamed("region", COLUMN);

  @Test
  void aBinaryClassifiersPageHasItsCurvesClassesColumnsNetAndSettings() {
    TrainingSummary summary =
        Tables.quickClassifier()
            .setCategoricalCols(COLUMN)
            .setWeightCol("weight")
            .fit(data)
            .summary();
    double[][] confusion = summary.evaluation().confusionMatrix();
    double precision = confusion[1][1] / (confusion[0][1] + confusion[1][1]);
    assertThat(summary.evaluation().precisionByLabel()[1]).isEqualTo(precision);
    assertThatThrownBy(() -> summary.evaluation().topKAccuracy(-1))
        .hasMessage("k is -1; expected no negative number");
    String page = summary.reportHtml();
    assertThat(page)
        .contains(
            "f1 (weighted by class size)",
            "false positive rate",
            "predicted probability",
            String.format(Locale.ROOT, ">%.1f%%<", 100 * precision),
            "How much worse logLoss gets",
            "features[1]",
            "&lt;b&gt;region&lt;/b&gt;</th><td>string</td><td>A category with 3 values",
            "<td>InnerProduct</td>",
            "<th>hiddenLayers</th><td>8</td>",
            "<th>learningRate</th><td>0.02</td>")
        .doesNotContain(COLUMN);
    assertThat(Fixtures.jobsOf(() -> assertThat(summary.reportHtml()).isEqualTo(page))).isZero();
  }

  @Test
  void aRegressorsPageHasItsResidualsEvenWithoutValidation() {
    String page = Tables.quickRegressor().setValidationFraction(0).fit(data).summary().reportHtml();
    assertThat(page)
        .contains("share of rows", "By prediction", "How much worse rmse gets", "training rows")
        .doesNotContain("Confusion matrix");
  }

  @Test
  void keysInAddressesAreHidden() {
    assertThat(
            Texts.withoutSecrets("s3a://id:se/cret@bucket/net, wasbs://host/w?sig=token and /a@b"))
        .isEqualTo("s3a://***@bucket/net, wasbs://host/w?*** and /a@b");
  }
}
