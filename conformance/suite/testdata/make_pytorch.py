"""Writes pytorch.jsonl beside this script: operands, results and gradients of PyTorch's functions.

A tensor here has the minibatch first, and then shoal's axes in reverse order, so that both
libraries lay its elements out alike. PyTorch computes in float64.
"""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

PATH = Path(__file__).with_name("pytorch.jsonl")


@dataclass
class Case:
    op: str
    args: list[Tensor]
    function: Callable[..., Tensor]
    attrs: dict[str, Any] = field(default_factory=dict)


def draw(*shape: int, steps: int = 4) -> Tensor:
    """Returns multiples of 1/steps from -2 to 2, which are short in print and exact in float32."""
    return torch.randint(-2 * steps, 2 * steps + 1, shape).double() / steps


def indices(n: int, *shape: int) -> Tensor:
    return torch.randint(n, shape)


def split(x: Tensor, heads: int) -> Tensor:
    return torch.unflatten(x, 2, (heads, -1)).transpose(1, 2)


def join(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def attention(
    queries: int,
    keys: int,
    *,
    batch: int = 1,
    heads: int = 2,
    key_heads: int = 2,
    causal: bool = False,
    window: int = 0,
    scale: float = 0,
    bias: Tensor | None = None,
) -> Case:
    behind = torch.arange(keys - queries, keys)[:, None] - torch.arange(keys)
    seen = (behind >= 0 if causal else torch.tensor(True)) & (behind.abs() < (window or math.inf))
    is_causal = causal and queries == keys and not window and bias is None  # PyTorch's own mask then serves

    def function(q: Tensor, k: Tensor, v: Tensor, b: Tensor | None = None) -> Tensor:
        mask = None if is_causal else seen if b is None else torch.where(seen, b, -math.inf)
        q, k, v = split(q, heads), split(k, key_heads), split(v, key_heads)
        return join(
            F.scaled_dot_product_attention(q, k, v, mask, is_causal=is_causal, scale=scale or None, enable_gqa=True)
        )

    args = [draw(batch, queries, 3 * heads), draw(batch, keys, 3 * key_heads), draw(batch, keys, 2 * key_heads)]
    attrs = {"heads": heads, "keyHeads": key_heads, "causal": causal, "window": window, "scale": scale}
    return Case("Attend", args if bias is None else [*args, bias], function, attrs)


def rotary(x: Tensor, heads: int, first: int, base: float) -> Case:
    def function(x: Tensor) -> Tensor:
        x = split(x, heads)
        positions, size = first + torch.arange(x.shape[2]).double(), x.shape[3]
        angles = torch.outer(positions, base ** (-torch.arange(0, size, 2).double() / size)).repeat(1, 2)
        low, high = x.chunk(2, -1)
        return join(x * angles.cos() + torch.cat((-high, low), -1) * angles.sin())

    return Case("Rotary", [x], function, {"heads": heads, "first": first, "base": base})


def norm(x: Tensor, axes: int, affine: int, *, rms: bool = False, epsilon: float = 1e-5) -> Case:
    """Normalises shoal's first few axes. It has a gain if affine is 1, and also a bias if it is 2."""
    shape = x.shape[-axes:]

    def function(x: Tensor, *weights: Tensor) -> Tensor:
        gain, bias = [*(w[0] for w in weights), None, None][:2]
        return F.rms_norm(x, shape, gain, epsilon) if rms else F.layer_norm(x, shape, gain, bias, epsilon)

    attrs = {"axes": list(range(axes)), "rms": rms, "epsilon": epsilon}
    return Case("Normalize", [x, *(draw(1, *shape) for _ in range(affine))], function, attrs)


def clamp(x: Tensor, low: float, high: float) -> Case:
    return Case("Clamp", [x], lambda x: x.clamp(low, high), {"low": low, "high": high})


def cross_entropy(x: Tensor, smoothing: float) -> Case:
    classes = indices(x.shape[2], *x.shape[:2])
    return Case(
        "NegLogSoftmaxColumns",
        [x],
        lambda x: F.cross_entropy(x.mT, classes, reduction="none", label_smoothing=smoothing),
        {"smoothing": smoothing, "indices": classes.flatten().tolist()},
    )


def gather(x: Tensor, axis: int) -> Case:
    dim = -1 - axis
    at = indices(x.shape[dim], *x.narrow(dim, 0, 1).shape)
    attrs = {"axis": axis, "indices": at.flatten().tolist()}
    return Case("PickEach", [x], lambda x: x.gather(dim, at).squeeze(dim), attrs)


def index_add(x: Tensor, axis: int, n: int, at: Tensor) -> Tensor:
    shape = list(x.shape)
    shape[-1 - axis] = n
    return x.new_zeros(shape).index_add(-1 - axis, at, x)


def scatter(x: Tensor, axis: int, n: int) -> Case:
    at = indices(n, x.shape[-1 - axis])
    return Case("ScatterAdd", [x], lambda x: index_add(x, axis, n, at), {"axis": axis, "n": n, "indices": at.tolist()})


def segments(x: Tensor, axis: int, lengths: list[int]) -> Case:
    at = torch.repeat_interleave(torch.tensor(lengths))
    return Case("SumSegments", [x], lambda x: index_add(x, axis, len(lengths), at), {"axis": axis, "lengths": lengths})


def embedding(table: Tensor, n: int) -> Case:
    rows = indices(table.shape[1], 1, n)
    return Case("LookupColumns", [table], lambda table: F.embedding(rows, table[0]), {"indices": rows[0].tolist()})


def cases_of_length(n: int) -> Iterator[Case]:
    yield attention(n, n)
    yield attention(n + 1, n, scale=0.25, heads=1, key_heads=1)
    yield attention(n, n, causal=True, heads=4)
    yield attention(n, n + 2, causal=True, key_heads=1, batch=2)
    yield attention(n, n + 1, window=2)
    yield attention(n, n + 2, window=3, causal=True, key_heads=1)
    yield attention(n, n + 1, bias=draw(1, 2, n, n + 1), causal=True)
    yield attention(n, 3, bias=draw(2, 1, 1, 3).index_fill(3, torch.tensor(1), -math.inf), batch=2, key_heads=1)
    yield attention(n, 2, bias=draw(1, 2, 1, 2), batch=2, key_heads=1)
    yield rotary(draw(1, n, 12), 2, 0, 10000)
    yield rotary(draw(2, n, 4), 1, 1000 * n, 500)

    yield norm(draw(1, n, 5), 1, 2)
    yield norm(draw(2, n, 3), 1, 1, epsilon=0.125)
    yield norm(draw(2, n, 3), 2, 2)
    yield norm(draw(1, n, 5), 1, 1, rms=True)
    yield norm(draw(2, n, 3), 2, 0, rms=True, epsilon=0.125)

    comparisons = {
        "Greater": torch.gt,
        "Less": torch.lt,
        "GreaterEqual": torch.ge,
        "LessEqual": torch.le,
        "Equal": torch.eq,
        "NotEqual": torch.ne,
    }
    for name, comparison in comparisons.items():
        yield Case(name, [draw(1, n, 4, steps=1), draw(1, 1, 4, steps=1)], comparison)
    for shapes in [(1, n, 4)] * 3, [(2, n, 1), (1, n, 3), (1, 1, 3)]:
        yield Case("Where", [draw(*s, steps=1) for s in shapes], lambda c, x, y: torch.where(c != 0, x, y))
    yield clamp(draw(1, n, 8, steps=2), -0.5, 1)

    yield cross_entropy(draw(1, n, 5), 0)
    yield cross_entropy(draw(2, n, 4), 0.125)
    yield cross_entropy(draw(1, n, 3), 1)
    yield embedding(draw(1, 4, 3), n + 1)
    for axis in 0, 1:
        yield gather(draw(2, n, 3), axis)
        yield scatter(draw(2, n, 3), axis, 3)
    yield segments(draw(1, n + 2, 3), 1, [2, 0, n])
    yield segments(draw(2, 2, n + 1), 0, [n, 1])

    yield Case("MatMul", [draw(1, 3, 4, 2), draw(1, 3, n, 4)], lambda x, y: torch.bmm(y[0], x[0])[None])
    yield Case("MatMul", [draw(2, 1, 2, 3, n), draw(1, 2, 1, 2, 3)], lambda x, y: torch.matmul(y, x))
    for batch in 1, 2:
        args = [draw(batch, n, 3), draw(1, 4, 2, 3), draw(batch, n, 2)]
        yield Case("Bilinear", args, lambda x, w, y: F.bilinear(x, y, w[0].mT))


def floats(x: Tensor) -> list[float | str]:
    return [float(f"{v:.7g}") if math.isfinite(v) else str(v) for v in x.flatten().tolist()]


def tensor(x: Tensor) -> dict[str, Any]:
    return {"dims": list(reversed(x.shape[1:])), "batch": x.shape[0], "values": floats(x)}


def compute(case: Case) -> dict[str, Any]:
    args = [x.clone().requires_grad_() for x in case.args]
    out = case.function(*args).double()
    out_grad = draw(*out.shape, steps=2)
    if out.requires_grad:
        out.backward(out_grad)
    return {
        "op": case.op,
        "attrs": case.attrs,
        "args": [tensor(x) for x in args],
        "out": tensor(out),
        "out_grad": floats(out_grad),
        "arg_grads": [floats(torch.zeros_like(x) if x.grad is None else x.grad) for x in args],
    }


def lines() -> list[dict[str, Any]]:
    torch.manual_seed(1)
    return [compute(case) for n in (1, 3, 6) for case in cases_of_length(n)]


if __name__ == "__main__":
    PATH.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines()))
