"""Batching by hand must not change what a workload computes."""

import pathlib
import tempfile
import unittest
from unittest import mock

import torch
from torch import Tensor

import bench

SENTENCES = [
    "the cat sat",
    "the dog chased the cat down the hill",
    "run",
    "the end of the day",
    "a b c d e f g h i j k l",
]
TREES = ["(1 (2 a) (3 b))", "(4 c)", "(0 (1 (2 a) (2 d)) (3 (2 e) (4 (3 b) (2 c))))"]


def conllu(sentence: str) -> str:
    return "".join(f"{i + 1}\t{word}\t_\tT{len(word)}\n" for i, word in enumerate(sentence.split())) + "\n"


def lstm_cell(z: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    i, f, u, o = z.chunk(4, 1)
    c = f.sigmoid() * c + i.sigmoid() * u.tanh()
    return o.sigmoid() * c.tanh(), c


# PyTorch has the fused cell only for GPUs. Here its workspace is the gates' inputs.
def fused_forward(x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return *lstm_cell(x + h, c), x + h


def fused_backward(dh: Tensor, dc: Tensor, c: Tensor, _: Tensor, z: Tensor, __: bool) -> tuple[Tensor | None, ...]:
    return *torch.autograd.functional.vjp(lstm_cell, (z, c), (dh, dc))[1], None


class Variants(unittest.TestCase):
    def test_losses_agree(self) -> None:
        folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "ewt").write_text("".join(map(conllu, SENTENCES)))
        (folder / "sst").write_text("\n".join(TREES))
        self.enterContext(mock.patch.object(torch.ops.aten, "_thnn_fused_lstm_cell", fused_forward))
        self.enterContext(mock.patch.object(torch.ops.aten, "_thnn_fused_lstm_cell_backward_impl", fused_backward))
        self.enterContext(mock.patch("torch.compile", lambda f, **_: f))  # it would need a C++ compiler
        # The second step's loss depends on the first step's gradients.
        flags = "--mode naive,expert,captured --lstm packed,bucket,manual --cell stock,fused --warmup 0 --steps 2 all"
        a = bench.parse(["--ewt", str(folder / "ewt"), "--sst", str(folder / "sst"), *flags.split()])
        for workload in a.workloads:
            naive, *others = bench.variants(a, workload)
            want = bench.run(a, naive).losses
            for v in others:
                with self.subTest(v):
                    for got, loss in zip(bench.run(a, v).losses, want):
                        self.assertAlmostEqual(got / loss, 1, places=3)
