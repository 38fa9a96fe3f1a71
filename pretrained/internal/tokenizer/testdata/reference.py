"""Write what Python's tokenizers make of some texts, for TestPublished to compare.

    reference.py FOLDER RESULTS [--texts FILE]... [--random N] [--code-points]

A FILE has a text on each line, or is a CoNLL-U file; it may be gzipped.
"""

import argparse
import gzip
import json
import random
import sys
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from tokenizers import Tokenizer

TEXTS = [
    "",
    " ",
    "The cats sat on the unwashed mat, and it's 12345 o'clock; THEY'LL go!",
    "  two  spaces\tand a tab \n\n  then\r\nlines?!\n ",
    "Café nai\u0308ve İstanbul ΟΔΟΣ ﬁn ½ a\u0301\u0323\u0302 \u1112\u1161\u11ab",
    "東京タワー 한국어 مَرْحَبًا नमस्ते \uff21\uff22\u0301",
    "\U0001f44d\U0001f3fd \U0001f468\u200d\U0001f469 \u2764\ufe0f",
    "\x01a\x00b\x7f \u200bc\u00add\ufeff\ufffd\u00a0e\u3000\u2581fĠ ½\x01g",
    "[CLS]the [MASK] cat[SEP] [mask] <s>a  <mask>  b</s><|endoftext|> <unk>",
    "a Dog, dogs hotdog dog_ <r>  sat <r>",
    "aaaaaaaaaaaaaaaaaaaaaaa the",
]
PAIRS = [("the cat sat on the mat", "it sat"), ("a b c d e f g h", "a b c d e f g")]

Case = dict[str, object]


def load(folder: Path) -> Tokenizer:
    """Open tokenizer.json as it is, or let transformers build on vocab.txt."""
    if (folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    return load_configured(folder)


def load_configured(folder: Path) -> Tokenizer:
    """Open a folder as transformers does."""
    from transformers import AutoTokenizer  # slow to import

    tokenizer: Tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    return tokenizer


def encode(tokenizer: Tokenizer, texts: tuple[str, ...], limit: int = 0) -> Case:
    """Encode a text or a pair. Spans are in bytes, where Python counts characters."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    result = tokenizer.encode(*texts)
    truncated = 0 < limit < len(result)
    if limit:
        tokenizer.enable_truncation(limit)
        result = tokenizer.encode(*texts)
    starts = [[0, *accumulate(len(c.encode()) for c in text)] for text in texts]
    # Without a post-processor, the sequence of a pair's token is only in its type.
    sequences = result.sequence_ids if tokenizer.post_processor else result.type_ids
    spans = [
        starts[sequence or 0][offset]
        for sequence, offsets in zip(sequences, result.offsets, strict=True)
        for offset in offsets
    ]
    return {
        "texts": texts,
        "limit": limit,
        "ids": result.ids,
        "types": result.type_ids,
        "spans": spans,
        "words": [-1 if word is None else word for word in result.word_ids],
        "truncated": truncated,
    }


def standard_cases(tokenizer: Tokenizer) -> Iterator[Case]:
    """Yield the awkward texts, and pairs and texts that are cut."""
    for text in TEXTS:
        yield encode(tokenizer, (text,))
    yield encode(tokenizer, (TEXTS[2] * 8,), 7)
    yield encode(tokenizer, PAIRS[0])
    for pair in PAIRS:
        yield encode(tokenizer, pair, 12)
        yield encode(tokenizer, pair[::-1], 13)
    for limit in (8, 9):  # one of them leaves an odd place, for the longer text
        yield encode(tokenizer, ("a " * 301, "b " * 300), limit)


def random_cases(tokenizer: Tokenizer, count: int) -> Iterator[Case]:
    """Yield texts and pairs made of scraps of the awkward ones, with random limits."""
    rng = random.Random(1)
    source = "".join(TEXTS)

    def text() -> str:
        starts = rng.choices(range(len(source)), k=rng.choice([1, 3, 10, 100]))
        return "".join(source[i : i + rng.choice([1, 1, 2, 12])] for i in starts)

    for _ in range(count):
        texts = tuple(text() for _ in range(rng.choice([1, 1, 2])))
        yield encode(tokenizer, texts, rng.choice([0, rng.randrange(6, 40)]))


def code_points() -> Iterator[str]:
    """Yield every character, between letters and after a space."""
    points = [chr(c) for c in range(sys.maxunicode + 1) if not 0xD800 <= c < 0xE000]
    for i in range(0, len(points), 64):
        yield " ".join(f"a{c}b {c}" for c in points[i : i + 64])


def read_texts(path: Path) -> list[str]:
    """Return the lines of a file, or the sentences of a CoNLL-U file."""
    data = path.read_bytes()
    lines = (gzip.decompress(data) if path.suffix == ".gz" else data).decode().split("\n")
    if ".conllu" not in path.suffixes:
        return lines
    mark = "# text = "
    return [line.removeprefix(mark) for line in lines if line.startswith(mark)]


def write(path: Path, cases: Iterable[Case]) -> None:
    """Write a case on each line."""
    with path.open("w") as out:
        for case in cases:
            print(json.dumps(case, separators=(",", ":")), file=out)


def main() -> None:
    """Write the results for the folder on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--texts", type=Path, action="append", default=[])
    parser.add_argument("--random", type=int, default=1000)
    parser.add_argument("--code-points", action="store_true")
    args = parser.parse_args()
    tokenizer = load(args.folder)

    def cases() -> Iterator[Case]:
        yield from standard_cases(tokenizer)
        yield from random_cases(tokenizer, args.random)
        for texts in [
            *map(read_texts, args.texts),
            code_points() if args.code_points else [],
        ]:
            yield from (encode(tokenizer, (text,)) for text in texts)

    write(args.results, cases())


if __name__ == "__main__":
    main()
