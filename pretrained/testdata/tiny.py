"""Writes the tiny random models under models/, each with what Python makes of it."""

import json
import shutil
import string
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from reference import describe

ROOT = Path(__file__).parent / "models"
TOKENS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *".,?:AMOZ", *string.ascii_lowercase, "the", "sail", "from", "##ed"]
TOKENS += ["##" + letter for letter in string.ascii_lowercase]
SIZES = {
    "vocab_size": len(TOKENS),
    "max_position_embeddings": 50,
    "pad_token_id": 1,
    "bos_token_id": 0,
    "eos_token_id": 2,
}
BERT = SIZES | {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2}
MODERN = BERT | {"num_hidden_layers": 3, "local_attention": 6, "cls_token_id": 0, "sep_token_id": 2}
QWEN = BERT | {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 4}
TAGS = {"id2label": dict(enumerate(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]))}
MOODS = {"id2label": dict(enumerate(["sad", "calm", "glad"]))}


def write(
    name: str, kind: str, settings: dict[str, Any], dtype: torch.dtype = torch.float32, shard: str = "1MB"
) -> Path:
    folder, model_class = ROOT / name, getattr(transformers, kind)
    model = model_class(model_class.config_class(**settings))
    for key, p in model.named_parameters():
        torch.nn.init.normal_(p, 1 if "norm.weight" in key.lower() else 0, 0.4)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    (folder / "generation_config.json").unlink(missing_ok=True)

    pieces = Tokenizer(models.WordPiece({token: i for i, token in enumerate(TOKENS)}, unk_token="[UNK]"))
    pieces.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    pieces.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if kind.startswith("Bert") else [])]
    special = {f"{role}_token": f"[{role.upper()}]" for role in ("cls", "pad", "sep", "unk")}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces, model_max_length=48, model_input_names=inputs, **special
    ).save_pretrained(folder)
    return folder


def edit(path: Path, *removed: str, **added: Any) -> None:
    settings = json.loads(path.read_text()) if path.exists() else {}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({key: value for key, value in settings.items() if key not in removed} | added))


def embedder(folder: Path, *after: Any, **settings: Any) -> None:
    """Has sentence-transformers add its files, and keeps the weights as they are."""
    draft = folder / "draft"
    SentenceTransformer(modules=[modules.Transformer(str(folder)), *after], **settings).save(
        str(draft), create_model_card=False
    )
    for name in ("model.safetensors", "config.json"):
        (draft / name).unlink()
    shutil.copytree(draft, folder, dirs_exist_ok=True)
    shutil.rmtree(draft)


def old_embedder() -> None:
    """Everything in the forms of early releases."""
    folder = write("bert-old", "BertModel", BERT | {"hidden_act": "gelu_new"})
    embedder(
        folder,
        modules.Pooling(8, "mean"),
        modules.Dense(48, 6),
        modules.Dense(6, 5, bias=False, activation_function=torch.nn.Identity()),
        modules.Normalize(),
    )
    weights = folder / "model.safetensors"
    save_file(
        {
            "bert." + k.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): v
            for k, v in load_file(weights).items()
        },
        weights,
    )
    listed = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(
        json.dumps([m | {"type": "sentence_transformers.models." + m["type"].split(".")[-1]} for m in listed])
    )
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 40, "do_lower_case": True}))
    flags = ("lasttoken", "weightedmean_tokens", "mean_sqrt_len_tokens", "mean_tokens", "max_tokens", "cls_token")
    pooling = {"pooling_mode_" + flag: True for flag in flags} | {
        "word_embedding_dimension": 8,
        "include_prompt": False,
    }
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    edit(folder / "config_sentence_transformers.json", prompts={"query": "find: "})


def main() -> None:
    torch.manual_seed(1)
    shutil.rmtree(ROOT, ignore_errors=True)
    old_embedder()
    ranker = write("bert-ranker", "BertForSequenceClassification", BERT | {"num_labels": 1}, torch.float16)
    edit(ranker / "config.json", sbert_ce_default_activation_function="torch.nn.modules.linear.Identity")
    write(
        "distilbert-classifier",
        "DistilBertForSequenceClassification",
        SIZES | MOODS | {"dim": 8, "hidden_dim": 12, "n_layers": 2, "n_heads": 2},
    )
    write(
        "roberta-classifier",
        "RobertaForSequenceClassification",
        BERT | MOODS | {"problem_type": "multi_label_classification"},
    )
    write(
        "xlm-roberta-tagger",
        "XLMRobertaForTokenClassification",
        BERT | TAGS | {"type_vocab_size": 1, "hidden_act": "relu"},
        shard="5KB",
    )
    mpnet = write("mpnet-embedder", "MPNetModel", BERT)
    embedder(
        mpnet,
        modules.Pooling(8, ["max", "cls"]),
        prompts={"passage": "from: "},
        default_prompt_name="passage",
        truncate_dim=12,
    )

    write(
        "modernbert-tagger",
        "ModernBertForTokenClassification",
        MODERN | TAGS | {"local_rope_theta": 30.0},
        torch.bfloat16,
    )
    biases = dict.fromkeys(["norm_bias", "mlp_bias", "attention_bias", "classifier_bias"], True)
    ranker = write(
        "modernbert-ranker",
        "ModernBertForSequenceClassification",
        MODERN | biases | {"num_labels": 1, "classifier_pooling": "mean"},
    )
    CrossEncoder(str(ranker), activation_fn=torch.nn.Tanh()).save(str(ranker), create_model_card=False)
    edit(
        ranker / "config.json",
        "rope_parameters",
        "layer_types",
        global_rope_theta=90.0,
        local_rope_theta=20.0,
        global_attn_every_n_layers=2,
    )

    qwen = write("qwen3-embedder", "Qwen3Model", QWEN | {"rope_parameters": {"rope_theta": 1e6}}, torch.bfloat16, "3KB")
    embedder(qwen, modules.Pooling(8, "lasttoken"), modules.Normalize(), prompts={"query": "find: "})
    qwen = write("qwen3-old", "Qwen3ForCausalLM", QWEN | {"attention_bias": True})
    edit(qwen / "config.json", "rope_parameters", "layer_types", rope_theta=50.0, rope_scaling=None)

    for path in ROOT.rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text())) + "\n")
    for folder in sorted(ROOT.iterdir()):
        describe(str(folder), folder)


if __name__ == "__main__":
    main()
