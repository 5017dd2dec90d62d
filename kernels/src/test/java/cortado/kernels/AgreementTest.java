package cortado.kernels;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.portable.Loop;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.FieldSource;

/** Seeded property tests: on odd shapes and strides, every backend gives the portable answer. */
class AgreementTest {
  private static final int DRAWS = Integer.getInteger("cortado.draws", 40);

  @ParameterizedTest
  @EnumSource
  void cpuAgreesOnAnyNumberOfThreads(OpTestCases cases) {
    compare(cases, "cpu", DRAWS * 3, Backend.Engine.FASTEST);
  }

  @ParameterizedTest
  @EnumSource
  void cudaAgrees(OpTestCases cases) {
    compare(cases, "cuda", DRAWS, Backend.Engine.FASTEST);
  }

  @ParameterizedTest
  @FieldSource("cortado.kernels.Bfloat16Agreement#CASES")
  void cudaAgreesInBfloat16(OpTestCases cases) {
    try (Device portable = TestDevices.open("portable");
        Device device = TestDevices.open("cuda")) {
      assertThat(Bfloat16Agreement.compare(cases, device, portable, DRAWS)).isPositive();
    }
  }

  /** Invariant 5 on CUDA: with one block, each thread has to take several elements. */
  @ParameterizedTest
  @EnumSource
  void ownCudaKernelsAgreeWhenTheGridIsSmallerThanTheWork(OpTestCases cases) {
    TestDevices.withProperty(
        "cortado.cuda.maxBlocks", "1", () -> compare(cases, "cuda", DRAWS, Backend.Engine.OWN));
  }

  /** Invariant 5 on the reference: a loop cut into any shares gives the bits of the whole loop. */
  @ParameterizedTest
  @EnumSource
  void portableLoopsAreRightInShares(OpTestCases cases) {
    try (Device portable = TestDevices.open("portable")) {
      for (int seed = 0; seed < DRAWS; seed++) {
        OpTestCase testCase = cases.draw(seed);
        Map<Buffer, float[]> whole = testCase.run(portable, 1, Backend.Engine.FASTEST);
        testCase
            .run(
                portable,
                1,
                backend ->
                    op ->
                        op instanceof Op.FusedEpilogue f
                            ? Kernel.inTurn(
                                f.parts().stream().map(part -> inShares(Loop.of(part))).toList())
                            : inShares(Loop.of(op)))
            .forEach(
                (buffer, got) ->
                    assertThat(Arrays.mismatch(got, whole.get(buffer)))
                        .as("%s", testCase.ops)
                        .isEqualTo(-1));
      }
    }
  }

  @Test
  void everyOperationHasATestCase() {
    var drawn =
        Stream.of(OpTestCases.values())
            .flatMap(
                cases ->
                    IntStream.range(0, DRAWS)
                        .mapToObj(cases::draw)
                        .flatMap(testCase -> testCase.ops.stream()))
            .<Class<?>>map(Op::getClass);
    assertThat(drawn)
        .containsAll(
            Stream.of(Op.class, Op.Fusable.class, Op.Update.class, Op.Reduction.class)
                .flatMap(kind -> Stream.of(kind.getPermittedSubclasses()))
                .filter(Class::isRecord)
                .toList());
  }

  @Test
  void onlyTheSameInfinityAgreesWithOne() {
    var tolerance = new Tolerance(1);
    assertThat(tolerance.accepts(Float.POSITIVE_INFINITY, Float.POSITIVE_INFINITY)).isTrue();
    assertThat(tolerance.accepts(Float.NEGATIVE_INFINITY, Float.POSITIVE_INFINITY)).isFalse();
    assertThat(tolerance.accepts(0, Float.POSITIVE_INFINITY)).isFalse();
  }

  private static Kernel inShares(Loop loop) {
    return () -> {
      // In this order, a share that strays to either side spoils one that is already done.
      for (int share : new int[] {1, 0, 2}) {
        loop.body().run(loop.count() * share / 3, loop.count() * (share + 1) / 3);
      }
    };
  }

  private static void compare(OpTestCases cases, String name, int draws, Backend.Engine engine) {
    try (Device portable = TestDevices.open("portable");
        Device device = TestDevices.open(name)) {
      cases.compare(device, portable, draws, engine);
    }
  }
}
