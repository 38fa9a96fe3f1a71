"""Fine-tunes a pretrained encoder as a tagger, with the settings of `examples/tagger -encoder`."""

import argparse
import math
import random
import time
from typing import NamedTuple

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer, get_linear_schedule_with_warmup

from treebanks import read_tagged

IGNORED = -100  # the label of padding, and of a token that begins no word


class Example(NamedTuple):
    ids: torch.Tensor
    labels: torch.Tensor


def prepare(name: str, sentences: list[list[tuple[str, str]]], tags: list[str]) -> tuple[list[Example], int]:
    """Returns the examples and the id of padding. A tag that training has not seen is always missed."""
    tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    encoded = tokenizer([[word for word, _ in s] for s in sentences], is_split_into_words=True)
    examples = []
    for i, s in enumerate(sentences):
        words = encoded.word_ids(i)
        gold = [tags.index(tag) if tag in tags else len(tags) for _, tag in s]
        labels = [IGNORED if w is None or w == before else gold[w] for before, w in zip([None, *words], words)]
        examples.append(Example(torch.tensor(encoded["input_ids"][i]), torch.tensor(labels)))
    return examples, tokenizer.pad_token_id


def score(model: torch.nn.Module, batch: list[Example], padding: int, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the scores and the right tag of each word."""
    pad = torch.nn.utils.rnn.pad_sequence
    ids = pad([e.ids for e in batch], batch_first=True, padding_value=padding).to(device)
    mask = pad([torch.ones_like(e.ids) for e in batch], batch_first=True).to(device)
    labels = pad([e.labels for e in batch], batch_first=True, padding_value=IGNORED).to(device)
    first = labels != IGNORED
    return model(input_ids=ids, attention_mask=mask).logits[first], labels[first]


def by_length(examples: list[Example], size: int) -> list[list[Example]]:
    ordered = sorted(examples, key=lambda e: len(e.ids))
    return [ordered[at : at + size] for at in range(0, len(ordered), size)]


def new_optimizer(model: torch.nn.Module, rate: float) -> torch.optim.AdamW:
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, p in model.named_parameters():
        is_head = not name.startswith(f"{model.base_model_prefix}.")
        groups.setdefault((10 * rate if is_head else rate, 0.01 if p.dim() > 1 else 0), []).append(p)
    return torch.optim.AdamW(
        [{"params": params, "lr": lr, "weight_decay": decay} for (lr, decay), params in groups.items()], fused=True
    )


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--train", required=True, help="a CoNLL-U file")
    parser.add_argument("--dev", required=True, help="a CoNLL-U file")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--piece", type=int, default=8, help="sentences of like length that are padded together")
    parser.add_argument("--rate", type=float, default=1e-4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    return parser.parse_args()


def main() -> None:
    o, start = parse(), time.perf_counter()
    torch.set_num_threads(o.threads)
    torch.manual_seed(o.seed)
    random.seed(o.seed)
    sentences = read_tagged(o.train)
    tags = list(dict.fromkeys(tag for s in sentences for _, tag in s))
    train, padding = prepare(o.encoder, sentences, tags)
    dev, _ = prepare(o.encoder, read_tagged(o.dev), tags)
    model = AutoModelForTokenClassification.from_pretrained(
        o.encoder, num_labels=len(tags), ignore_mismatched_sizes=True, dtype=torch.float32
    ).to(o.device)
    torch.nn.init.xavier_uniform_(model.classifier.weight)  # as in shoal; a smaller head starts slower
    adamw, steps = new_optimizer(model, o.rate), o.epochs * math.ceil(len(train) / o.batch)
    schedule = get_linear_schedule_with_warmup(adamw, steps // 10, steps)

    for epoch in range(1, o.epochs + 1):
        model.train()
        random.shuffle(train)
        total, began = 0.0, time.perf_counter()
        for at in range(0, len(train), o.batch):
            for piece in by_length(train[at : at + o.batch], o.piece):  # their gradients add up to the minibatch's
                loss = torch.nn.functional.cross_entropy(*score(model, piece, padding, o.device), reduction="sum")
                loss.backward()
                total += loss.item()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            adamw.step()
            schedule.step()
            adamw.zero_grad()
        rate = len(train) / (time.perf_counter() - began)

        model.eval()
        with torch.inference_mode():
            results = (score(model, batch, padding, o.device) for batch in by_length(dev, o.batch))
            accuracy = torch.cat([scores.argmax(1) == gold for scores, gold in results]).float().mean()
        print(
            f"epoch={epoch} loss={total / len(train):.4f} examples_per_s={rate:.0f} dev_accuracy={accuracy:.4f}"
            f" seconds={time.perf_counter() - start:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
