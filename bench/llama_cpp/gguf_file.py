"""Writes a model of onnxruntime-genai's builder in llama.cpp's format, with the same weights.

Symmetric 4-bit blocks of 32 are llama.cpp's Q4_0, but for the scales, which it rounds to float16.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cache import staged
from llama_cpp import build
from models import Model
from tensors import Array, Tensors

PRODUCTS = {
    "attn.o_proj": "attn_output",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}
NORMS = {"input_layernorm": "attn_norm", "post_attention_layernorm": "ffn_norm"}


def q4_0(weights: Tensors, product: str) -> Array:
    """A row of bytes for each output. Byte i of a block holds weights i and i + 16."""
    pairs = weights[f"{product}.MatMul.weight_Q4"]
    rows, blocks, _ = pairs.shape
    values = np.stack([pairs & 15, pairs >> 4], axis=-1).reshape(rows, blocks, 32)
    scales = weights[f"{product}.MatMul.weight_scales"].astype(np.float16).reshape(rows, blocks, 1)
    packed = values[..., :16] | values[..., 16:] << 4
    return np.concatenate([scales.view(np.uint8), packed], axis=-1).reshape(rows, -1)


def interleave_halves(rows: Array, heads: int) -> Array:
    """llama.cpp rotates neighbouring channels, where the model pairs the halves of a head."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def renamed(
    weights: Tensors, layers: int, heads: int, key_heads: int
) -> Iterator[tuple[str, Array]]:
    yield "token_embd", q4_0(weights, "lm_head")
    yield "output_norm", weights[f"model.layers.{layers}.final_norm_layernorm.weight"]
    for index in range(layers):
        layer, block = f"model.layers.{index}", f"blk.{index}"
        packed = q4_0(weights, f"{layer}.attn.qkv_proj")
        width = len(packed) // (heads + 2 * key_heads)
        queries, keys, values = np.split(packed, [heads * width, (heads + key_heads) * width])
        yield f"{block}.attn_q", interleave_halves(queries, heads)
        yield f"{block}.attn_k", interleave_halves(keys, key_heads)
        yield f"{block}.attn_v", values
        for ours, theirs in PRODUCTS.items():
            yield f"{block}.{theirs}", q4_0(weights, f"{layer}.{ours}")
        for ours, theirs in NORMS.items():
            yield f"{block}.{theirs}", weights[f"{layer}.{ours}.weight"]


def write(source: Path, path: Path) -> None:
    sys.path.append(str(build.sources() / "gguf-py"))
    import gguf

    graph = onnx.load(source).graph
    weights = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
    settings = {
        attribute.name: helper.get_attribute_value(attribute)
        for node in graph.node
        for attribute in node.attribute
    }
    layers = sum(node.op_type == "GroupQueryAttention" for node in graph.node)
    heads, key_heads = settings["num_heads"], settings["kv_num_heads"]
    # Pair i of n turns by base ** (-i / n) for each position.
    positions, pairs = weights["sin_cache"].shape
    base = float(np.arcsin(weights["sin_cache"][1, -1])) ** (-pairs / (pairs - 1))

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(len(weights["lm_head.MatMul.weight_Q4"]))
    writer.add_context_length(positions)
    writer.add_embedding_length(len(weights["model.layers.0.input_layernorm.weight"]))
    writer.add_feed_forward_length(len(weights["model.layers.0.mlp.up_proj.MatMul.weight_Q4"]))
    writer.add_block_count(layers)
    writer.add_head_count(heads)
    writer.add_head_count_kv(key_heads)
    writer.add_rope_freq_base(base)
    writer.add_layer_norm_rms_eps(settings["epsilon"])
    for name, array in renamed(weights, layers, heads, key_heads):
        kind = gguf.GGMLQuantizationType.Q4_0 if array.dtype == np.uint8 else None
        writer.add_tensor(f"{name}.weight", array, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def convert(model: Model) -> Path:
    path = model.path.parent / "gguf" / f"{model.name}.gguf"
    if not path.exists():
        with staged(path.parent) as directory:
            write(model.path, directory / path.name)
    return path
