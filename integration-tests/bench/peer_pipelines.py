"""What a user would write without Cortado, from texts or JPEG files to results."""

import io
import itertools
import random
from collections.abc import Callable
from functools import partial

import numpy as np
import peer_pretrained
import torch
import transformers
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from torch import nn

MINILM = peer_pretrained.MODELS["minilm"]
RESNET = peer_pretrained.MODELS["resnet-50"]
BATCH = 32

Floats = NDArray[np.float32]
Embed = Callable[[list[str]], Floats]

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def sentence_transformer(precision: str) -> Embed:
    model = SentenceTransformer(MINILM, device="cpu").to(torch.bfloat16 if precision == "bf16" else torch.float32)
    return partial(model.encode, batch_size=BATCH)


def around(encoder: Callable[[NDArray[np.int64]], Floats]) -> Embed:
    """Adds the tokenizer. Only texts of one length share a batch, so no padding is computed."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)

    def embed(texts: list[str]) -> Floats:
        tokens = tokenizer(texts, truncation=True, max_length=256, return_attention_mask=False)["input_ids"]
        order = np.argsort([len(row) for row in tokens])
        means = []
        for _, alike in itertools.groupby((tokens[index] for index in order), len):
            ids = np.array(list(alike))
            means += [encoder(ids[start : start + 2 * BATCH]) for start in range(0, len(ids), 2 * BATCH)]
        joined = np.concatenate(means)[np.argsort(order)]
        return joined / np.linalg.norm(joined, axis=1, keepdims=True)

    return embed


def exported(precision: str, threads: int) -> dict[str, Embed]:
    """Runs the exports that compare.py makes. ONNX Runtime has no bf16 on x86."""
    import peer_exports  # It turns the others' telemetry off.

    # isort: split
    import onnxruntime
    import openvino

    model = peer_pretrained.Pretrained("minilm", 2, 16)
    exports = peer_exports.Exports(model.folder, partial(model.load, False), model.x)
    file = exports.for_openvino(precision)
    compiled = openvino.Core().compile_model(file, "CPU", {"INFERENCE_NUM_THREADS": threads})
    request = compiled.create_infer_request()
    found = {"OpenVINO": around(lambda ids: request.infer([ids])[0])}
    if precision == "int8":
        file = exports.for_onnxruntime("fused", precision)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        found["ONNX Runtime"] = around(lambda ids: session.run(None, {"x": ids})[0])
    return found


def text_predictor() -> Callable[[NDArray[np.str_]], Floats]:
    """For `predict_batch_udf`, in a task that has one core."""
    torch.set_num_threads(1)
    embed = sentence_transformer("fp32")
    return lambda texts: embed(texts.tolist())


def image_predictor() -> Callable[[NDArray[np.bytes_]], Floats]:
    """Likewise. The checkpoint is torchvision's ResNet-50, with the same tensors in the same order."""
    import torchvision
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    model = torchvision.models.resnet50().eval()
    trained = transformers.AutoModelForImageClassification.from_pretrained(RESNET).state_dict()
    # A block's shortcut comes first in transformers, and last in torchvision.
    shortcuts = iter(tensor for name, tensor in trained.items() if "shortcut" in name)
    others = iter(tensor for name, tensor in trained.items() if "shortcut" not in name)
    model.load_state_dict({name: next(shortcuts if "downsample" in name else others) for name in model.state_dict()})
    model = model.to(memory_format=torch.channels_last)
    crop = v2.Compose([v2.Resize(256, v2.InterpolationMode.BICUBIC), v2.CenterCrop(224)])
    scale = v2.Compose([v2.ToDtype(torch.float32, True), v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])

    @torch.inference_mode()
    def predict(files: NDArray[np.bytes_]) -> Floats:
        images = [torchvision.io.decode_jpeg(torch.frombuffer(bytearray(file), dtype=torch.uint8)) for file in files]
        x = scale(torch.stack([crop(image) for image in images]))
        return model(x.to(memory_format=torch.channels_last)).softmax(1).numpy()

    return predict


def photographs(count: int) -> list[bytes]:
    """Returns JPEG files of ImageNet's usual size, cut from scikit-learn's two photographs."""
    from PIL import Image
    from sklearn.datasets import load_sample_images

    draws = random.Random(0)
    images = load_sample_images().images
    files = []
    for index in range(count):
        top, left = draws.randrange(427 - 375), draws.randrange(640 - 500)
        file = io.BytesIO()
        Image.fromarray(images[index % 2][top : top + 375, left : left + 500]).save(file, "JPEG", quality=90)
        files.append(file.getvalue())
    return files


def fine_tune(rows: list[tuple[str, str]], steps: int, precision: str, clock: Callable[[], float]) -> list[float]:
    """Trains with Cortado's defaults, and returns when each step ended."""
    classes = {intent: index for index, intent in enumerate(sorted({intent for _, intent in rows}))}
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(MINILM, num_labels=len(classes)).train()
    solver = torch.optim.AdamW(model.parameters(), lr=8.5e-5, weight_decay=0.01, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(solver, steps // 10, steps)
    draws = random.Random(0)
    ends = []
    for _ in range(steps):
        texts, intents = zip(*draws.sample(rows, BATCH), strict=True)
        inputs = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
            loss = model(**inputs, labels=torch.tensor([classes[intent] for intent in intents])).loss
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        solver.step()
        schedule.step()
        solver.zero_grad()
        ends.append(clock())
    return ends
