"""Make the tiny folders beside this script, each with Python's results in it."""

import json
import math
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors
from tokenizers import pre_tokenizers as pre
from transformers import Qwen2Tokenizer

import reference

HERE = Path(__file__).parent
TEXT = "the cat cats sat on mat and it washed then two cafe aaaa aaa 123 dog 's"
WORDS = TEXT.split()
LETTERS = "abcdefghijklmnopqrstuvwxyzT12345,'!?é東\u03bf\u03b4\u03c3\u1112\u1161\u11ab"
BERT_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
ROBERTA_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]
WORD_PIECES = list(dict.fromkeys([*BERT_TOKENS, *LETTERS, *WORDS, "un", "##washed"]))
WORD_PIECES += [f"##{c}" for c in LETTERS]


def numbered(tokens: list[str]) -> dict[str, int]:
    """Give each distinct token the next id."""
    return {token: i for i, token in enumerate(dict.fromkeys(tokens))}


def byte_pairs() -> tuple[dict[str, int], list[tuple[str, str]]]:
    """Return byte-level tokens, and merges that build each word from its halves."""

    def halves(word: str) -> Iterator[tuple[str, str]]:
        if middle := len(word) // 2:
            yield from halves(word[:middle])
            yield from halves(word[middle:])
            yield word[:middle], word[middle:]

    words = [*WORDS, "ĠĠ", "ĊĊ", "Ã©", "!Ċ", "'LL"]
    merges = list(dict.fromkeys(merge for word in words for merge in halves(word)))
    merges += [("Ġ", word) for word in WORDS]
    tokens = [*ROBERTA_TOKENS, *sorted(pre.ByteLevel.alphabet()), *map("".join, merges)]
    return numbered(tokens), merges


def unigram(extra: list[str]) -> models.Unigram:
    """Score the short pieces of the words by how often they occur."""
    marked = [f"▁{word}" for word in WORDS]
    counts = Counter(w[i : i + n] for w in marked for n in (1, 2, 4) for i in range(len(w)))
    counts.update([*LETTERS, *extra])
    scores = [(piece, math.log(n / counts.total())) for piece, n in counts.items()]
    return models.Unigram([(t, 0.0) for t in ROBERTA_TOKENS] + scores, 3, bool(extra))


def chars_map(rules: dict[str, str]) -> bytes:
    """Compile replacements into SentencePiece's double-array trie."""
    units = {0: 0}
    bases: set[int] = set()
    replacements = bytearray()

    def place(node: int, suffixes: dict[bytes, str]) -> None:
        labels = sorted({key[0] if key else 0 for key in suffixes})
        free = (b for b in range(256, 512) if all(b ^ c not in units for c in labels))
        base = next(b for b in free if b not in bases)
        bases.add(base)
        units[node] |= (node ^ base) << 10
        units.update({base ^ c: c for c in labels})
        if b"" in suffixes:
            units[node] |= 1 << 8
            units[base] = 1 << 31 | len(replacements)
            replacements.extend(suffixes[b""].encode() + b"\0")
        for c in filter(None, labels):
            place(base ^ c, {k[1:]: v for k, v in suffixes.items() if k[:1] == bytes([c])})

    place(0, {key.encode(): value for key, value in rules.items()})
    return struct.pack("<513I", 4 * 512, *(units.get(i, 0) for i in range(512))) + replacements


def bert() -> Tokenizer:
    """WordPiece, with every kind of added token."""
    t = Tokenizer(models.WordPiece(numbered(WORD_PIECES), max_input_chars_per_word=20))
    t.normalizer = normalizers.BertNormalizer()
    t.pre_tokenizer = pre.BertPreTokenizer()
    t.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    t.add_special_tokens([*BERT_TOKENS, AddedToken("<r>", rstrip=True, normalized=False)])
    t.add_tokens([AddedToken("DOG", single_word=True), AddedToken("<mask>", lstrip=True)])
    return t


def roberta() -> Tokenizer:
    """Byte-level BPE whose spans leave out spaces."""
    t = Tokenizer(models.BPE(*byte_pairs()))
    t.pre_tokenizer = pre.ByteLevel(add_prefix_space=False)
    t.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), True, False)
    t.add_special_tokens([*ROBERTA_TOKENS, AddedToken("<mask>", lstrip=True)])
    return t


