"""The operators of ai.onnx.ml, and TfIdfVectorizer."""

import numpy as np

from e2e.matrix.example import Example, samples, summed
from support.cases import Input
from support.numerics import narrow, sample
from support.values import STRING, Map, Sequence

FLOAT, INT64 = np.dtype("float32"), np.dtype("int64")
WEIGHTS = np.array([[0.5, -1, 0.25, 2], [1.5, 0.75, -0.5, -1], [-2, 1, 1, 0.125]])
INTERCEPTS = [0.25, -0.5, 1.0]


def rows(dtype):
    """Returns an operand of which only the number of rows may be dynamic, and its exact values."""
    x = sample(dtype, 19, 4)
    return Input(x, (0,)), x.astype(np.float64)


def names(dtype, numbers):
    """Returns values of `dtype` that are distinct where the numbers are."""
    numbers = np.asarray(numbers)
    return (
        (numbers * 10).astype(str).astype(STRING)
        if dtype == STRING
        else narrow(numbers * 10, dtype)
    )


def list_of(prefix, values, integers="int64s"):
    return {f"{prefix}_{'strings' if values.dtype == STRING else integers}": values.tolist()}


def cast_map(t1, t2):
    x = Map(np.array([7, 2, 4]), names(t1.element, [1, 2, 3]))
    if t2 == STRING and t1.element != STRING:
        x, y = Map(x.keys, np.float32([0.5, 1.5, 2.5])), np.array([["1.5", "2.5", "0.5"]])
    else:
        y = names(t2, [[2, 3, 1]])
    return Example([x], y, cast_to={FLOAT: "TO_FLOAT", INT64: "TO_INT64", STRING: "TO_STRING"}[t2])


def category_mapper(t1):
    t2 = INT64 if t1 == STRING else STRING
    lists = list_of("cats", names(t1, [1, 2, 3])) | list_of("cats", names(t2, [4, 5, 6]))
    x, y = names(t1, [3, 1, 8, 2]), names(t2, [6, 4, 9, 5])
    return Example([x], y, default_int64=90, default_string="90", **lists)


def dict_vectorizer(t1):
    x = Map(names(t1.key, [3, 1]), names(t1.element, [5, 6]))
    y = np.array([[x.values[1], "" if t1.element == STRING else 0, x.values[0]]], t1.element)
    name = "string_vocabulary" if t1.key == STRING else "int64_vocabulary"
    return Example([x], y, **{name: names(t1.key, [1, 2, 3]).tolist()})


def feature_vectorizer(t1):
    a, b = samples(t1, (19, 4), (19, 2))
    return Example([Input(a, (0,)), Input(b, (0,))], np.hstack([a, b]), inputdimensions=[4, 2])


def imputer(t):
    x, exact = rows(t)
    x.array[::3] = exact[::3] = 1
    y = np.where(exact == 1, [5, 6, 7, 8], exact)
    if t.kind == "f":
        return Example([x], y, replaced_value_float=1.0, imputed_value_floats=[5.0, 6.0, 7.0, 8.0])
    return Example([x], y, replaced_value_int64=1, imputed_value_int64s=[5, 6, 7, 8])


def label_encoder(t1, t2):
    table = {"keys_tensor": names(t1, [1, 2, 3]), "values_tensor": names(t2, [4, 5, 6])}
    x, y = names(t1, [3, 1, 8, 2]), names(t2, [6, 4, 9, 5])
    return Example([x], y, default_tensor=names(t2, [9]), **table)


def linear_classifier(t1, t2):
    (x, exact), labels = rows(t1), names(t2, [1, 2, 3])
    scores = exact @ WEIGHTS.T + INTERCEPTS
    model = {"coefficients": WEIGHTS.ravel().tolist(), "intercepts": INTERCEPTS}
    expected = [labels[scores.argmax(1)], scores]
    return summed([x], expected, **model, **list_of("classlabels", labels, "ints"))


def linear_regressor(t):
    x, exact = rows(t)
    model = {"coefficients": WEIGHTS.ravel().tolist(), "intercepts": INTERCEPTS}
    return summed([x], exact @ WEIGHTS.T + INTERCEPTS, targets=3, **model)


def normalizer(t):
    x, exact = rows(t)
    return summed([x], exact / abs(exact).sum(1, keepdims=True), norm="L1")


def one_hot_encoder(t):
    numbers, categories = np.array([3, 1, 8, 2]), names(STRING if t == STRING else INT64, [1, 2, 3])
    return Example(
        [names(t, numbers)], numbers[:, None] == [1, 2, 3], **list_of("cats", categories)
    )


def scaler(t):
    (x, exact), (offset, scale) = rows(t), WEIGHTS[:2].tolist()
    return summed([x], (exact - offset) * scale, offset=offset, scale=scale)


def svm(dtype):
    """Returns an operand, its kernels with three support vectors, and their attributes."""
    x, exact = rows(dtype)
    kernels = np.exp(-((exact[:, None] - WEIGHTS) ** 2).sum(2) / 64)
    vectors = WEIGHTS.ravel().tolist()
    return (
        x,
        kernels,
        {"kernel_type": "RBF", "kernel_params": [1 / 64, 0.0, 0.0], "support_vectors": vectors},
    )


