"""Times the benchmark's workloads in PyTorch, in float32 with TF32 off.

--mode, --lstm, --emb and --cell take comma-separated lists, and one line is printed for each
combination. loss1, the loss of the first step, agrees between all variants of a workload.
"""

import argparse
import functools
import itertools
import os
import resource
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

import indices
import padded_tagger
from bilstm import BILSTMS
from captured import Padded, captured
from indices import BATCH
from padded_treelstm import PaddedTreeLSTM
from parser import Parser
from tagger import Tagger
from transformer import Transformer
from treebanks import read_ewt, read_sst
from treelstm import TreeLSTM

RATE = 1e-3
CAPTURED = ["tagger", "treelstm", "transformer", "tagger-infer", "treelstm-infer", "transformer-infer"]
WORKLOADS = [*CAPTURED, "chartagger", "parser"]

Batch = list[Any]  # of sentences or of trees

ewt, sst = functools.cache(read_ewt), functools.cache(read_sst)


class Variant(NamedTuple):
    """A way to run a workload. A choice that does not apply is "-"."""

    workload: str
    mode: str
    lstm: str
    emb: str
    cell: str


class Result(NamedTuple):
    rate: float  # examples a second
    ms: dict[str, float]  # of each phase; a captured step has none
    losses: list[float]


def trains(workload: str) -> bool:
    return workload != "parser" and not workload.endswith("-infer")


def treebank(workload: str) -> str:
    return "sst" if workload.startswith(("treelstm", "transformer")) else "ewt"


def variants(a: argparse.Namespace, workload: str) -> list[Variant]:
    found = []
    for mode in a.mode:
        if mode != "captured":
            lstms = ["-"] if treebank(workload) == "sst" or mode == "naive" else a.lstm
            embs = a.emb if trains(workload) else ["-"]
            found += [Variant(workload, mode, lstm, emb, "-") for lstm, emb in itertools.product(lstms, embs)]
        elif workload in CAPTURED:
            cells = ["-"] if workload.startswith("transformer") else a.cell
            found += [Variant(workload, mode, "-", "-", cell) for cell in cells]
    return found


def minibatches(a: argparse.Namespace, workload: str) -> list[Batch]:
    """Returns those of all steps, in file order. After the last example comes the first."""
    examples = sst(a.sst)[0] if treebank(workload) == "sst" else ewt(a.ewt)[0]
    return [[examples[(s * BATCH + k) % len(examples)] for k in range(BATCH)] for s in range(a.warmup + a.steps)]


def build(a: argparse.Namespace, v: Variant) -> nn.Module:
    sparse = v.emb == "sparse"
    if v.workload.startswith("transformer"):
        return Transformer(sst(a.sst)[1], sparse)
    if v.workload.startswith("treelstm"):
        return TreeLSTM(sst(a.sst)[1], sparse, v.mode == "expert")
    _, words, chars = ewt(a.ewt)
    if v.workload == "parser":
        return Parser(words, v.lstm)
    return Tagger(words, chars if v.workload == "chartagger" else 0, sparse, v.lstm)


def build_padded(a: argparse.Namespace, v: Variant, batches: list[Batch]) -> Padded:
    if v.workload.startswith("transformer"):
        return Transformer(sst(a.sst)[1], False)
    if v.workload.startswith("treelstm"):
        trees, words = sst(a.sst)
        epoch = [trees[i : i + BATCH] for i in range(0, len(trees), BATCH)]
        return PaddedTreeLSTM(words, v.cell == "fused", epoch + batches)
    return padded_tagger.PaddedTagger(ewt(a.ewt)[1], v.cell == "fused")


def optimizers(m: nn.Module, sparse: bool) -> list[torch.optim.Optimizer]:
    tables = [p for n, p in m.named_parameters() if sparse and "emb" in n]
    dense = torch.optim.Adam([p for n, p in m.named_parameters() if not (sparse and "emb" in n)], RATE, fused=True)
    return [dense, torch.optim.SparseAdam(tables, RATE)] if tables else [dense]


def sync() -> None:
    if indices.device.type == "cuda":
        torch.cuda.synchronize()


def timed(a: argparse.Namespace, step: Callable[[Batch], float], batches: list[Batch]) -> tuple[float, list[float]]:
    """Returns the examples a second after the warm-up, and the losses of all steps."""
    losses = [step(batch) for batch in batches[: a.warmup]]
    sync()
    start = time.perf_counter()
    losses += [step(batch) for batch in batches[a.warmup :]]
    sync()
    return a.steps * BATCH / (time.perf_counter() - start), losses


