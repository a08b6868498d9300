"""Speech recognisers, which hear a sentence that Piper speaks."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import torch
from huggingface_hub import hf_hub_download
from transformers import (
    AutoTokenizer,
    Wav2Vec2ForCTC,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
)

from breadth.decoders import decoder_with_cache
from breadth.voices import SAMPLE_RATE, utterance
from exporting import Network, Positional, export
from tensors import Array, Tensors

WHISPER = "openai/whisper-tiny"
PROMPT = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"


def mel_spectrogram() -> Array:
    features = WhisperFeatureExtractor()(
        utterance(), sampling_rate=SAMPLE_RATE, return_tensors="np"
    )
    spectrogram: Array = features.input_features
    return spectrogram


def whisper_encoder(path: Path) -> Tensors:
    encoder = WhisperForConditionalGeneration.from_pretrained(WHISPER).model.encoder
    network = Network(
        Positional(encoder, lambda model, features: model(features).last_hidden_state),
        {"input_features": mel_spectrogram()},
        ["last_hidden_state"],
        {"input_features": {0: "batch"}, "last_hidden_state": {0: "batch"}},
    )
    return export(lambda: network, path)


def whisper_merged(path: Path) -> Tensors:
    """Optimum's decoder, with a branch for the first step. That step passes an empty cache."""
    shutil.copyfile(hf_hub_download("Xenova/whisper-tiny", "onnx/decoder_model_merged.onnx"), path)
    model = WhisperForConditionalGeneration.from_pretrained(WHISPER).eval()
    with torch.no_grad():
        encoded = model.model.encoder(torch.from_numpy(mel_spectrogram())).last_hidden_state
    ids = AutoTokenizer.from_pretrained(WHISPER).encode(PROMPT, add_special_tokens=False)
    caches = [value.name for value in onnx.load(path).graph.input if "past" in value.name]
    return {
        "input_ids": np.array([ids]),
        "encoder_hidden_states": encoded.numpy(),
        **dict.fromkeys(caches, np.zeros((1, 6, 0, 64), np.float32)),
        "use_cache_branch": np.array([False]),
    }


def whisper_decoder(path: Path) -> Tensors:
    model = WhisperForConditionalGeneration.from_pretrained(WHISPER).eval()
    with torch.no_grad():
        encoded = model.model.encoder(torch.from_numpy(mel_spectrogram())).last_hidden_state
    so_far = f"{PROMPT} The jeweler polishes the"
    ids = AutoTokenizer.from_pretrained(WHISPER).encode(so_far, add_special_tokens=False)
    return export(lambda: decoder_with_cache(model, encoded, torch.tensor([ids])), path)


def wav2vec2(path: Path) -> Tensors:
    model, sound = Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h"), utterance()
    network = Network(
        Positional(model, lambda model, values: model(values).logits),
        {"input_values": ((sound - sound.mean()) / sound.std())[None]},
        ["logits"],
        {"input_values": {0: "batch", 1: "samples"}, "logits": {0: "batch", 1: "frames"}},
    )
    return export(lambda: network, path)
