"""Times Cortado and its peers in turn, and prints the median ratios of their speeds with the spread.

Each round gives every contestant one lap. A ratio compares Cortado's lap with the same round's lap of
the peer's setting whose median is best. It needs PyTorch, and for inference on a CPU also onnx and
onnxruntime. The pretrained models also need transformers and scikit-learn, and on a CPU openvino and nncf.
Run `mvn package` first.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import large_nets
import peer_torch
import torch
from peer_torch import Lap, timed
from torch.utils.flop_counter import FlopCounterMode

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    net: str
    mode: str
    threads: int
    precision: str
    batch: int
    tokens: int


class Cortado:
    """One JVM for all cases. Laps.java is the other end."""

    def __init__(self, jvm: Path, device: str, folder: Path) -> None:
        self.folder = folder
        self.process = subprocess.Popen(
            [jvm, "cortado.checks.Laps", device], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.hardware = self.answer()
        self.started = float("inf")

    def open(self, case: Case, net: Path, inputs: Path | None = None) -> None:
        files = {"net": str(net), "inputs": inputs and str(inputs)}
        self.tell(json.dumps(vars(case) | files | {"train": case.mode == "train"}))

    def warm_up(self) -> None:
        """While the JVM compiles, its threads take cores from the kernels."""
        self.started = min(self.started, time.monotonic())
        end = max(self.started + 6, time.monotonic() + 0.5)
        while time.monotonic() < end:
            self.lap(1)

    def lap(self, steps: int) -> float:
        self.tell(str(steps))
        return float(self.answer())

    def tell(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)

    def answer(self) -> str:
        line = self.process.stdout.readline().strip() if self.process.stdout else ""
        if not line:
            raise SystemExit("Cortado's JVM has stopped")
        return line


@dataclass(frozen=True)
class Contest:
    """The peers' side of a case."""

    peers: dict[str, Lap]
    flops: int


def open_prototxt(case: Case, cortado: Cortado, device: str) -> Contest:
    net = HERE / "nets" / f"{case.net}.prototxt"
    if case.net in large_nets.NETS:
        net = cortado.folder / net.name
        net.write_text(large_nets.prototxt(case.net))
    cortado.open(case, net)
    return Contest(peers(case, device), flops(case))


def open_pretrained(case: Case, cortado: Cortado, device: str) -> Contest:
    import peer_pretrained

    model = peer_pretrained.Pretrained(case.net, case.batch, case.tokens)
    cortado.open(case, model.folder, model.saved_images(cortado.folder))
    steps = model.steps(case.mode == "train", case.precision, device, case.threads)
    laps = {name: timed(step, device == "cuda") for name, step in steps.items()}
    return Contest(laps, model.flops(case.mode == "train"))


def peers(case: Case, device: str) -> dict[str, Lap]:
    cuda = device == "cuda"
    args = argparse.Namespace(**vars(case), device=device)
    laps = {}
    for layout in peer_torch.layouts(case.net):
        step = peer_torch.training_or_inference(args, layout, case.precision)[1]
        laps[f"PyTorch eager, {layout}"] = timed(step, cuda)
        if cuda:
            step = peer_torch.training_or_inference(args, layout, case.precision)[1]
            laps[f"PyTorch graph, {layout}"] = timed(peer_torch.as_cuda_graph(step), cuda)
    if case.mode == "infer" and not cuda:
        import peer_onnx

        x = torch.randn(case.batch, *peer_torch.SHAPES[case.net][1:])
        laps["ONNX Runtime"] = timed(peer_onnx.forward_pass(peer_torch.build(case.net), x, case.threads), cuda)
    return laps


def wait_until_idle() -> None:
    """The last contestant's threads spin on, into the next lap: LLVM's OpenMP in PyTorch for 0.2 s."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.03)  # This outlasts the spinning in Cortado's process.
        if time.process_time() - used < 0.003:
            return
    raise SystemExit("The peers' threads never rest; unset OMP_WAIT_POLICY")


def race(laps: dict[str, Lap], rounds: int, seconds: float) -> dict[str, list[float]]:
    """Returns the seconds of a step in each round, after a warm-up that also sizes the laps."""
    steps = {}
    for name, lap in laps.items():
        lap(2)
        count = 1
        while (spent := lap(count)) < seconds / 2:
            count *= 2
        steps[name] = max(1, round(count * seconds / spent))
    times: dict[str, list[float]] = {name: [] for name in laps}
    for _, (name, lap) in itertools.product(range(rounds), laps.items()):
        wait_until_idle()
        times[name].append(lap(steps[name]) / steps[name])
    return times


def against(times: dict[str, list[float]], prefix: str) -> tuple[float, str]:
    rivals = (name for name in times if name != "Cortado" and name.startswith(prefix))
    best = min(rivals, key=lambda name: statistics.median(times[name]))
    ratios = [theirs / ours for ours, theirs in zip(times["Cortado"], times[best], strict=True)]
    median = statistics.median(ratios)
    return median, f"{median:.2f} ({min(ratios):.2f} to {max(ratios):.2f}) x {best}"


def flops(case: Case) -> int:
    """Counts the products of the direct method, whichever one a contestant uses."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        out = peer_torch.build(case.net)(torch.empty(case.batch, *peer_torch.SHAPES[case.net][1:]))
        if case.mode == "train":
            out.sum().backward()
    return int(counter.get_total_flops())


