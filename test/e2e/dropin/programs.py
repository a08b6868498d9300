"""Usage: programs.py ENGINE FUNCTION RESULT. Each function is written for ONNX Runtime alone."""

import pickle
import sys
from pathlib import Path

import numpy as np

SENTENCES = ["A model that compiles, runs", "Invoice 20417 total 86.50", "Cut and polished by hand"]


def read_text():
    import cv2
    from rapidocr import RapidOCR

    page = np.full((300, 760, 3), 255, np.uint8)
    for line, text in enumerate(SENTENCES):
        cv2.putText(page, text, (20, 70 + 90 * line), cv2.FONT_HERSHEY_DUPLEX, 1.3, (0, 0, 0), 2)
    found = RapidOCR()(page)
    texts = list(found.txts)
    return {"written": SENTENCES, "texts": texts, "boxes": found.boxes, "scores": found.scores}


def embed():
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    tokens = AutoTokenizer.from_pretrained(name)(SENTENCES, padding=True, return_tensors="pt")
    model = ORTModelForFeatureExtraction.from_pretrained(
        name, subfolder="onnx", file_name="model.onnx"
    )
    results = []
    for model.use_io_binding in (False, True):
        results.append(model(**tokens).last_hidden_state.numpy())
    return results


def generate():
    from optimum.onnxruntime import ORTModelForCausalLM
    from transformers import AutoTokenizer

    name, exported = "distilbert/distilgpt2", Path("distilgpt2")
    if not exported.exists():
        ORTModelForCausalLM.from_pretrained(name, export=True).save_pretrained(exported)
    tokenizer, model = (
        AutoTokenizer.from_pretrained(name),
        ORTModelForCausalLM.from_pretrained(exported),
    )
    prompt, texts = tokenizer(SENTENCES[0], return_tensors="pt"), []
    for model.use_io_binding in (False, True):
        texts.append(tokenizer.decode(model.generate(**prompt, max_new_tokens=20)[0]))
    return texts


def classify():
    import onnxruntime
    import pandas
    from skl2onnx import to_onnx
    from sklearn.compose import make_column_transformer
    from sklearn.datasets import load_wine
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    wine = load_wine()
    table = pandas.DataFrame(wine.data[:, :4].astype(np.float32), columns=[*"abcd"])
    table["hue"] = pandas.Series(np.where(wine.data[:, 10] > 1, "ruby", "garnet"), dtype=object)
    columns = make_column_transformer((StandardScaler(), [*"abcd"]), (OneHotEncoder(), ["hue"]))
    pipeline = make_pipeline(columns, RandomForestClassifier(random_state=0))
    pipeline.fit(table[::2], wine.target_names[wine.target][::2])

    model = to_onnx(pipeline, table[:1]).SerializeToString()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    feed = {port.name: table[[port.name]].to_numpy() for port in session.get_inputs()}
    labels, probabilities = session.run(None, feed)
    ports = [(x.name, x.type, x.shape) for x in session.get_inputs() + session.get_outputs()]
    return {"ports": ports, "labels": labels, "probabilities": probabilities}


if __name__ == "__main__":
    engine, function, result = sys.argv[1:]
    if engine == "lapidary_onnx":
        import lapidary_onnx

        lapidary_onnx.replace_onnxruntime()
    Path(result).write_bytes(pickle.dumps(globals()[function]()))
