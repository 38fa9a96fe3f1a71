"""Times the encoder in ONNX Runtime, in a process of its own so that the peak of memory leaves PyTorch out."""

import pathlib
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import numpy.typing as npt

Ints = npt.NDArray[np.int64]  # indices.py would load PyTorch
Floats = npt.NDArray[np.float32]
Timing = tuple[float, list[Floats], int]  # examples a second, each step's vectors, and peak MB

BUCKET = 512  # the most tokens in a bucket, so that its values stay in the cache
CALL = 16  # what one more bucket costs, in tokens


def buckets(lens: list[int]) -> list[slice]:
    """Cuts descending lengths where padding and calls cost least."""
    cost, start = [0], [0]  # of the best cuts of each prefix, and of its last bucket
    for end in range(1, len(lens) + 1):
        fitting = (i for i in range(end) if i == end - 1 or (end - i) * lens[i] <= BUCKET)
        least, at = min((cost[i] + CALL + (end - i) * lens[i], i) for i in fitting)
        cost.append(least)
        start.append(at)
    cuts, end = [], len(lens)
    while end:
        cuts.append(slice(start[end], end))
        end = start[end]
    return sorted(cuts, key=lambda c: (c.start - c.stop) * lens[c.start])  # the largest first, to balance the threads


def measure(model: str, batches: list[list[Ints]], warmup: int, threads: int, shared: bool) -> Timing:
    """The threads share each operator, or else take a bucket each."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads if shared else 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    each = map if shared else ThreadPoolExecutor(threads).map

    def sums(bucket: list[Ints]) -> Floats:
        lens, places = np.array([len(s) for s in bucket], np.int32), np.arange(len(bucket[0]))
        live = places < lens[:, None]
        tokens = np.zeros(live.shape, np.int64)
        tokens[live] = np.concatenate(bucket)
        x: Floats = session.run(None, {"tokens": tokens, "places": places, "lens": lens})[0]
        return np.stack([rows[:n].sum(0) for rows, n in zip(x, lens)])

    def step(batch: list[Ints]) -> Floats:
        order = sorted(range(len(batch)), key=lambda i: -len(batch[i]))
        members = [order[cut] for cut in buckets([len(batch[i]) for i in order])]
        x = np.concatenate(list(each(sums, [[batch[i] for i in m] for m in members])))
        x /= np.linalg.norm(x, axis=1, keepdims=True)  # which also divides out the length
        return x[np.argsort(np.concatenate(members))]

    vectors = [step(batch) for batch in batches[:warmup]]
    start = time.perf_counter()
    vectors += [step(batch) for batch in batches[warmup:]]
    rate = sum(map(len, batches[warmup:])) / (time.perf_counter() - start)
    # getrusage would start from the peak of the parent process.
    kilobytes = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return rate, vectors, int(kilobytes) >> 10


def measure_apart(model: str, batches: list[list[Ints]], warmup: int, threads: int, shared: bool) -> Timing:
    job = pickle.dumps((model, batches, warmup, threads, shared))
    timing: Timing = pickle.loads(subprocess.check_output([sys.executable, __file__], input=job))
    return timing


if __name__ == "__main__":
    pickle.dump(measure(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
