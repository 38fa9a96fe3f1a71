"""The chart parser: a score for every span, and the inside algorithm over them.

A span's features are the difference of two fenceposts, (f[j], -b[j]) - (f[i], -b[i]). The batched
forms therefore apply the first matrix to the fenceposts, and subtract afterwards.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bilstm import BILSTMS
from indices import BATCH, Pack, put
from treebanks import Bracketing

LONGEST = 25  # words in a sentence
SIZE, LABELS = 128, 5

# All spans, ordered by their ends, so that a shorter sentence's come first.
ENDS, STARTS = np.tril_indices(LONGEST + 1, -1)


def spans_of(words: Any) -> Any:
    """The number of spans of so many words. The span [i, j) has the place spans_of(j - 1) + i."""
    return words * (words + 1) // 2


def stripes(chart: Tensor, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """Views [start, split, B] of a contiguous chart: the spans of a width, their left parts and their right parts."""
    S, _, B = chart.shape
    n, diagonal = S - width, (S + 1) * B
    return (
        chart.as_strided((n, 1, B), (diagonal, B, 1), width * B),
        chart.as_strided((n, width - 1, B), (diagonal, B, 1), B),
        chart.as_strided((n, width - 1, B), (diagonal, S * B, 1), (S + width) * B),
    )


class Inside(torch.autograd.Function):
    """From the spans' own scores [start, end, B] to their inside scores, a width at a time and in place."""

    @staticmethod
    def forward(ctx: Any, own: Tensor) -> Tensor:
        chart, ctx.shares = own.clone(memory_format=torch.contiguous_format), []
        for width in range(2, len(chart)):
            whole, left, right = stripes(chart, width)
            splits = left + right
            shares = splits.log_softmax(1)
            whole.add_(splits[:, :1]).sub_(shares[:, :1])  # logsumexp, in fewer launches
            ctx.shares.append(shares)
        return chart

    @staticmethod
    def backward(ctx: Any, dchart: Tensor) -> Tensor:
        dchart = dchart.clone(memory_format=torch.contiguous_format)
        if ctx.shares:
            torch._foreach_exp_(ctx.shares)
        for width in reversed(range(2, len(dchart))):
            whole, left, right = stripes(dchart, width)
            left.addcmul_(ctx.shares[width - 2], whole)
            right.addcmul_(ctx.shares[width - 2], whole)
        return dchart


def log_partition(own: Tensor, lens: Tensor) -> Tensor:
    """The sum over a minibatch."""
    chart: Tensor = Inside.apply(own)
    return chart[0].gather(0, lens[None]).sum()


class Chart(nn.Module):
    def __init__(self, words: int, sparse: bool, how: str) -> None:
        super().__init__()
        self.how = how
        self.emb = nn.Embedding(words, SIZE, sparse=sparse)
        self.lstm = nn.LSTM(SIZE, SIZE, bidirectional=True)
        self.hidden, self.out = nn.Linear(2 * SIZE, SIZE), nn.Linear(SIZE, LABELS)

    def one(self, t: Bracketing) -> Tensor:
        n = len(t.words)
        f, b = self.lstm(self.emb(put(t.words)[0]))[0].chunk(2, 1)
        f, b = F.pad(f, (0, 0, 1, 0)), F.pad(b, (0, 0, 0, 1))
        scores: dict[tuple[int, int], Tensor] = {}
        inside: dict[tuple[int, int], Tensor] = {}
        for width in range(1, n + 1):
            for i in range(n - width + 1):
                j = i + width
                scores[i, j] = self.out(self.hidden(torch.cat([f[j] - f[i], b[i] - b[j]])).relu())
                splits = [inside[i, k] + inside[k, j] for k in range(i + 1, j)]
                inside[i, j] = scores[i, j].logsumexp(0) + (torch.stack(splits).logsumexp(0) if splits else 0)
        return inside[0, n] - sum(scores[i, j][label] for i, j, label in t.nodes.tolist())

    def naive(self, batch: list[Bracketing]) -> Tensor:
        return torch.stack([self.one(t) for t in batch]).sum()

    def fenceposts(self, f: Tensor, b: Tensor) -> Tensor:
        """From the states at the words [T, B, SIZE], b being zero in the padding, to [T+1, B, SIZE]."""
        posts = torch.cat([F.pad(f, (0, 0, 0, 0, 1, 0)), F.pad(-b, (0, 0, 0, 0, 0, 1))], 2)
        return F.linear(posts, self.hidden.weight)

    def expert(self, batch: list[Bracketing]) -> Tensor:
        # The chart is padded, but only real spans are scored. They lie sentence after sentence.
        lens = np.array([len(t.words) for t in batch])
        pk, T, B, count = Pack(lens), int(lens.max()), BATCH, spans_of(lens)
        owner, first = np.repeat(np.arange(B), count), np.cumsum(count) - count
        place = np.arange(len(owner)) - first[owner]
        start, end = STARTS[place], ENDS[place]
        i, j, label = np.concatenate([t.nodes for t in batch]).T
        words, rows, starts, ends, cells, gold, roots = put(
            np.concatenate([t.words for t in batch])[pk.flat],
            pk.t * B + pk.order[pk.b],
            start * B + owner,
            end * B + owner,
            (start * (T + 1) + end) * B + owner,
            (np.repeat(first, 2 * lens - 1) + spans_of(j - 1) + i) * LABELS + label,
            lens,
        )
        h = BILSTMS[self.how](self.lstm, self.emb(words), pk)
        f, b = h.new_zeros(T * B, 2 * SIZE).index_copy_(0, rows, h).view(T, B, -1).chunk(2, 2)
        posts = self.fenceposts(f, b).flatten(0, 1)
        hidden = (posts + self.hidden.bias).index_select(0, ends).add_((-posts).index_select(0, starts))
        scores: Tensor = self.out(hidden.relu_())
        own = h.new_zeros((T + 1) ** 2 * B).index_copy_(0, cells, scores.logsumexp(1))
        return log_partition(own.view(T + 1, T + 1, B), roots) - scores.view(-1).index_select(0, gold).sum()
