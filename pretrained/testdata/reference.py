"""Records what transformers and sentence-transformers make of models.

    python reference.py MODEL OUT [MODEL OUT]...

MODEL is a folder or a name. The folder OUT gets expected.json and gradients.safetensors.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from sentence_transformers import CrossEncoder, SentenceTransformer

SENTENCE = "Ada Marsh sailed from Oslo to the Faroe Islands for Nordwind."
TEXTS = [SENTENCE, "", "Zoë ate 魚 [PAD] <pad> in Köln", "a dull film, " * 200]
PAIRS = [("who sailed?", SENTENCE), ("a b " * 300, "the sea " * 40)]
WORDS = ["Ada", "didn't", "sail", "."]
MAX_GRADIENTS = 30_000_000  # larger models are checked on their outputs alone
FLOAT32 = {"dtype": torch.float32}

Case = dict[str, Any]


def numbers(x: torch.Tensor) -> list[float]:
    return [float(f"{v:.7g}") for v in x.flatten().tolist()]


def forward(model: Any, inputs: Any) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Returns the hidden states, and the logits if there is a head."""
    return model.base_model(**inputs)[0][0], model(**inputs).get("logits")


def run(model: Any, inputs: Any, **case: Any) -> Case:
    hidden, logits = forward(model, inputs)
    case |= {"ids": inputs["input_ids"][0].tolist(), "hidden": numbers(hidden)}
    return case if logits is None else case | {"logits": numbers(logits)}


def encoder_cases(model: Any, tokenizer: Any) -> list[Case]:
    def encode(*texts: Any, **options: Any) -> Any:
        return tokenizer(*texts, truncation=True, return_tensors="pt", **options)

    words = encode([" " + word for word in WORDS], is_split_into_words=True)  # as by add_prefix_space
    starts = [words.word_ids().index(i) for i in range(len(WORDS))]
    return [
        *(run(model, encode(text), text=text) for text in TEXTS),
        *(run(model, encode(a, b), text=a, second=b) for a, b in PAIRS),
        run(model, words, words=WORDS, hiddenWords=numbers(forward(model, words)[0][starts])),
    ]


def save_gradients(model: Any, tokenizer: Any, path: Path) -> None:
    """The loss is the sum of cos(i) times element i of the output for SENTENCE.

    The model becomes float64, since in float32 its own rounding is as large as that of the code under test.
    """
    hidden, logits = forward(model.double(), tokenizer(SENTENCE, truncation=True, return_tensors="pt"))
    output = (hidden if logits is None else logits).flatten()
    (output * torch.arange(len(output)).double().cos().float()).sum().backward()
    gradients = {name: torch.zeros_like(p) if p.grad is None else p.grad for name, p in model.named_parameters()}
    save_file({name: gradient.float() for name, gradient in gradients.items()}, path)


def embeddings(embedder: Any) -> list[Case]:
    prompts = [None, *(name for name, text in embedder.prompts.items() if text)]
    return [
        {
            "text": text,
            "prompt": prompt,
            "vector": numbers(embedder.encode(text, prompt_name=prompt, convert_to_tensor=True)),
        }
        for prompt in prompts
        for text in TEXTS
    ]


def classes(name: str, model: Any, tokenizer: Any) -> list[Case]:
    if model.config.num_labels == 1:
        ranker = CrossEncoder(name, model_kwargs=FLOAT32)
        return [{"text": a, "second": b, "scores": [float(ranker.predict((a, b)))]} for a, b in PAIRS]
    classify = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
    scores = {c["label"]: c["score"] for c in classify(SENTENCE, top_k=None, truncation=True)}
    return [{"text": SENTENCE, "scores": [scores[model.config.id2label[i]] for i in range(len(scores))]}]


def entities(model: Any, tokenizer: Any) -> list[Case]:
    find = transformers.pipeline("token-classification", model=model, tokenizer=tokenizer, aggregation_strategy="first")

    def entity(text: str, e: Any) -> Case:
        start, end = (len(text[: e[key]].encode()) for key in ("start", "end"))
        return {"label": e["entity_group"], "start": start, "end": end, "score": float(e["score"])}

    texts = [SENTENCE, "Zoë Brandt left Köln for São Paulo."]
    return [{"text": text, "entities": [entity(text, e) for e in find(text)]} for text in texts]


def describe(name: str, out: Path) -> None:
    kind = transformers.AutoConfig.from_pretrained(name).architectures[0]
    if kind.endswith("Classification"):
        model, report = getattr(transformers, kind).from_pretrained(name, output_loading_info=True, **FLOAT32)
        if report["missing_keys"]:
            raise ValueError(f"{name} lacks {report['missing_keys']}")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        cases = entities(model, tokenizer) if "ForToken" in kind else classes(name, model, tokenizer)
    else:
        embedder = SentenceTransformer(name, model_kwargs=FLOAT32)
        model, tokenizer, cases = embedder[0].auto_model, embedder.tokenizer, embeddings(embedder)
        if embedder.default_prompt_name:
            tokenizer = with_prompt(tokenizer, embedder.prompts[embedder.default_prompt_name])
    with torch.no_grad():
        cases += encoder_cases(model.eval(), tokenizer)
    out.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(case, ensure_ascii=False, separators=(",", ":")) for case in cases)
    (out / "expected.json").write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
    if model.num_parameters() < MAX_GRADIENTS:
        save_gradients(model, tokenizer, out / "gradients.safetensors")


def with_prompt(tokenizer: Any, prompt: str) -> Any:
    return lambda first, *rest, **options: tokenizer(
        prompt + first if isinstance(first, str) else first, *rest, **options
    )


if __name__ == "__main__":
    for model_name, folder in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        describe(model_name, Path(folder))
