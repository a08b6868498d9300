"""The examples, on the models that they are written for."""

import sys

import numpy as np
import pytest

import models
from e2e import examples
from e2e.runtime.apps import execute
from engines import Reference
from support.harness import LAPIDARY, lapidary


def on(name):
    return pytest.mark.parametrize("model", models.select([name], ["torchscript"]), ids=str)


def oracle_of(model):
    [name] = model.fetch().inputs()
    return lambda x: next(iter(Reference(model.path)({name: np.ascontiguousarray(x)}).values()))


def run_script(script, model, name, folder, *arguments):
    flags = ["--name", name, "--bindings", "python", "--weights", "external"]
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
    text = run_script("generate/generate.py", model, "gpt", scratch, prompt, "20")
    assert text == tokenizer.decode(tokens) + "\n"
