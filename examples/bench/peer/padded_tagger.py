"""The BiLSTM tagger on minibatches that are padded to a few shapes."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from indices import BATCH, IGNORE, Ints, round_up
from tagger import Tagger
from treebanks import Sent

side: torch.cuda.Stream | None = None  # on a GPU, where cuDNN runs the backward direction


class FusedRecur(torch.autograd.Function):
    """Both directions over gate inputs g [T,2,B,4H]: two launches a time step, and one product for dWh."""

    @staticmethod
    def forward(ctx: Any, g: Tensor, wh: Tensor) -> Tensor:
        T, B, H = g.shape[0], BATCH, wh.shape[2]
        h = c = g.new_zeros(2 * B, H)
        hs, cs, works, wt = [h], [c], [], wh.transpose(1, 2)
        for t in range(T):
            z = torch.bmm(h.view(2, B, H), wt)
            h, c, work = torch.ops.aten._thnn_fused_lstm_cell(g[t].view(2 * B, -1), z.view(2 * B, -1), c)
            hs.append(h)
            cs.append(c)
            works.append(work)
        states = torch.stack(hs).view(T + 1, 2, B, H)
        ctx.kept = wh, states.detach(), cs, works
        return states[1:]

    @staticmethod
    def backward(ctx: Any, dh: Tensor) -> tuple[Tensor, Tensor]:
        wh, hs, cs, works = ctx.kept
        T, B, H = dh.shape[0], BATCH, wh.shape[2]
        dh, dc, dgs = dh.clone(memory_format=torch.contiguous_format), torch.zeros_like(cs[0]), []
        for t in reversed(range(T)):
            dg, dc, _ = torch.ops.aten._thnn_fused_lstm_cell_backward_impl(
                dh[t].view(2 * B, H), dc, cs[t], cs[t + 1], works[t], False
            )
            dgs.append(dg)
            if t:
                dh[t - 1].baddbmm_(dg.view(2, B, -1), wh)
        dg = torch.stack(dgs[::-1]).view(T, 2, B, -1)
        return dg, torch.einsum("tdbg,tdbh->dgh", dg, hs[:-1])


def two_streams(x: Tensor, xr: Tensor, f: list[nn.Parameter], r: list[nn.Parameter]) -> tuple[Tensor, Tensor]:
    """Both directions by the stock LSTM, side by side."""
    zero = x.new_zeros(1, BATCH, f[1].shape[1])

    def lstm(v: Tensor, w: list[nn.Parameter]) -> Tensor:
        return torch.lstm(v, (zero, zero), tuple(w), True, 1, 0.0, torch.is_grad_enabled(), False, False)[0]

    if side is None:
        return lstm(x, f), lstm(xr, r)
    main = torch.cuda.current_stream()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        hr = lstm(xr, r)
    hf = lstm(x, f)
    main.wait_stream(side)
    return hf, hr


def both_ways(
    x: Tensor, mirror: Tensor, f: list[nn.Parameter], r: list[nn.Parameter], fused: bool
) -> tuple[Tensor, Tensor]:
    """One layer over time-major rows. Returns each direction's rows."""
    T, B, xr = len(x) // BATCH, BATCH, x.index_select(0, mirror)
    if fused:
        g = torch.stack([F.linear(v, w[0], w[2] + w[3]).view(T, B, -1) for v, w in ((x, f), (xr, r))], 1)
        hf, hr = FusedRecur.apply(g, torch.stack([f[1], r[1]])).unbind(1)
    else:
        hf, hr = two_streams(x.view(T, B, -1), xr.view(T, B, -1), f, r)
    return hf.reshape(T * B, -1), hr.reshape(T * B, -1).index_select(0, mirror)


class PaddedTagger(Tagger):
    """Sentences are padded at the end, and mirrored for the backward direction."""

    def __init__(self, words: int, fused: bool) -> None:
        super().__init__(words, 0, False, "-")
        self.fused = fused

    def pad(self, batch: list[Sent]) -> tuple[int, Ints]:
        lens = np.array([len(s.words) for s in batch])
        T, B = round_up(lens.max(), 4), BATCH
        t = np.arange(T)[:, None]
        live = (t < lens).T
        words, tags = np.zeros((B, T), np.int64), np.full((B, T), IGNORE)
        words[live], tags[live] = np.concatenate([s.words for s in batch]), np.concatenate([s.tags for s in batch])
        mirror = np.where(t < lens, lens - 1 - t, t) * B + np.arange(B)
        return T, np.concatenate([words.T.ravel(), tags.T.ravel(), mirror.ravel()])

    def loss(self, T: int, idx: Tensor) -> Tensor:
        words, tags, mirror = idx.view(3, -1)
        x, weights = self.emb(words), self.lstm.all_weights
        for f, r in zip(weights[::2], weights[1::2]):
            x = torch.cat(both_ways(x, mirror, f, r, self.fused), 1)
        return F.cross_entropy(self.out(x), tags, reduction="sum")
