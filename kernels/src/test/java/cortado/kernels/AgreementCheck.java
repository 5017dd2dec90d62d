package cortado.kernels;

import cortado.kernels.registry.Devices;

/** The GPU check's run of all {@link OpTestCases}. It takes a device and a number of draws. */
public final class AgreementCheck {
  private AgreementCheck() {}

  public static void main(String[] arguments) {
    int draws = Integer.parseInt(arguments[1]);
    boolean failed = false;
    try (Device portable = Devices.openExactly("portable", 0);
        Device device = Devices.openExactly(arguments[0], 0)) {
      for (OpTestCases cases : OpTestCases.values()) {
        try {
          for (Backend.Engine engine : Backend.Engine.values()) {
            cases.compare(device, portable, draws, engine);
          }
          if (Bfloat16Agreement.CASES.contains(cases)) {
            Bfloat16Agreement.compare(cases, device, portable, draws);
          }
          System.out.println(cases + " passed");
        } catch (AssertionError e) {
          System.out.println(cases + " FAILED: " + e.getMessage());
          failed = true;
        }
      }
    }
    System.exit(failed ? 1 : 0);
  }
}
