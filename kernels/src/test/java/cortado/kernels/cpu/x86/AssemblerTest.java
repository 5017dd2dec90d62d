package cortado.kernels.cpu.x86;

import static cortado.kernels.cpu.x86.Assembler.vector;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Compares the assembler's bytes with {@code encodings.txt}, and runs none of them. For a new
 * instruction, add a case to {@link Instructions} and the line that the failure shows to that file.
 * Where binutils is installed, it confirms that each line's bytes mean what its text says.
 */
@Timeout(120)
class AssemblerTest {
  private static final Path OBJDUMP = Path.of("/usr/bin/x86_64-linux-gnu-objdump");
  private static final String SEPARATOR = " = ";

  private static final String EMPTY_FUNCTION =
      "push rbp; push rbx; push r12; push r13; push r14; push r15; mov rbp,rsp;"
          + " and rsp,0xffffffffffffffc0; add rsp,0xfffffffffffff600; stmxcsr [rsp+0x0];"
          + " mov [rsp+0x4],0x9fc0; ldmxcsr [rsp+0x4]; ldmxcsr [rsp+0x0]; vzeroupper; mov rsp,rbp;"
          + " pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret";

  @Test
  void everyFormHasItsBytes() throws IOException {
    byte[] empty = new Assembler().finish();
    List<String> lines = new ArrayList<>();
    lines.add(line(EMPTY_FUNCTION, Arrays.copyOfRange(empty, Assembler.ENTRY, empty.length)));
    Instructions.all().forEach(one -> lines.add(line(one.text(), one.bytes())));
    assertThat(lines).hasSameElementsAs(encodings());
  }

  @Test
  void everyMethodHasACase() {
    Set<String> writeNothing = Set.of("vector", "using", "width", "constant", "bits", "finish");
    assertThat(
            Stream.of(Assembler.class.getDeclaredMethods())
                .filter(method -> Modifier.isPublic(method.getModifiers()))
                .map(Method::getName)
                .filter(name -> !writeNothing.contains(name)))
        .hasSameElementsAs(Instructions.all().stream().map(Instructions.Case::method).toList());
  }

  @Test
  void binutilsReadsTheBytesAsTheirText(@TempDir Path folder) throws Exception {
    assumeTrue(Files.isExecutable(OBJDUMP), "needs binutils for x86-64");
    List<String> lines = encodings();
    List<String> command =
        new ArrayList<>(List.of(OBJDUMP.toString(), "-Dw", "-bbinary", "-mi386:x86-64", "-Mintel"));
    for (String line : lines) {
      byte[] bytes = HexFormat.of().parseHex(line.split(SEPARATOR, 2)[1]);
      command.add(Files.write(folder.resolve(command.size() + ".bin"), bytes).toString());
    }
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    assertThat(Stream.of(output.split("file format")).skip(1).map(AssemblerTest::instructions))
        .containsExactlyElementsOf(
            lines.stream().map(line -> line.split(SEPARATOR, 2)[0]).toList());
  }

  @ParameterizedTest
  @EnumSource
  void aConstantIsFoundFromTheEndOfItsInstruction(VectorWidth width) {
    var code = new Assembler();
    var unused = code.constant(7);
    code.using(width, () -> code.load(vector(9), code.bits(lane -> lane + 1)));
    ByteBuffer all = ByteBuffer.wrap(code.finish()).order(ByteOrder.LITTLE_ENDIAN);
    int end = all.limit() - Instructions.END_BYTES;
    int constant = end + all.getInt(end - Integer.BYTES);

    assertThat(all.get(end - Integer.BYTES - 1))
        .as("ModRM of [rip]")
        .isEqualTo((byte) 0b00_001_101);
    assertThat(constant).isEqualTo(64);
    for (int lane = 0; lane < Assembler.LINE; lane++) {
      assertThat(all.getFloat(Float.BYTES * lane)).isEqualTo(7);
      assertThat(all.getInt(constant + Integer.BYTES * lane)).isEqualTo(lane + 1);
    }
  }

  @Test
  void whatCannotBeEncodedIsRefused() {
    var code = new Assembler();
    var pointer = new Pointer(3);
    assertThatThrownBy(() -> pointer.at(1L << 29)).isInstanceOf(Declined.class);
    assertThatThrownBy(() -> code.move(Move.of(pointer, 1L << 29))).isInstanceOf(Declined.class);
    assertThatThrownBy(() -> vector(32)).isInstanceOf(IndexOutOfBoundsException.class);
    // AVX2 would drop the fifth bit, and so take another register.
    for (int place = 0; place < 3; place++) {
      int[] n = new int[3];
      n[place] = 16;
      assertThatThrownBy(
              () ->
                  code.compute(vector(n[0]), Assembler.Arithmetic.ADD, vector(n[1]), vector(n[2])))
          .isInstanceOf(IndexOutOfBoundsException.class);
    }
  }

  private static String line(String text, byte[] bytes) {
    return text + SEPARATOR + HexFormat.of().formatHex(bytes);
  }

  private static List<String> encodings() throws IOException {
    try (InputStream in = AssemblerTest.class.getResourceAsStream("encodings.txt")) {
      return new String(in.readAllBytes(), UTF_8).lines().toList();
    }
  }

  /** Leaves out the operands' sizes, and prefixes that change nothing. */
  private static String instructions(String listing) {
    return listing
        .lines()
        .map(line -> line.split("\t", -1))
        .filter(columns -> columns.length == 3)
        .map(columns -> columns[2].replaceAll("rex\\.W\\w* |\\w*WORD (PTR )?|BYTE PTR ", ""))
        .map(text -> text.replaceAll("\\[(.*)\\]\\{1to16\\}", "BCST [$1]"))
        .map(text -> text.replaceAll(" +", " ").strip())
        .collect(joining("; "));
  }
}