def run_eager(a: argparse.Namespace, v: Variant, batches: list[Batch]) -> Result:
    train = trains(v.workload)
    m = build(a, v).to(indices.device).train(train)
    opts = optimizers(m, v.emb == "sparse") if train else []
    forward, phases = getattr(m, v.mode), []

    def step(batch: Batch) -> float:
        t0 = time.perf_counter()
        loss = forward(batch)
        value = loss.item() if torch.is_tensor(loss) else loss
        t1 = time.perf_counter()
        if train:
            loss.backward()
        del loss
        if a.sync_phases:
            sync()
        t2 = time.perf_counter()
        for o in opts:
            o.step()
            o.zero_grad()
        if a.sync_phases:
            sync()
        phases.append((t1 - t0, t2 - t1, time.perf_counter() - t2))
        return float(value)

    with torch.inference_mode(not train):
        rate, losses = timed(a, step, batches)
    return Result(rate, dict(zip(("forward", "backward", "update"), np.mean(phases[a.warmup :], 0) * 1e3)), losses)


def run(a: argparse.Namespace, v: Variant) -> Result:
    batches = minibatches(a, v.workload)
    torch.manual_seed(1)
    if v.mode != "captured":
        return run_eager(a, v, batches)
    m = build_padded(a, v, batches).to(indices.device)
    rate, losses = timed(a, captured(m, RATE, trains(v.workload), batches), batches)
    return Result(rate, {}, losses)


def some_of(*known: str) -> Callable[[str], list[str]]:
    def split(text: str) -> list[str]:
        if not set(text.split(",")) <= set(known):
            raise argparse.ArgumentTypeError(f"{text}: choose from {', '.join(known)}")
        return text.split(",")

    return split


def parse(args: list[str] | None = None) -> argparse.Namespace:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("workloads", nargs="+", choices=[*WORKLOADS, "all"])
    p.add_argument("--ewt", help="training file of the English Web Treebank, in CoNLL-U, plain or gzipped")
    p.add_argument("--sst", help="training file of the Stanford Sentiment Treebank, plain or gzipped")
    p.add_argument("--device", default="cpu")
    p.add_argument("--threads", type=int, default=1)
    p.add_argument("--steps", type=int, default=50)
    p.add_argument("--warmup", type=int, default=5)
    p.add_argument("--runs", type=int, default=1, help="print the median of this many runs")
    p.add_argument(
        "--mode",
        type=some_of("naive", "expert", "captured"),
        default="expert",
        help="naive: one example at a time; expert: batched by hand, with the indices built in the timed region; "
        "captured: also padded, and replayed as CUDA graphs",
    )
    p.add_argument("--lstm", type=some_of(*BILSTMS), default="packed", help="packed, bucket or manual: see bilstm.py")
    p.add_argument(
        "--emb",
        type=some_of("sparse", "dense"),
        default="sparse",
        help="sparse: update the rows that a step touched; dense: fused Adam over the whole table",
    )
    p.add_argument(
        "--cell",
        type=some_of("stock", "fused"),
        default="stock",
        help="of captured models. stock: cuDNN's LSTM, and plain ops for trees; "
        "fused: a GPU's fused LSTM cell with a hand-written backward pass, and torch.compile for trees",
    )
    p.add_argument("--sync-phases", action="store_true", help="time a GPU's phases exactly, at some cost in speed")
    a = p.parse_args(args)
    if "all" in a.workloads:
        a.workloads = [workload for workload in WORKLOADS if variants(a, workload)]
    for workload in a.workloads:
        if not variants(a, workload):
            p.error(f"{workload} has no captured form")
        path = getattr(a, treebank(workload))
        if path is None:
            p.error(f"{workload} needs --{treebank(workload)} FILE")
        if not os.path.isfile(path):
            p.error(f"{path}: no such file")
    return a


def main() -> None:
    a = parse()
    indices.device = torch.device(a.device)
    if indices.device.type == "cuda":
        padded_tagger.side = torch.cuda.Stream()
    torch.set_num_threads(a.threads)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.set_flush_denormal(True)
    for workload in a.workloads:
        for v in variants(a, workload):
            rate, ms, losses = sorted((run(a, v) for _ in range(a.runs)), key=lambda r: r.rate)[a.runs // 2]
            phases = "".join(f"{phase}={t:.2f} " for phase, t in ms.items())
            print(
                f"{workload} ex/s={rate:.1f} {phases}mode={v.mode} lstm={v.lstm} emb={v.emb} cell={v.cell} "
                f"device={a.device} threads={a.threads} steps={a.steps} "
                f"loss1={losses[0]:.3f} lossN={losses[-1]:.3f} "
                f"rssMB={resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10}",
                flush=True,
            )


if __name__ == "__main__":
    main()
