"""The transformer that labels a sentence. A minibatch is padded and masked."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from indices import BATCH, Ints, put, round_up
from treebanks import Tree


class Transformer(nn.Module):
    def __init__(self, words: int, sparse: bool) -> None:
        super().__init__()
        self.emb, self.pos = nn.Embedding(words, 128, sparse=sparse), nn.Parameter(torch.randn(64, 128) * 0.1)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(128, 4, 512, 0.0, "gelu", batch_first=True, norm_first=True) for _ in range(2)
        )
        self.out = nn.Linear(128, 5)

    def one(self, t: Tree) -> Tensor:
        words, label = put(t.words, t.label[-1:])
        x = (self.emb(words) + self.pos[: len(words)])[None]
        for layer in self.layers:
            x = layer(x)
        return F.cross_entropy(self.out(x.mean(1)), label)

    def naive(self, batch: list[Tree]) -> Tensor:
        return torch.stack([self.one(t) for t in batch]).sum()

    def expert(self, batch: list[Tree]) -> Tensor:
        T, idx = self.pad(batch)
        return self.loss(T, put(idx)[0])

    def pad(self, batch: list[Tree]) -> tuple[int, Ints]:
        lens = np.array([len(t.words) for t in batch])
        T = round_up(lens.max(), 8)
        words = np.zeros((BATCH, T), np.int64)
        words[np.arange(T) < lens[:, None]] = np.concatenate([t.words for t in batch])
        return T, np.concatenate([words.ravel(), lens, [t.label[-1] for t in batch]])

    def loss(self, T: int, idx: Tensor) -> Tensor:
        words, lens, label = idx.split([BATCH * T, BATCH, BATCH])
        pad = torch.arange(T, device=idx.device) >= lens[:, None]
        x = self.emb(words.view(BATCH, T)) + self.pos[:T]
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=pad)
        mean = x.masked_fill(pad[..., None], 0).sum(1) / lens[:, None]
        return F.cross_entropy(self.out(mean), label, reduction="sum")
