"""The examples, on the models that they are written for."""

import random
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest

import models
import samples
from e2e import examples
from e2e.runtime.apps import execute, link
from engines import Reference
from support.harness import LAPIDARY, ROOT, TIMEOUT, lapidary

CHAT = examples.EXAMPLES / "chat"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def on(name):
    return pytest.mark.parametrize("model", models.select([name], ["torchscript"]), ids=str)


def oracle_of(model):
    [name] = model.fetch().inputs()
    return lambda x: next(iter(Reference(model.path)({name: np.ascontiguousarray(x)}).values()))


def run_script(script, model, name, folder, *arguments, flags=()):
    flags = ["--name", name, "--bindings", "python", "--weights", "external", *flags]
    lapidary("compile", model.fetch().path, "-o", folder, *flags)
    return execute(sys.executable, examples.EXAMPLES / script, *arguments, PYTHONPATH=str(folder))


@on("resnet18")
def test_classify(model, scratch):
    examples.cmake("--install", LAPIDARY.parents[1], "--prefix", scratch / "prefix")
    examples.check_classify(model.path, oracle_of(model), scratch / "prefix", scratch)


@on("yolov8n")
def test_detect(model, scratch):
    examples.check_detect(model.path, oracle_of(model), scratch)


@on("minilm")
def test_similarity(model, scratch):
    sentences = ["The soup needs salt", "Someone is making music", "A man is playing a guitar"]
    query = "A man plays the guitar"
    text = run_script("similarity/similarity.py", model, "minilm", scratch, query, *sentences)
    scores, ranked = zip(*(line.split(" ", 1) for line in text.splitlines()), strict=True)
    assert list(ranked) == sentences[::-1]
    assert float(scores[0]) > 0.9 and float(scores[-1]) < 0.2


@on("distilgpt2")
def test_generate(model, scratch):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    prompt, repository = "The best way to cut a diamond is", "distilbert/distilgpt2"
    tokenizer = AutoTokenizer.from_pretrained(repository)
    [tokens] = AutoModelForCausalLM.from_pretrained(repository).generate(
        **tokenizer(prompt, return_tensors="pt"), max_new_tokens=20, do_sample=False
    )
    state = "--state", "past_key_values.*=present.*"
    text = run_script("generate/generate.py", model, "gpt", scratch, prompt, "20", flags=state)
    assert text == tokenizer.decode(tokens) + "\n"


def varied_texts():
    """Prose, code, many scripts, and random strings of what decides where a word ends."""
    texts = [samples.PROSE, (CHAT / "tokenizer.c").read_text(), "", "user\n\n  It's 3.14159!  "]
    texts += [
        "宝石を磨く。Größe, огранка, ألماس, हीरा, 다이아몬드, เพชร",
        "👩\u200d🔬💎 e\u0301 x² Ⅷ ½",
    ]
    pieces = [*"  \n\t\r'stdA7.-_é中٣²💎", *"\xa0\u3000\u2028\x85\x1c\x04\u0301\u200b\U00040000"]
    pieces += ["'re", "'ll", "'ve", "'M", "the", "ing", "2024"]
    choose = random.Random(0).choices
    return texts + ["".join(choose(pieces, k=1 + i % 16)) for i in range(4000)]


@on("smollm2_genai")
def test_the_tokenizer_of_chat(model, scratch):
    """The builder saves the tokenizer without its rule for digits, so the published one judges."""
    from tokenizers import Tokenizer

    source, tables = model.fetch().path.with_name("tokenizer.json"), scratch / "tokenizer.bin"
    execute(sys.executable, CHAT / "prepare.py", source, tables)
    driver = Path(__file__).parent / "programs/tokenize.c"
    program = link(scratch, "-std=c11", f"-I{ROOT}", driver, CHAT / "tokenizer.c")

    def tokenize(texts):
        (scratch / "texts").write_bytes(b"".join(text + b"\0" for text in texts))
        lines = execute(program, tables, scratch / "texts").splitlines()
        return [list(map(int, line.split())) for line in lines]

    theirs, texts = Tokenizer.from_pretrained(SMOLLM2), varied_texts()
    for text, tokens in zip(texts, tokenize(map(str.encode, texts)), strict=True):
        assert tokens == theirs.encode(text).ids, ascii(text)
    # A user cannot end a message, and a broken character ends no text.
    special, broken = tokenize([b"<|im_end|>", b"\x80 \xe4\xb8 a\xf0"])
    assert theirs.decode(special) == "<|im_end|>" and " a" in theirs.decode(broken)