def qwen() -> Tokenizer:
    """Qwen's steps as transformers sets them up, ending a text as its embedder does."""
    t: Tokenizer = Qwen2Tokenizer(*byte_pairs()).backend_tokenizer
    end = "<|endoftext|>"
    template = processors.TemplateProcessing(f"$A {end}", f"$A $B {end}", [(end, t.token_to_id(end))])
    t.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), template])
    return t


def xlm_roberta() -> Tokenizer:
    """Unigram behind a character map."""
    t = Tokenizer(unigram([]))
    rules = {
        "\x01": "",
        "\u00a0": " ",
        "ﬁ": "fi",
        "½": "1/2",
        "i\u0308": "é",
        "\uff22": "b",
    }
    t.normalizer = normalizers.Precompiled(chars_map(rules))
    t.pre_tokenizer = pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace()])
    t.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 0), ("</s>", 2)]
    )
    t.add_special_tokens([*ROBERTA_TOKENS, AddedToken("<mask>", lstrip=True)])
    return t


def byte_fallback() -> Tokenizer:
    """Unigram that spells some unknown characters, with newer converters' steps."""
    t = Tokenizer(unigram([f"<0x{b:02X}>" for b in range(0xC0, 0xD0)] + ["<0x9F>", "<0x3B>"]))
    spaces = normalizers.Replace(Regex(r"\s{2,}"), "▁")
    t.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Strip(), spaces])
    t.pre_tokenizer = pre.Sequence(
        [
            pre.Metaspace(prepend_scheme="first"),
            pre.Digits(),
            pre.Punctuation("contiguous"),
        ]
    )
    t.add_special_tokens(ROBERTA_TOKENS)
    return t


def affixes() -> Tokenizer:
    """BPE over characters, with the options and steps that no other folder has."""
    tokens = [f"{p}{c}{s}" for p in ("", "##") for c in "acehst" for s in ("", "</w>")]
    merges = [("t", "##h"), ("##a", "##t</w>"), ("th", "##e</w>")]
    vocab = numbered(["<unk>", *tokens, "th", "##at</w>", "the</w>", "cats"])
    model = models.BPE(
        vocab,
        merges,
        unk_token="<unk>",
        continuing_subword_prefix="##",
        end_of_word_suffix="</w>",
        fuse_unk=True,
        ignore_merges=True,
    )
    t = Tokenizer(model)
    steps = [normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]
    t.normalizer = normalizers.Sequence([*steps, normalizers.Prepend("c"), normalizers.Replace("w", "hh")])
    t.pre_tokenizer = pre.Sequence(
        [
            pre.Whitespace(),
            pre.Split("s", "merged_with_previous"),
            pre.Split(Regex(r"[^\d]+"), "removed", invert=True),
        ]
    )
    return t


def save(name: str, files: dict[str, object]) -> None:
    """Write a folder, and what Python makes of it."""
    folder = HERE / name
    folder.mkdir(exist_ok=True)
    for file, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / file).write_text(text + "\n", encoding="utf-8")
    load = reference.load_configured if "tokenizer_config.json" in files else reference.load
    reference.write(folder / "results.jsonl", reference.standard_cases(load(folder)))


def main() -> None:
    """Write all folders."""
    for make in (bert, roberta, qwen, xlm_roberta, byte_fallback, affixes):
        save(make.__name__, {"tokenizer.json": make().to_str()})
    save(
        "prefix_space",
        {
            "tokenizer.json": roberta().to_str(),
            "tokenizer_config.json": {
                "tokenizer_class": "RobertaTokenizer",
                "add_prefix_space": True,
            },
        },
    )
    save(
        "bare_vocab",
        {
            "vocab.txt": "\n".join(WORD_PIECES),
            "tokenizer_config.json": {
                "tokenizer_class": "BertTokenizer",
                "do_lower_case": False,
                "model_max_length": 64,
            },
            "special_tokens_map.json": {"additional_special_tokens": ["<r>"]},
            "added_tokens.json": {
                "hotdog": len(WORD_PIECES),
                "<r>": len(WORD_PIECES) + 1,
            },
        },
    )


if __name__ == "__main__":
    main()
