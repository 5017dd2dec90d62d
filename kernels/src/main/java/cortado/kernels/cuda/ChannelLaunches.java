package cortado.kernels.cuda;

import static cortado.kernels.cuda.Structs.channels;

import cortado.kernels.Op;
import cortado.kernels.Tensor;

/** Launches the kernels of {@code lrn.cu}, {@code prelu.cu} and {@code softmax.cu}. */
final class ChannelLaunches {
  private ChannelLaunches() {}

  static void lrn(Plan plan, Op.Lrn op) {
    Op.Response r = op.response();
    Tensor x = op.x();
    plan.launch("lrn", x.count(), channels(x), r.size(), r.alpha(), r.beta(), r.k(), x, op.y());
  }

  static void lrnGradient(Plan plan, Op.LrnGradient op) {
    Op.Response r = op.response();
    Tensor x = op.x();
    plan.launch(
        "lrnGradient",
        x.count(),
        channels(x),
        r.size(),
        r.alpha(),
        r.beta(),
        r.k(),
        x,
        op.y(),
        op.dy(),
        op.dx());
  }

  static void prelu(Plan plan, Op.PRelu op) {
    Tensor x = op.x();
    plan.launch("prelu", x.count(), channels(x), op.slopes().stride(0), x, op.slopes(), op.y());
  }

  static void preluGradient(Plan plan, Op.PReluGradient op) {
    Teams teams = Teams.acrossPositions(op.x()).inParts(op.partials().dim(0));
    plan.launch(
        "preluGradient",
        teams.threads(),
        teams.struct(),
        channels(op.x()),
        op.slopes().stride(0),
        op.x(),
        op.slopes(),
        op.dy(),
        op.dx(),
        op.partials());
  }

  static void softmax(Plan plan, Op.Softmax op) {
    Teams teams = Teams.acrossChannels(op.x());
    plan.launch("softmax", teams.threads(), teams.struct(), channels(op.x()), op.x(), op.y());
  }

  static void softmaxGradient(Plan plan, Op.SoftmaxGradient op) {
    Tensor y = op.y();
    Teams teams = Teams.acrossChannels(y);
    plan.launch(
        "softmaxGradient", teams.threads(), teams.struct(), channels(y), y, op.dy(), op.dx());
  }
}