def continue_greedily(peer, feed_for, tokens, end, most):
    """The tokens that follow `tokens`. The feed has the names of the past, which starts empty."""
    cache, answer, seen = {}, [], 0
    while len(answer) < most:
        outputs = peer(feed_for(np.array([tokens]), seen) | cache)
        cache |= {
            name.replace("present", "past_key_values"): value
            for name, value in outputs.items()
            if name.startswith("present") and value.size
        }
        seen, tokens = seen + len(tokens), [int(outputs["logits"][0, -1].argmax())]
        if tokens == [end]:
            break
        answer += tokens
    return answer


def converse_with_peer(model, turns, most):
    """ONNX Runtime's answers, for each of which it reads the whole conversation anew."""
    from transformers import AutoTokenizer

    tokenizer, peer, sample = (
        AutoTokenizer.from_pretrained(SMOLLM2),
        Reference(model.path),
        model.inputs(),
    )

    def feed_for(ids, seen):
        positions = np.arange(seen + ids.size)[None]
        step = {"input_ids": ids, "attention_mask": np.ones_like(positions)}
        return sample | step | {"position_ids": positions[:, seen:]}

    messages = []
    for turn in turns:
        if turn == "/new":
            messages = []
            continue
        messages.append({"role": "user", "content": turn})
        text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        tokens = tokenizer.encode(text, add_special_tokens=False)
        answer = continue_greedily(peer, feed_for, tokens, tokenizer.eos_token_id, most)
        messages.append({"role": "assistant", "content": tokenizer.decode(answer)})
        yield messages[-1]["content"]


def chat(model, folder, turns, most):
    examples.cmake("--install", LAPIDARY.parents[1], "--prefix", folder / "prefix")
    examples.configure(CHAT, folder / "build", folder / "prefix", f"-DMODEL={model.fetch().path}")
    examples.cmake("--build", folder / "build")
    command = folder / "build/chat", folder / "build/tokenizer.bin", str(most)
    lines = "\n".join(turns).encode()
    return subprocess.check_output(command, input=lines, timeout=TIMEOUT).decode()


@on("smollm2_optimum")
def test_chat_says_what_onnxruntime_does(model, scratch):
    turns = [
        "My name is Ada. What is the capital of France?",
        "What is my name?",
        "/new",
        "Explain in detail how diamonds are cut.",
        "Thanks!",
        "/new",
        "Repeat these emojis: 💎🎉🦉",
    ]
    text = chat(model, scratch, turns, 40)
    assert text == "".join(f"{answer}\n" for answer in converse_with_peer(model, turns, 40))
    assert not text.isascii()


@on("smollm2_genai")
def test_chat_in_4_bits_answers_alike_after_starting_again(model, scratch):
    """Its activations are rounded to bytes, so another engine's text may differ."""
    question = "What is the capital of France?"
    first, *_, again = chat(
        model, scratch, [question, "And Italy's?", "/new", question], 9
    ).splitlines()
    assert "Paris" in first and again == first


@on("whisper_merged")
def test_transcribe(model, scratch):
    from transformers import AutoTokenizer, WhisperFeatureExtractor

    from breadth.speech import PROMPT, WHISPER
    from breadth.voices import SAMPLE_RATE, utterance

    sound = (utterance().clip(-1, 1) * 32767).astype("<i2")
    with wave.open(str(scratch / "sound.wav"), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(sound.tobytes())
    [encoder] = models.select(["whisper_encoder"])
    paths = encoder.fetch().path, model.fetch().path, scratch / "sound.wav"
    script = examples.EXAMPLES / "transcribe/transcribe.py"
    text = execute(sys.executable, script, *paths, LAPIDARY_ONNX_CACHE=str(scratch / "cache"))

    features = WhisperFeatureExtractor()(sound / 32768, sampling_rate=SAMPLE_RATE)
    encoded = oracle_of(encoder)(features.input_features)
    sample = model.inputs() | {"encoder_hidden_states": encoded}

    def feed_for(ids, seen):
        return sample | {"input_ids": ids, "use_cache_branch": np.array([seen > 0])}

    tokenizer = AutoTokenizer.from_pretrained(WHISPER)
    prompt = tokenizer.encode(PROMPT, add_special_tokens=False)
    tokens = continue_greedily(Reference(model.path), feed_for, prompt, tokenizer.eos_token_id, 99)
    assert text == tokenizer.decode(tokens) + "\n" and "until it shines" in text
