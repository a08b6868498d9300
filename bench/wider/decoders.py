"""Language models, as onnxruntime-genai's builder and Optimum write them."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

import packages
import samples
from tensors import Tensors

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
GENAI = "onnxruntime-genai==0.18.0"
OPTIMUM = (
    "optimum-onnx==0.1.0",
    "optimum==2.1.0",
    "transformers==4.57.6",
    "huggingface-hub==0.36.2",
    "tokenizers==0.22.2",
)
# The layers of Llama 3.2 1B. With SmolLM2's vocabulary, they come to 1.07 billion weights.
LLAMA_1B = {
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 64,
    "initializer_range": 0.02,
}


def download_smollm2() -> Path:
    return Path(snapshot_download(SMOLLM2, allow_patterns=["*.json", "*.safetensors", "*.txt"]))


def first_prompt(checkpoint: Path, has_positions: bool) -> Tensors:
    """The inputs for 16 tokens and an empty cache."""
    config = json.loads((checkpoint / "config.json").read_text())
    ids = samples.token_ids(SMOLLM2, 1, 16)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    layers, parts = range(config["num_hidden_layers"]), ("key", "value")
    if has_positions:
        inputs["position_ids"] = np.arange(ids.size)[None]
        names = [f"{layer}.{part}" for layer in layers for part in parts]
    else:
        names = [f"{layer}.{part}" for part in parts for layer in layers]
    width = config["hidden_size"] // config["num_attention_heads"]
    empty = np.zeros((1, config["num_key_value_heads"], 0, width), np.float32)
    return inputs | {f"past_key_values.{name}": empty for name in names}


def build_with_genai(checkpoint: Path, path: Path) -> Tensors:
    """Its defaults for the CPU: blocks of 32, accuracy_level 4, and the embedding stored once."""
    directory = packages.install(GENAI)
    builder = directory / "onnxruntime_genai" / "models" / "builder.py"
    with tempfile.TemporaryDirectory() as scratch:
        places = "--input", checkpoint, "--output", path.parent, "--cache_dir", scratch
        options = "--precision", "int4", "--execution_provider", "cpu", "--extra_options"
        extras = f"filename={path.name}", "hf_token=false"
        packages.run_python(directory, builder, *places, *options, *extras)
    return first_prompt(checkpoint, has_positions=False)


def smollm2_genai(path: Path) -> Tensors:
    return build_with_genai(download_smollm2(), path)


def llama_1b_genai(path: Path) -> Tensors:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

    smollm2 = download_smollm2()
    config = LlamaConfig.from_pretrained(smollm2)
    config.update(LLAMA_1B)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory(dir=path.parent) as checkpoint:
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(checkpoint)
        AutoTokenizer.from_pretrained(smollm2).save_pretrained(checkpoint)
        return build_with_genai(Path(checkpoint), path)


def smollm2_optimum(path: Path) -> Tensors:
    checkpoint = download_smollm2()
    with tempfile.TemporaryDirectory() as scratch:
        options = "--model", checkpoint, "--task", "text-generation-with-past", scratch
        packages.run_python(packages.install(*OPTIMUM), "-m", "optimum.exporters.onnx", *options)
        shutil.move(Path(scratch) / "model.onnx", path)
        shutil.move(Path(scratch) / "tokenizer.json", path.parent)
    return first_prompt(checkpoint, has_positions=True)
