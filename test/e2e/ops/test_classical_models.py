"""The linear models, support vector machines and encoders of ai.onnx.ml."""

import numpy as np
import pytest

from support import cases, harness
from support.cases import node
from support.numerics import EXACT, SUMMED, sample
from support.peer import as_peer_in
from support.tolerance import Tolerance
from support.values import STRING, Map, Sequence

X = sample(np.float32, 9, 4)
SCORES, INTEGER_LABELS = [np.float32], [np.int64, np.float32]


def weights(count, scale=1):
    return (sample(np.float32, count, seed=2) * scale).tolist()


def model(op, x, dtypes=SCORES, tolerance=SUMMED, **attributes):
    operands = x if isinstance(x, list) else [x]
    return as_peer_in(f"ai.onnx.ml.{op}", operands, dtypes, tolerance, **attributes)


def test_linear_models(check_shapes):
    three = {"coefficients": weights(12), "intercepts": weights(3)}
    labelled = {"classlabels_ints": [4, 8, 6], **three}
    ruled_out = {"coefficients": weights(8) + [0.0] * 4, "intercepts": [1.0, 2, 0]}
    probable = {"coefficients": weights(4, 0.02), "intercepts": [0.2]}
    margins = X @ np.float32(weights(4))[:, None] * np.float32([-1, 1])
    check_shapes(
        [
            model("LinearRegressor", X, targets=3, **three),
            model("LinearRegressor", X[0], coefficients=weights(4)),
            model("LinearRegressor", X, post_transform="PROBIT", **probable),
            model("LinearRegressor", X, targets=3, post_transform="SOFTMAX_ZERO", **ruled_out),
            model("LinearClassifier", X, INTEGER_LABELS, post_transform="SOFTMAX", **labelled),
            model("LinearClassifier", sample(np.int32, 5, 4), INTEGER_LABELS, **labelled),
            node(
                "ai.onnx.ml.LinearClassifier",
                [X],
                [np.array(["no", "yes"])[margins.argmax(1)], 1 / (1 + np.exp(-margins))],
                SUMMED,
                coefficients=weights(4),
                intercepts=[0.0],
                classlabels_strings=["no", "yes"],
                post_transform="LOGISTIC",
            ),
        ]
    )


def test_support_vector_machines(check_shapes):
    def vectors(count, kernel):
        parameters = [0.25, 0.5, 3]
        support = {"support_vectors": weights(4 * count), "kernel_params": parameters}
        return {"kernel_type": kernel, **support}

    def regress(kernel, **attributes):
        attributes |= {"coefficients": weights(6), "rho": [0.25], "n_supports": 6}
        return model("SVMRegressor", X, **attributes, **vectors(6, kernel))

    def classify(sizes, kernel, probabilities=False):
        classes, count = len(sizes), sum(sizes)
        contests = classes * (classes - 1) // 2
        return model(
            "SVMClassifier",
            X,
            INTEGER_LABELS,
            classlabels_ints=list(range(10, 10 + classes)),
            vectors_per_class=sizes,
            coefficients=weights((classes - 1) * count),
            rho=weights(contests, 0.1),
            prob_a=weights(contests, 2) if probabilities else None,
            prob_b=weights(contests, 0.5) if probabilities else None,
            **vectors(count, kernel),
        )

    linear = {"kernel_params": [0.0, 0, 0], "rho": [0.5]}
    check_shapes(
        [
            regress("POLY"),
            regress("SIGMOID", one_class=1),
            model("SVMRegressor", X, coefficients=weights(4), **linear),
            classify([2, 3], "LINEAR"),
            classify([2, 1, 3, 2], "RBF"),
            classify([2, 1, 3, 2], "RBF", probabilities=True),
            model(
                "SVMClassifier",
                X,
                INTEGER_LABELS,
                coefficients=weights(12),
                classlabels_ints=[1, 2, 3],
                **linear,
            ),
        ]
    )


