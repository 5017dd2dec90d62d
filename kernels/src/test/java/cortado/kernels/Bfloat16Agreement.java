package cortado.kernels;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * Runs test cases with a random mixture of the bfloat16 operands that a backend offers. The
 * reference computes in floats, from and to the same rounded values.
 */
final class Bfloat16Agreement {
  /**
   * The families whose functions are smooth, so that rounding moves their results only a little.
   */
  static final List<OpTestCases> CASES =
      List.of(
          OpTestCases.WHOLE_VECTORS,
          OpTestCases.LAYER_NORM,
          OpTestCases.BATCH_NORM,
          OpTestCases.MAT_MUL,
          OpTestCases.IMAGES,
          OpTestCases.ATTENTION);

  /** A little over two roundings. */
  private static final double ERROR = 1e-2;

  private Bfloat16Agreement() {}

  /** Returns how many operands were bfloat16. */
  static int compare(OpTestCases cases, Device device, Device reference, int draws) {
    int count = 0;
    for (int seed = 0; seed < draws; seed++) {
      OpTestCase testCase = cases.draw(seed);
      testCase.roundToBfloat16();
      Map<Op, Set<Tensor>> narrow = choose(testCase, device);
      int chosen = narrow.values().stream().mapToInt(Set::size).sum();
      if (chosen > 0) {
        Map<Buffer, float[]> expected =
            testCase.run(reference, 1, preparer(reference, narrow, true));
        testCase.unchain(expected);
        Map<Buffer, float[]> got =
            testCase.run(device, 1 + seed % 3, preparer(device, narrow, false));
        testCase.assertClose("seed " + seed + " in bfloat16", got, expected, ERROR);
      }
      count += chosen;
    }
    return count;
  }

  private static Map<Op, Set<Tensor>> choose(OpTestCase testCase, Device device) {
    Map<Op, Set<Tensor>> narrow = new HashMap<>();
    try (Backend backend = device.open(1)) {
      backend.allow(Precision.BF16);
      for (Op op : testCase.ops) {
        Bfloat16Operands offer = backend.bfloat16Operands(op, Backend.Engine.FASTEST);
        Set<Tensor> chosen = new HashSet<>(offer.wanted());
        Operands.of(op).all().stream()
            .filter(tensor -> offer.allowed().contains(tensor) && testCase.between(0, 3) > 0)
            .forEach(chosen::add);
        narrow.put(op, chosen);
      }
    }
    return narrow;
  }

  private static Function<Backend, Function<Op, Kernel>> preparer(
      Device device, Map<Op, Set<Tensor>> narrow, boolean inFloats) {
    return backend ->
        op -> {
          backend.allow(Precision.BF16);
          var owned = new Resources();
          List<Op> before = new ArrayList<>();
          List<Op> after = new ArrayList<>();
          List<Tensor> outputs = Operands.of(op).outputs();
          Op changed =
              Operands.replace(
                  op,
                  t -> {
                    if (!narrow.get(op).contains(t)) {
                      return t;
                    }
                    Tensor rounded = twin(t, DataType.BFLOAT16, device, owned);
                    Tensor used = inFloats ? twin(t, DataType.FLOAT32, device, owned) : rounded;
                    if (outputs.contains(t)) {
                      after.addAll(List.of(new Op.Cast(used, rounded), new Op.Cast(rounded, t)));
                    } else {
                      before.addAll(List.of(new Op.Cast(t, rounded), new Op.Cast(rounded, used)));
                    }
                    return used;
                  });
          before.add(changed);
          before.addAll(after);
          Kernel all =
              Kernel.inTurn(
                  before.stream()
                      .map(step -> owned.add(backend.prepare(step, Backend.Engine.FASTEST)))
                      .toList());
          return new Kernel() {
            @Override
            public void run() {
              all.run();
            }

            @Override
            public void close() {
              owned.close();
            }
          };
        };
  }

  private static Tensor twin(Tensor tensor, DataType type, Device device, Resources owner) {
    Memory memory = owner.add(device.allocate("twin", type.bytes(tensor.end())));
    return tensor.in(Buffer.over(tensor.buffer() + " twin", type, memory));
  }
}
