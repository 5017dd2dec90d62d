"""Hugging Face's models with their trained weights, in PyTorch, and through exports in the other peers."""

import copy
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import huggingface_hub
import peer_torch
import safetensors.torch
import torch
import transformers
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

MODELS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "bert-base": "google-bert/bert-base-uncased",
    "vit-base": "google/vit-base-patch16-224",
    "resnet-50": "microsoft/resnet-50",
}
FILES = ["*.json", "vocab.txt", "model.safetensors"]
CLASSES = 10

Step = Callable[[], object]


def photos(count: int, side: int) -> Tensor:
    """Returns normalised crops of scikit-learn's two photographs, since a ReLU's zeros depend on the images."""
    from sklearn.datasets import load_sample_images

    images = [torch.tensor(image).permute(2, 0, 1) / 255 for image in load_sample_images().images]
    crops = []
    for index in range(count):
        image = images[index % len(images)]
        top, left = (int(torch.randint(extent - side, ())) for extent in image.shape[1:])
        crops.append(image[:, top : top + side, left : left + side])
    return (torch.stack(crops) - 0.45) / 0.225


class Result(nn.Module):
    """Takes a model's one input, and gives its logits or the mean of its tokens."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        out = self.model(x)
        return out.logits if "logits" in out else out.last_hidden_state.mean(1)


class Pretrained:
    """One model with a batch. All texts have the same length, so no peer needs a mask."""

    def __init__(self, name: str, batch: int, tokens: int) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.manual_seed(0)
        self.folder = Path(name)
        if name in MODELS or not self.folder.is_dir():
            self.folder = Path(huggingface_hub.snapshot_download(MODELS.get(name, name), allow_patterns=FILES))
        self.config = transformers.AutoConfig.from_pretrained(self.folder)
        self.reads_text = hasattr(self.config, "vocab_size")
        self.x = torch.randint(self.config.vocab_size, (batch, tokens)) if self.reads_text else photos(batch, 224)

    def saved_images(self, folder: Path) -> Path | None:
        """Returns a file with the same images for Cortado, which draws its own tokens."""
        if self.reads_text:
            return None
        safetensors.torch.save_file({"pixel_values": self.x.contiguous()}, folder / "images.safetensors")
        return folder / "images.safetensors"

    def model_class(self, train: bool) -> "type[transformers.AutoModel]":
        if not self.reads_text:
            return transformers.AutoModelForImageClassification
        return transformers.AutoModelForSequenceClassification if train else transformers.AutoModel

    def load(self, train: bool, attention: str | None = None) -> nn.Module:
        head = {"num_labels": CLASSES, "ignore_mismatched_sizes": True} if train else {}
        model = self.model_class(train).from_pretrained(self.folder, attn_implementation=attention, **head)
        return Result(model).train(train)

    def flops(self, train: bool) -> int:
        with torch.device("meta"), FlopCounterMode(display=False) as counter:
            model = self.model_class(train).from_config(copy.deepcopy(self.config), attn_implementation="eager")
            Result(model)(self.x.to("meta"))
        return int(counter.get_total_flops()) * (3 if train else 1)

    def steps(self, train: bool, precision: str, device: str, threads: int) -> dict[str, Step]:
        cuda = device == "cuda"
        torch.backends.cudnn.benchmark = cuda
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
        if train:
            return {"PyTorch eager": self.training(precision, device)}
        steps = {} if precision == "int8" else self.scoring(precision, device)
        if not cuda:
            import peer_exports

            steps |= peer_exports.steps(self.folder, partial(self.load, False), self.x, precision, threads)
        return steps

    def scoring(self, precision: str, device: str) -> dict[str, Step]:
        """In bf16 the weights are converted, which is faster than autocast."""
        kind = torch.bfloat16 if precision == "bf16" else torch.float32
        model = self.load(False).to(device, kind)
        x = self.x.to(device) if self.reads_text else self.x.to(device, kind)
        if not self.reads_text:
            model, x = model.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)

        def step() -> None:
            with torch.inference_mode():
                model(x)

        return {"PyTorch eager": step} | ({"PyTorch graph": peer_torch.as_cuda_graph(step)} if x.is_cuda else {})

    def training(self, precision: str, device: str) -> Step:
        """As `cortado time` has it: dropout, clipping and AdamW."""
        model = self.load(True).to(device)
        x, y = self.x.to(device), torch.randint(CLASSES, (len(self.x),), device=device)
        solver = torch.optim.AdamW(model.parameters(), lr=1e-7, weight_decay=0.01, fused=True)

        def step() -> None:
            with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
                loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            solver.step()
            solver.zero_grad()

        return step
