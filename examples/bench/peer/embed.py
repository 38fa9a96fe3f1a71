"""Times sentence-transformers or ONNX Runtime from lines of text to vectors, as `examples/embed` goes."""

import argparse
import json
import os
import pathlib
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from onnx_timing import Floats, buckets

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")  # the same weights
MAX_TOKENS = 256

Embedder = Callable[[list[str]], Floats]


def open_torch(threads: int) -> Embedder:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    model = SentenceTransformer(MODEL, device="cpu")
    return lambda texts: np.asarray(model.encode(texts), np.float32)


def open_onnx(threads: int, shared: bool) -> Embedder:
    """The threads share each operator, or else take a bucket of like lengths each."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads if shared else 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(hf_hub_download(*ONNX), options, ["CPUExecutionProvider"])
    each = map if shared else ThreadPoolExecutor(threads).map

    def sums(bucket: list[list[int]]) -> Floats:
        live = np.arange(len(bucket[0])) < np.array([len(s) for s in bucket])[:, None]
        ids = np.zeros(live.shape, np.int64)
        ids[live] = np.concatenate(bucket)
        inputs = {"input_ids": ids, "attention_mask": live.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(live[:, None, :].astype(np.float32) @ session.run(None, inputs)[0])[:, 0]

    def embed(texts: list[str]) -> Floats:
        ids = [e.ids for e in tokenizer.encode_batch_fast(texts)]
        order = sorted(range(len(ids)), key=lambda i: -len(ids[i]))
        window = 256  # since the search for the best cuts is quadratic
        parts = [order[at : at + window] for at in range(0, len(order), window)]
        members = [part[cut] for part in parts for cut in buckets([len(ids[i]) for i in part])]
        x = np.concatenate(list(each(sums, [[ids[i] for i in m] for m in members])))
        x /= np.linalg.norm(x, axis=1, keepdims=True)  # which also divides out the length
        return x[np.argsort(np.concatenate(members))]

    return embed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["sentence-transformers", "onnx", "onnx-pool"])
    parser.add_argument("texts", type=pathlib.Path, help="a file with a text on each line")
    parser.add_argument("--check", type=pathlib.Path, help="what examples/embed has printed for it")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    o, start = parser.parse_args(), time.perf_counter()
    embed = open_onnx(o.threads, o.engine == "onnx") if o.engine.startswith("onnx") else open_torch(o.threads)
    ready = time.perf_counter() - start
    texts = o.texts.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    times = []
    for _ in range(o.runs):
        start = time.perf_counter()
        vectors = embed(texts)
        times.append(time.perf_counter() - start)
    kilobytes = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    line = f"{o.engine} texts={len(texts)} ready_s={ready:.2f} seconds={statistics.median(times):.3f}"
    line += f" peak_mb={int(kilobytes) >> 10}"
    if o.check:
        theirs = np.array([json.loads(row) for row in o.check.read_text().splitlines()])
        line += f" difference={np.abs(vectors - theirs).max():.1e}"
    print(line)


if __name__ == "__main__":
    main()
