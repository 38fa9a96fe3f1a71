"""Index arrays, and their way to the device."""

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

Ints = npt.NDArray[np.int64]

BATCH = 64
IGNORE = -100  # the label of padding, which cross_entropy skips

device = torch.device("cpu")


def round_up(n: int, step: int) -> int:
    return -(-int(n) // step) * step


def put(*arrays: Ints) -> tuple[Tensor, ...]:
    """Host index arrays to the device, in one copy."""
    t = torch.from_numpy(np.concatenate([np.ravel(a) for a in arrays]).astype(np.int64, copy=False))
    return t.to(device, non_blocking=True).split_with_sizes([a.size for a in arrays])


def read(t: Tensor) -> float | Tensor:
    """A loss, or an encoder's vectors, to the host."""
    return t.cpu() if t.dim() else t.item()


class Pack:
    """Time-major packed layout of sequences that lie end to end in a flat array."""

    def __init__(self, lens: Ints) -> None:
        self.order = np.argsort(-lens, kind="stable")
        self.lens: Ints = lens[self.order]
        live = np.arange(self.lens[0])[:, None] < self.lens
        self.t, self.b = np.nonzero(live)
        self.sizes: Ints = live.sum(1)
        self.off: Ints = np.cumsum(self.sizes) - self.sizes
        self.flat = (np.cumsum(lens) - lens)[self.order][self.b] + self.t  # packed row -> flat position

    def mirror(self) -> Ints:
        """For each packed row, the row as far from the sequence's other end."""
        rows: Ints = self.off[self.lens[self.b] - 1 - self.t] + self.b
        return rows

    def last(self) -> Ints:
        """For each sorted sequence, its last packed row."""
        return self.off[self.lens - 1] + np.arange(len(self.lens))