def svm_classifier(t1, t2):
    """Each class has one vector, and each pair of classes votes for that which is nearer."""
    (x, kernels, model), labels = svm(t1), names(t2, [1, 2, 3])
    scores = kernels[:, [0, 0, 1]] - kernels[:, [1, 2, 2]]
    model |= {"coefficients": [1.0, -1.0, -1.0, 1.0, 1.0, -1.0], "rho": [0.0] * 3}
    model |= list_of("classlabels", labels, "ints")
    return summed([x], [labels[kernels.argmax(1)], scores], vectors_per_class=[1] * 3, **model)


def svm_regressor(t):
    x, kernels, model = svm(t)
    y = (kernels @ INTERCEPTS + 0.5)[:, None]
    return summed([x], y, n_supports=3, coefficients=INTERCEPTS, rho=[0.5], **model)


def leaves(exact):
    """The leaf, 0 to 2, of the tree that asks if feature 1 <= 0.5, and if not, if feature 3 > 0."""
    return np.select([exact[:, 1] <= 0.5, exact[:, 3] > 0], [0, 1], 2)


OLD_TREE = {
    "nodes_treeids": [0] * 5,
    "nodes_nodeids": [0, 1, 2, 3, 4],
    "nodes_modes": ["BRANCH_LEQ", "BRANCH_GT", "LEAF", "LEAF", "LEAF"],
    "nodes_featureids": [1, 3, 0, 0, 0],
    "nodes_values": [0.5, 0.0, 0.0, 0.0, 0.0],
    "nodes_truenodeids": [2, 3, 0, 0, 0],
    "nodes_falsenodeids": [1, 4, 0, 0, 0],
}
LEAF_WEIGHTS = [0.5, 0.75, 1.5]


def old_leaves(prefix):
    """Each leaf gives its weight to a class or a target of its own."""
    lists = {"treeids": [0] * 3, "nodeids": [2, 3, 4], "ids": [0, 1, 2], "weights": LEAF_WEIGHTS}
    return {f"{prefix}_{name}": values for name, values in lists.items()}


def tree_ensemble(t):
    x, exact = rows(t)
    return Example(
        [x],
        np.diag(LEAF_WEIGHTS)[leaves(exact)],
        n_targets=3,
        tree_roots=[0],
        nodes_modes=np.uint8([0, 3]),
        nodes_featureids=[1, 3],
        nodes_splits=narrow([0.5, 0], t),
        nodes_truenodeids=[0, 1],
        nodes_trueleafs=[1, 1],
        nodes_falsenodeids=[1, 2],
        nodes_falseleafs=[0, 1],
        leaf_targetids=[0, 1, 2],
        leaf_weights=narrow(LEAF_WEIGHTS, t),
    )


def tree_classifier(t1, t2):
    (x, exact), labels = rows(t1), names(t2, [1, 2, 3])
    expected = [labels[leaves(exact)], np.diag(LEAF_WEIGHTS)[leaves(exact)]]
    return Example(
        [x], expected, **OLD_TREE, **old_leaves("class"), **list_of("classlabels", labels)
    )


def tree_regressor(t):
    x, exact = rows(t)
    y = np.diag(LEAF_WEIGHTS)[leaves(exact)]
    return Example([x], y, n_targets=3, **OLD_TREE, **old_leaves("target"))


def zip_map(t):
    (x, _), labels = rows(FLOAT), names(t.element.key, [4, 1, 2, 3])
    y = Sequence([Map(labels, row) for row in x.array])
    return Example([x], y, **list_of("classlabels", labels))


def tf_idf(t):
    """Counts 1, 2, and the pair of them."""
    x, pool = names(t, [[1, 2, 3, 1, 2], [2, 2, 1, 4, 4]]), names(t, [1, 2, 1, 2])
    return Example(
        [x],
        np.array([[2, 2, 2], [1, 2, 0]]),
        mode="TF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=0,
        ngram_counts=[0, 2],
        ngram_indexes=[0, 1, 2],
        **list_of("pool", pool),
    )


DOMAIN = {
    "ArrayFeatureExtractor": lambda t: Example(
        [sample(t, 3, 5), [4, 0]], sample(t, 3, 5)[:, [4, 0]]
    ),
    "Binarizer": lambda t: Example([sample(t, 3, 19)], sample(t, 3, 19) > 0.5, threshold=0.5),
    "CastMap": cast_map,
    "CategoryMapper": category_mapper,
    "DictVectorizer": dict_vectorizer,
    "FeatureVectorizer": feature_vectorizer,
    "Imputer": imputer,
    "LabelEncoder": label_encoder,
    "LinearClassifier": linear_classifier,
    "LinearRegressor": linear_regressor,
    "Normalizer": normalizer,
    "OneHotEncoder": one_hot_encoder,
    "SVMClassifier": svm_classifier,
    "SVMRegressor": svm_regressor,
    "Scaler": scaler,
    "TreeEnsemble": tree_ensemble,
    "TreeEnsembleClassifier": tree_classifier,
    "TreeEnsembleRegressor": tree_regressor,
    "ZipMap": zip_map,
}
EXAMPLES = {"TfIdfVectorizer": tf_idf, **{f"ai.onnx.ml.{op}": f for op, f in DOMAIN.items()}}
