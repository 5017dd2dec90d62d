"""Does what `banking77` does, with transformers or sentence-transformers, under the settings that it prints."""

import argparse
import csv
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.losses import MultipleNegativesRankingLoss
from sentence_transformers.util import batch_to_device
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

Example = tuple[str, str]
# On a CPU, a batch's gradient is added up from parts of similar length. That changes no result, and spares padding.
PART = {"cpu": 11, "cuda": 1024}


def read(path: Path) -> list[Example]:
    with path.open(newline="", encoding="utf-8") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]


def epochs(
    model: torch.nn.Module, rows: list[Example], backward: Callable[[list[Example]], None], args: argparse.Namespace
) -> Iterator[int]:
    """Trains with AdamW, and yields after each epoch. A new last layer has ten times the rate."""
    groups = [
        {
            "params": [parameter],
            "lr": args.rate * (10 if name.startswith("classifier.") else 1),
            "weight_decay": 0.01 if parameter.ndim > 1 else 0.0,
        }
        for name, parameter in model.named_parameters()
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, args.warmup, args.epochs * math.ceil(len(rows) / args.batch))
    for epoch in range(1, args.epochs + 1):
        model.train()
        random.shuffle(rows)
        for start in range(0, len(rows), args.batch):
            backward(rows[start : start + args.batch])
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        model.eval()
        yield epoch


def classify(train: list[Example], test: list[Example], args: argparse.Namespace) -> None:
    classes = sorted({intent for _, intent in train})
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSequenceClassification.from_pretrained(args.model, num_labels=len(classes)).to(args.device)

    def parts(rows: list[Example], size: int) -> Iterator[tuple[torch.Tensor, int]]:
        """Yields each part's summed loss and its hits."""
        rows = sorted(rows, key=lambda row: len(row[0]))
        for start in range(0, len(rows), size):
            texts, intents = zip(*rows[start : start + size], strict=True)
            tokens = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
            logits = model(**tokens.to(args.device)).logits
            labels = torch.tensor([classes.index(intent) for intent in intents], device=args.device)
            yield (
                torch.nn.functional.cross_entropy(logits, labels, reduction="sum"),
                int((logits.argmax(1) == labels).sum()),
            )

    def backward(batch: list[Example]) -> None:
        (sum(loss for loss, _ in parts(batch, PART[args.device])) / len(batch)).backward()

    def measure(rows: list[Example]) -> tuple[float, float]:
        with torch.no_grad():
            losses, hits = zip(*parts(rows, 64), strict=True)
        return float(sum(losses)) / len(rows), sum(hits) / len(rows)

    random.shuffle(train)
    held, rest = train[: len(train) // 10], train[len(train) // 10 :]
    least, best = math.inf, model.state_dict()
    for epoch in epochs(model, rest, backward, args):
        loss, accuracy = measure(held)
        print(f"epoch {epoch}: validation loss {loss:.4f}, accuracy {accuracy:.4f}", flush=True)
        if loss < least:
            least, best = loss, {name: tensor.clone() for name, tensor in model.state_dict().items()}
    model.load_state_dict(best)
    print(f"test accuracy {measure(test)[1]:.4f}")


def embed(train: list[Example], test: list[Example], args: argparse.Namespace) -> None:
    model = SentenceTransformer(args.model, device=args.device)
    loss = MultipleNegativesRankingLoss(model)
    intents: dict[str, list[str]] = defaultdict(list)
    for text, intent in train:
        intents[intent].append(text)
    pairs = [
        (text, texts[(i + len(texts) // 2) % len(texts)]) for texts in intents.values() for i, text in enumerate(texts)
    ]

    def backward(batch: list[Example]) -> None:
        texts = [text for pair in batch for text in pair]
        order = sorted(range(len(texts)), key=lambda i: len(texts[i]))
        size = PART[args.device]
        tokens = [model.tokenize([texts[i] for i in order[at : at + size]]) for at in range(0, len(order), size)]
        parts = [model(batch_to_device(part, model.device))["sentence_embedding"] for part in tokens]
        embeddings = torch.cat(parts)[torch.tensor(order).argsort()]
        loss.compute_loss_from_embeddings([embeddings[0::2], embeddings[1::2]], None).backward()

    for _ in epochs(model, pairs, backward, args):
        pass
    known, asked = (
        model.encode([text for text, _ in rows], convert_to_tensor=True, normalize_embeddings=True)
        for rows in (train, test)
    )
    nearest = (asked @ known.T).argmax(1).tolist()
    hits = sum(train[found][1] == intent for found, (_, intent) in zip(nearest, test, strict=True))
    print(f"nearest-neighbour accuracy after {hits / len(test):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["full", "pairs"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", nargs="?", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--rate", type=float, required=True)
    for flag in ("--batch", "--epochs", "--warmup"):
        parser.add_argument(flag, type=int, required=True)
    parser.add_argument("--device", choices=list(PART), default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random.seed(args.seed)
    torch.manual_seed(args.seed)
    train, test = (read(args.folder / f"banking77-{part}.csv") for part in ("train", "test"))
    (classify if args.task == "full" else embed)(train, test, args)
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
