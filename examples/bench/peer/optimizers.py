"""The optimizers of eager steps."""

import torch
from torch import nn


def optimizers(m: nn.Module, rate: float, decay: float, sparse: bool) -> list[torch.optim.Optimizer]:
    """Adam, or AdamW if there is a decay. Sparse tables change only in the rows that a step touched."""
    tables = [p for n, p in m.named_parameters() if sparse and "emb" in n]
    rest = [p for n, p in m.named_parameters() if not (sparse and "emb" in n)]
    dense = (torch.optim.AdamW if decay else torch.optim.Adam)(rest, rate, weight_decay=decay, fused=True)
    if not tables:
        return [dense]

    def decay_rows(*_: object) -> None:
        for p in tables:
            assert p.grad is not None
            p.grad = p.grad.coalesce()
            p.data[p.grad.indices()[0]] *= 1 - rate * decay

    by_rows = torch.optim.SparseAdam(tables, rate)
    if decay:
        by_rows.register_step_pre_hook(decay_rows)
    return [dense, by_rows]