def matrix_gflops(device: str, precision: str) -> float:
    """Returns the best rate of a large product among the peers, which is the limit for the direct method."""
    cuda = device == "cuda"
    size = 8192 if cuda else 1024
    torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    a = torch.randn(size, size, device=device)
    rounded = a.to({"bf16": torch.bfloat16, "int8": torch.int8}.get(precision, torch.float32))
    product = torch._int_mm if precision == "int8" else torch.mm
    laps = {"PyTorch": timed(lambda: product(rounded, rounded), cuda)}
    if not cuda:
        import peer_onnx

        dense = torch.nn.Sequential(torch.nn.Linear(size, size, bias=False))
        laps["ONNX Runtime"] = timed(peer_onnx.forward_pass(dense, a, torch.get_num_threads()), False)
    return 2 * size**3 / min(min(times) for times in race(laps, 5, 0.05).values()) / 1e9


def cases(args: argparse.Namespace, mode: str, threads: int, precision: str) -> Iterator[Case]:
    for net in args.nets:
        if net not in peer_torch.SHAPES:
            yield Case(net, mode, threads, precision, args.batch or 8, args.tokens)
        elif precision != "int8" and (mode == "infer" or net not in large_nets.NETS):
            batch = 32 if args.device == "cuda" and net in large_nets.NETS else peer_torch.SHAPES[net][0]
            yield Case(net, mode, threads, precision, args.batch or batch, args.tokens)


def measure(case: Case, args: argparse.Namespace, cortado: Cortado) -> float:
    """Prints a case's line, and returns its ratio."""
    with torch.set_grad_enabled(case.mode == "train"):
        contest = (open_prototxt if case.net in peer_torch.SHAPES else open_pretrained)(case, cortado, args.device)
        cortado.warm_up()
        times = race({"Cortado": cortado.lap} | contest.peers, args.rounds, args.seconds)
    cortado.tell("0")
    step = statistics.median(times["Cortado"])
    median, verdict = against(times, "")
    eager = "; " + against(times, "PyTorch eager")[1] if args.device == "cuda" else ""
    speed = f"{case.batch / step:9.1f} samples/s {contest.flops / step / 1e9:6.0f} GFLOP/s"
    print(f"{case.net:13} {case.precision} {speed}  {verdict}{eager}", flush=True)
    if args.verbose:
        for name, laps in times.items():
            print(f"    {statistics.median(laps) * 1e3:10.3f} ms a step  {name}", flush=True)
    return median


def table(args: argparse.Namespace, cortado: Cortado, mode: str) -> None:
    medians = []
    for threads, precision in itertools.product([1] if args.device == "cuda" else args.threads, args.precisions):
        if mode == "infer" or precision != "int8":
            torch.set_num_threads(threads)
            limit = matrix_gflops(args.device, precision)
            print(f"\n{mode}, {threads} thread(s); a product in {precision} reaches {limit:.0f} GFLOP/s")
            medians += [measure(case, args, cortado) for case in cases(args, mode, threads, precision)]
    if medians:
        print(f"geometric mean for {mode}: {statistics.geometric_mean(medians):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument(
        "--nets",
        nargs="+",
        default=list(peer_torch.SHAPES),
        help=f"of {', '.join(peer_torch.SHAPES)}, with random weights; of the pretrained minilm, bert-base, "
        "vit-base and resnet-50; or the folder or hub name of another Hugging Face model",
    )
    parser.add_argument("--batch", type=int, help="default: the net's own, or 8 for a pretrained model")
    parser.add_argument("--tokens", type=int, default=128, help="in each row of a text model")
    parser.add_argument("--modes", nargs="+", choices=("train", "infer"), default=["train", "infer"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--precisions", nargs="+", choices=("fp32", "tf32", "bf16", "int8"), default=["fp32"])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of a lap")
    parser.add_argument("--verbose", action="store_true", help="also print every contestant's time")
    parser.add_argument("--jvm", type=Path, default=HERE / "jvm", help="the script that runs a main class")
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    with tempfile.TemporaryDirectory() as folder:
        cortado = Cortado(args.jvm, args.device, Path(folder))
        with cortado.process:
            print(f"Cortado on {cortado.hardware}; PyTorch {torch.__version__}")
            for mode in args.modes:
                table(args, cortado, mode)


if __name__ == "__main__":
    main()
