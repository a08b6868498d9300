"""transcribe.py ENCODER DECODER SOUND.wav: prints what Whisper hears in 30 seconds of English."""

import sys
import wave

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream
from transformers import WhisperFeatureExtractor

import lapidary_onnx as ort

PROMPT = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
SAMPLE_RATE, MOST_TOKENS = 16_000, 448

encoder_path, decoder_path, sound_path = sys.argv[1:]
with wave.open(sound_path) as file:
    if (file.getnchannels(), file.getsampwidth(), file.getframerate()) != (1, 2, SAMPLE_RATE):
        sys.exit("the sound must have one channel of 16 bits, at 16 kHz")
    sound = np.frombuffer(file.readframes(30 * SAMPLE_RATE), "<i2") / np.float32(32768)

features = WhisperFeatureExtractor()(sound, sampling_rate=SAMPLE_RATE, return_tensors="np")
[encoded] = ort.InferenceSession(encoder_path).run(["last_hidden_state"], dict(features))

# The keys and values of the text grow with each token, so the session keeps them.
options = ort.SessionOptions(state={"past_key_values.*.decoder.*": "present.*.decoder.*"})
decoder = ort.InferenceSession(decoder_path, options)

# Those of the sound come from the first step alone, and all later ones read them where they lie.
heard = {
    port.name: np.zeros([1, *(n if isinstance(n, int) else 0 for n in port.shape[1:])], np.float32)
    for port in decoder.get_inputs()
    if ".encoder." in port.name
}
presents = [name.replace("past_key_values", "present") for name in heard]

tokenizer = Tokenizer.from_pretrained("openai/whisper-tiny")
tokens = tokenizer.encode(PROMPT, add_special_tokens=False).ids
stream = DecodeStream(skip_special_tokens=True)
while decoder.get_state_length() + len(tokens) <= MOST_TOKENS:
    is_first = decoder.get_state_length() == 0
    feed = {
        "input_ids": [tokens],
        "encoder_hidden_states": encoded,
        "use_cache_branch": [not is_first],
    }
    logits, *computed = decoder.run(["logits", *(presents if is_first else [])], feed | heard)
    if is_first:
        heard = dict(zip(heard, computed, strict=True))
    tokens = [int(logits[0, -1].argmax())]
    if tokens[0] == tokenizer.token_to_id("<|endoftext|>"):
        break
    print(stream.step(tokenizer, tokens[0]) or "", end="", flush=True)
print()
