"""Classifiers of rows, fitted with their libraries' defaults and exported with the exporters'.

Each function writes its model, and returns rows that were kept out of the training.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tensors import Tensors

FEATURES, TRAINING_ROWS, UNSEEN_ROWS = 30, 5000, 1000


def export(path: Path, classifier: Any, converter: str, classes: int) -> Tensors:
    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType
    from sklearn.datasets import make_classification

    count = TRAINING_ROWS + UNSEEN_ROWS
    rows, labels = make_classification(
        count, FEATURES, n_informative=15, n_classes=classes, random_state=0
    )
    rows = rows.astype(np.float32)
    classifier.fit(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS])
    if converter == "sklearn":
        from skl2onnx import to_onnx

        model = to_onnx(classifier, rows[:1])
    else:
        types = [("X", FloatTensorType([None, FEATURES]))]
        model = getattr(onnxmltools, f"convert_{converter}")(classifier, initial_types=types)
    onnx.save(model, path)
    return {"X": rows[TRAINING_ROWS:]}


def xgboost(path: Path) -> Tensors:
    from xgboost import XGBClassifier

    return export(path, XGBClassifier(), "xgboost", classes=3)


def lightgbm(path: Path) -> Tensors:
    from lightgbm import LGBMClassifier

    return export(path, LGBMClassifier(verbose=-1), "lightgbm", classes=3)


def forest(path: Path) -> Tensors:
    from sklearn.ensemble import RandomForestClassifier

    return export(path, RandomForestClassifier(random_state=0), "sklearn", classes=3)


def logistic(path: Path) -> Tensors:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return export(path, make_pipeline(StandardScaler(), LogisticRegression()), "sklearn", classes=3)


MODELS: dict[str, Callable[[Path], Tensors]] = {
    "XGBoost": xgboost,
    "LightGBM": lightgbm,
    "a random forest": forest,
    "a logistic pipeline with ZipMap": logistic,
}
