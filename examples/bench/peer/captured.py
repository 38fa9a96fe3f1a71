"""Steps that are replayed as CUDA graphs, one for each shape of a padded minibatch.

The forward pass, the backward pass and the update are one graph, and the loss is read after it.
Capturing is not timed; padding and the copy of the indices are. On a CPU nothing is captured.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import indices
from layouts import PackedEncoder, PaddedEncoder
from padded_chart import PaddedChart
from padded_tagger import PaddedTagger
from padded_treelstm import PaddedTreeLSTM
from transformer import Transformer

# Each has pad(batch), which returns a shape and indices, and loss(shape, indices).
# In inference, an encoder's loss is its vectors.
Padded = PaddedTagger | PaddedTreeLSTM | Transformer | PaddedChart | PaddedEncoder | PackedEncoder
Shape = Any  # a model's own, and hashable


class Graph(NamedTuple):
    host: Tensor  # the indices, in pinned memory
    static: Tensor  # where the graph reads them
    graph: torch.cuda.CUDAGraph
    loss: Tensor


def capture(step: Callable[[Shape, Tensor], Tensor], shape: Shape, idx: indices.Ints) -> Graph:
    host, graph, warm = torch.from_numpy(idx).pin_memory(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    static = host.to(indices.device)
    warm.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm):
        step(shape, static)
        step(shape, static)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        loss = step(shape, static)
    return Graph(host, static, graph, loss)


def captured(
    m: Padded, rate: float, decay: float, train: bool, batches: Sequence[list[Any]]
) -> Callable[[list[Any]], float | Tensor]:
    """Returns a function that takes a step on one of the minibatches, and returns its loss."""
    on_gpu = indices.device.type == "cuda"
    # Whole tables are updated, since sparse gradients cannot be captured.
    adam = torch.optim.AdamW if decay else torch.optim.Adam
    opt = adam(m.parameters(), rate, weight_decay=decay, fused=True, capturable=on_gpu)

    def step(shape: Shape, idx: Tensor) -> Tensor:
        with torch.set_grad_enabled(train):
            loss = m.loss(shape, idx)
        if train:
            opt.zero_grad()
            loss.backward()
            opt.step()
        return loss.detach()

    start_weights = [p.detach().clone() for p in m.parameters()]
    graphs: dict[Shape, Graph] = {}
    for batch in batches if on_gpu else []:
        shape, idx = m.pad(batch)
        if shape not in graphs:
            graphs[shape] = capture(step, shape, idx)
    with torch.no_grad():  # undo the steps that capturing took
        for p, w in zip(m.parameters(), start_weights):
            p.copy_(w)
        for state in opt.state.values():
            for t in state.values():
                t.zero_()

    def replay(batch: list[Any]) -> float | Tensor:
        shape, idx = m.pad(batch)
        if not on_gpu:  # naming step also keeps the optimizer alive, whose state the graphs write
            return indices.read(step(shape, torch.from_numpy(idx)))
        host, static, graph, loss = graphs[shape]
        host.numpy()[:] = idx
        static.copy_(host, non_blocking=True)
        graph.replay()
        return indices.read(loss)

    return replay
