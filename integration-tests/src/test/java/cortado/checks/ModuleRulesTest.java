package cortado.checks;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.name;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import cortado.kernels.TestDevices;
import org.junit.jupiter.api.Test;

/** What each module may know of the others. */
class ModuleRulesTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(
              location -> !location.contains("-tests.jar") && !location.contains("/schema/"))
          .importPackages("cortado.kernels", "cortado.runtime", "cortado.ml");

  @Test
  void noPackagesFormACycle() {
    slices().matching("cortado.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void noTwoClassesHaveOneName() {
    assertThat(
            CLASSES.stream()
                .filter(JavaClass::isTopLevelClass)
                .map(JavaClass::getSimpleName)
                .filter(name -> !name.equals("package-info")))
        .doesNotHaveDuplicates();
  }

  @Test
  void theKernelsKnowNothingOfNetsOrSpark() {
    noClasses()
        .that()
        .resideInAPackage("cortado.kernels..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "cortado.runtime..", "cortado.ml..", "org.apache.spark..", "org.apache.arrow..")
        .check(CLASSES);
  }

  @Test
  void theExamplesUseOnlyWhatIsPublic() {
    noClasses()
        .should()
        .dependOnClassesThat(
            resideInAPackage("cortado..")
                .and(resideOutsideOfPackages("cortado.ml", "cortado.examples")))
        .check(
            new ClassFileImporter()
                .importPath(TestDevices.ROOT.resolve("examples/target/classes")));
  }

  @Test
  void theRuntimeKnowsNeitherSparkNorItsBackend() {
    noClasses()
        .that()
        .resideInAPackage("cortado.runtime..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "org.apache.spark..",
            "cortado.ml..",
            "cortado.kernels.cpu..",
            "cortado.kernels.cuda..",
            "cortado.kernels.portable")
        .check(CLASSES);
  }

  @Test
  void onlyCaffesFrontEndKnowsItsProtoAndItsText() {
    noClasses()
        .that()
        .resideOutsideOfPackage("cortado.runtime.format.caffe..")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(".*\\.(schema\\.Caffe|protobuf\\.TextFormat).*")
        .check(CLASSES);
  }

  /** DJL's other classes, and the native method that takes a model's name, contact other hosts. */
  @Test
  void ofDjlOnlyTheBindingIsUsed() {
    String binding = "ai.djl.huggingface.tokenizers.jni.TokenizersLibrary";
    noClasses()
        .should()
        .dependOnClassesThat(resideInAPackage("ai.djl..").and(not(name(binding))))
        .orShould()
        .callMethod(binding, "createTokenizer", "java.lang.String", "java.lang.String")
        .check(CLASSES);
  }

  @Test
  void theStagesKnowNothingOfKernels() {
    noClasses()
        .that()
        .resideInAPackage("cortado.ml..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("cortado.kernels..", "cortado.shaded..")
        .check(CLASSES);
  }

  @Test
  void sparksInternalsStayInThreePackages() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "cortado.ml.internal.catalyst",
            "cortado.ml.internal.input..",
            "cortado.ml.internal.scoring")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "org.apache.spark.sql.catalyst..",
            "org.apache.spark.sql.execution..",
            "org.apache.spark.sql.classic..")
        .check(CLASSES);
  }
}
