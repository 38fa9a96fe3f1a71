"""The Tree-LSTM on minibatches that are padded to a few shapes."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from indices import IGNORE, Ints, round_up
from treebanks import Tree
from treelstm import TreeLSTM


def cell(z: Tensor, cs: Tensor) -> Tensor:
    i, o, u, fl, fr = z.chunk(5, 1)
    c = i.sigmoid() * u.tanh() + fl.sigmoid() * cs[:, 0] + fr.sigmoid() * cs[:, 1]
    return torch.stack([o.sigmoid() * c.tanh(), c], 1)


class PaddedTreeLSTM(TreeLSTM):
    """Each level has a fixed number of rows: the most that any of some minibatches needs."""

    def __init__(self, words: int, fused: bool, batches: list[list[Tree]]) -> None:
        super().__init__(words, False, True)
        self.cell = torch.compile(cell, dynamic=True) if fused else cell
        heights = [np.concatenate([t.height for t in b]) for b in batches]
        levels = round_up(max(h.max() for h in heights) + 1, 2)
        most = np.max([np.bincount(h, minlength=levels) for h in heights], 0)
        self.first = np.cumsum([0, *(round_up(max(n, 1), 8) for n in most)])  # row of each level

    def pad(self, batch: list[Tree]) -> tuple[int, Ints]:
        size = np.array([len(t.label) for t in batch])
        base = np.repeat(np.cumsum(size) - size, size)
        words, label, left, right, height = (np.concatenate(a) for a in zip(*batch))
        L, count, order = round_up(height.max() + 1, 2), np.bincount(height), np.argsort(height, kind="stable")
        row = np.empty(len(label), np.int64)
        row[order] = np.arange(len(label)) + (self.first[: len(count)] - np.cumsum(count) + count)[height[order]]
        n, inner = self.first[L], height > 0
        idx = np.zeros((3, n), np.int64)
        idx[0] = IGNORE
        idx[0, row], idx[1, row[~inner]] = label, words
        idx[1, row[inner]], idx[2, row[inner]] = row[(left + base)[inner]], row[(right + base)[inner]]
        return L, idx.ravel()

    def loss(self, L: int, idx: Tensor) -> Tensor:
        label, a, b = idx.view(3, -1)
        first, kids = self.first.tolist(), torch.stack([a, b], 1)
        io, u = F.linear(self.emb(a[: first[1]]), self.ww, self.wb).split([512, 256], 1)
        i, o = io.sigmoid().chunk(2, 1)
        c = i * u.tanh()
        # One product gives all five gates: the forget gates' weights lie on a block diagonal.
        w = torch.cat([self.uw, torch.block_diag(self.fw[0].t(), self.fw[1].t())])
        bias = torch.cat([self.ub, self.fb.view(-1)])
        states = torch.cat([torch.stack([o * c.tanh(), c], 1), c.new_zeros(first[L] - first[1], 2, 256)])
        for lv in range(1, L):
            below = states.index_select(0, kids[first[lv] : first[lv + 1]].view(-1)).view(-1, 2, 2, 256)
            z = F.linear(below[:, :, 0].reshape(-1, 512), w, bias)
            states[first[lv] : first[lv + 1]] = self.cell(z, below[:, :, 1])
        return F.cross_entropy(self.out(states[:, 0]), label, reduction="sum")
