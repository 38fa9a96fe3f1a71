"""The chart parser on minibatches that are all padded to one shape."""

import numpy as np
import torch
from torch import Tensor

from chart import ENDS, LABELS, LONGEST, STARTS, Chart, log_partition, spans_of
from indices import BATCH, Ints
from padded_tagger import both_ways
from treebanks import Bracketing

T, B = LONGEST, BATCH
NODES = B * (2 * T - 1)


class PaddedChart(Chart):
    differences: Tensor  # [span, fencepost]: 1 at its end, -1 at its start
    cells: Tensor  # of the spans in the chart

    def __init__(self, words: int, fused: bool) -> None:
        super().__init__(words, False, "-")
        self.fused = fused
        eye = np.eye(T + 1, dtype=np.float32)
        self.register_buffer("differences", torch.from_numpy(eye[ENDS] - eye[STARTS]))
        self.register_buffer("cells", torch.from_numpy(STARTS * (T + 1) + ENDS))

    def pad(self, batch: list[Bracketing]) -> tuple[int, Ints]:
        lens, t = np.array([len(s.words) for s in batch]), np.arange(T)[:, None]
        words = np.zeros((B, T), np.int64)
        words[(t < lens).T] = np.concatenate([s.words for s in batch])
        mirror = np.where(t < lens, lens - 1 - t, t) * B + np.arange(B)
        i, j, label = np.concatenate([s.nodes for s in batch]).T
        gold = np.arange(NODES)  # distinct, so that the padding's gradients do not queue for one place
        gold[: len(i)] = ((spans_of(j - 1) + i) * B + np.repeat(np.arange(B), 2 * lens - 1)) * LABELS + label
        return T, np.concatenate(
            [words.T.ravel(), mirror.ravel(), (t < lens).ravel(), lens, gold, np.arange(NODES) < len(i)]
        )

    def loss(self, _: int, idx: Tensor) -> Tensor:
        words, mirror, is_word, lens, gold, is_node = idx.split([T * B, T * B, T * B, B, NODES, NODES])
        forward, backward = self.lstm.all_weights
        f, b = both_ways(self.emb(words), mirror, forward, backward, self.fused)
        posts = self.fenceposts(f.view(T, B, -1), (b * is_word[:, None]).view(T, B, -1))
        hidden = torch.addmm(self.hidden.bias.repeat(B), self.differences, posts.flatten(1)).relu_()
        scores: Tensor = self.out(hidden.view(len(ENDS) * B, -1))
        own = scores.new_zeros((T + 1) ** 2, B).index_copy(0, self.cells, scores.logsumexp(1).view(-1, B))
        gold_score: Tensor = (scores.view(-1).index_select(0, gold) * is_node).sum()
        return log_partition(own.view(T + 1, T + 1, B), lens) - gold_score