def test_preprocessing(check_shapes):
    whole = sample(np.int64, 3, 4)
    holes = np.where(X > 0.5, np.nan, X)
    rows = np.vstack([X, 0 * X[0]])
    check_shapes(
        [
            model("Scaler", X, SCORES, EXACT, offset=weights(4), scale=weights(4, 3)),
            model("Scaler", whole, offset=[0.5], scale=[3.0]),
            *(model("Normalizer", rows, norm=norm) for norm in ("MAX", "L1", "L2")),
            model("Normalizer", whole[0], norm="L2"),
            model("Imputer", holes, imputed_value_floats=weights(4), replaced_value_float=np.nan),
            model("Imputer", whole // 4, [np.int64], imputed_value_int64s=[2**60 + 1]),
            node("ai.onnx.ml.Binarizer", [whole], np.int64(whole >= 0), threshold=-0.5),
            model("ArrayFeatureExtractor", [X, np.int64([[3, 0], [3, 1]])]),
            model("ArrayFeatureExtractor", [X[0], np.int64([2])]),
            model("FeatureVectorizer", [whole, whole[:, :2] * 2], inputdimensions=[3, 5]),
        ]
    )


def test_encoders(check_shapes):
    words = np.array([["b", "x", ""], ["a", "c", "b"]])
    floats = np.float32([np.nan, -0.0, 1.5, -1.5, 2])
    pairs = {"cats_strings": ["a", "b", "c"], "cats_int64s": [7, -(2**63), 0]}
    check_shapes(
        [
            model("CategoryMapper", words, [np.int64], default_int64=3, **pairs),
            model("CategoryMapper", np.int64([0, 8, -(2**63)]), [STRING], **pairs),
            model("OneHotEncoder", words, cats_strings=["c", "b", "a"]),
            model("OneHotEncoder", floats, cats_int64s=[2, 0, -1]),
            model("LabelEncoder", words, keys_strings=["c", ""], values_floats=[0.5, 2]),
            node(
                "ai.onnx.ml.LabelEncoder",
                [floats],
                np.int16([2, 3, -9, 4, -9]),
                keys_floats=[-1.5, np.nan, 0, -1.5],
                values_tensor=np.int16([1, 2, 3, 4]),
                default_tensor=np.int16([-9]),
            ),
        ]
    )


def test_an_unknown_category_may_fail_the_run(back_end):
    case = node("ai.onnx.ml.OneHotEncoder", [np.int64([1, 5])], X, cats_int64s=[1], zeros=0)
    with pytest.raises(harness.LapidaryError, match="in no category"):
        cases.run([case], back_end)


def test_maps(back_end):
    keys, values = np.int64([4, 0, 2]), np.float32([1.5, -2.5, 3])
    names = np.array(["b", "x", "a"])
    cases.check(
        [
            node("ai.onnx.ml.CastMap", [Map(keys, values)], np.float32([[-2.5, 3, 1.5]])),
            node(
                "ai.onnx.ml.CastMap",
                [Map(keys, np.array(["7", "-1", "20"]))],
                np.int64([[-1, 0, 20, 0, 7, 0]]),
                cast_to="TO_INT64",
                map_form="SPARSE",
                max_map=6,
            ),
            node(
                "ai.onnx.ml.DictVectorizer",
                [Map(names, values)],
                np.float32([[3, 0, 1.5]]),
                string_vocabulary=["a", "c", "b"],
            ),
            node(
                "ai.onnx.ml.ZipMap",
                [X[:2, :3]],
                Sequence([Map(names, row) for row in X[:2, :3]]),
                classlabels_strings=names.tolist(),
            ),
        ],
        back_end,
    )


def test_ngrams(check_shapes):
    tokens = abs(sample(np.int32, 3, 40)) % 4
    pool = [1, 3, 1, 2, 2, 2, 0, 1, 1, 2, 3, 3, 0, 3]

    def count(x, mode, lengths, skips, **attributes):
        attributes = {"pool_int64s": pool, "ngram_indexes": [8, 0, 2, 1, 4, 3, 6]} | attributes
        attributes |= {"min_gram_length": lengths[0], "max_gram_length": lengths[1]}
        attributes |= {"mode": mode, "max_skip_count": skips, "ngram_counts": [0, 2, 8]}
        return as_peer_in("TfIdfVectorizer", [x], SCORES, Tolerance(4), **attributes)

    words = np.array(["w", "x", "y", "z"])
    weighted = {"weights": weights(7), "ngram_indexes": list(range(7))}
    texts = {"pool_int64s": None, "pool_strings": words[pool].tolist()}
    check_shapes(
        [
            count(tokens, "TF", (1, 3), 2),
            count(tokens[0, :5], "IDF", (2, 2), 9, **weighted),
            count(words[tokens], "TFIDF", (3, 3), 0, **weighted, **texts),
            count(tokens[:, :0], "TF", (1, 1), 0),
        ]
    )


@pytest.mark.parametrize(
    ("op", "attributes", "text"),
    [
        ("LinearRegressor", {"coefficients": weights(5)}, "another number of features"),
        ("LinearRegressor", {"coefficients": weights(4), "post_transform": "X"}, "is 'X'"),
        ("SVMRegressor", {"coefficients": weights(2), "n_supports": 3}, "must have 3"),
        ("Scaler", {"offset": weights(3), "scale": weights(3)}, "another number of features"),
        ("OneHotEncoder", {"cats_strings": ["a"]}, "the input holds numbers"),
    ],
)
def test_attributes_that_do_not_fit_are_rejected(op, attributes, text):
    assert text in harness.rejection(cases.join([node(f"ai.onnx.ml.{op}", [X], X, **attributes)]))
