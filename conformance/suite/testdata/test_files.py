"""Holds pytorch.jsonl to PyTorch. The Go tests hold every device to that file."""

import json
import unittest

import numpy as np

import make_pytorch


class PyTorchFile(unittest.TestCase):
    def assert_close(self, got: object, want: object) -> None:
        if isinstance(got, dict) and isinstance(want, dict):
            self.assert_close(sorted(got.items()), sorted(want.items()))
        elif isinstance(got, list | tuple) and isinstance(want, list | tuple):
            for pair in zip(got, want, strict=True):
                self.assert_close(*pair)
        elif isinstance(got, float) and isinstance(want, float):
            np.testing.assert_allclose(got, want, rtol=2e-6, atol=1e-12)
        else:
            self.assertEqual(got, want)

    def test_the_file_is_what_the_script_computes(self) -> None:
        found = [json.loads(line) for line in make_pytorch.PATH.read_text().splitlines()]
        self.assert_close(found, make_pytorch.lines())
