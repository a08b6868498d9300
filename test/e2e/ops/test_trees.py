"""The tree ensembles of ai.onnx.ml."""

import numpy as np
import pytest

from support import cases, harness
from support.cases import node
from support.numerics import SUMMED, sample
from support.peer import as_peer_in
from support.values import STRING

REGRESSOR, CLASSIFIER = "ai.onnx.ml.TreeEnsembleRegressor", "ai.onnx.ml.TreeEnsembleClassifier"
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def grow(trees, targets, prefix):
    """Returns the attributes of full trees of 7 branches, with tests that small integers meet."""
    random = np.random.default_rng([trees, targets])
    ids = np.tile(np.arange(15), trees)
    tree_ids = np.repeat(np.arange(trees), 15)
    leaves = np.repeat(np.flatnonzero(ids >= 7), 2 if targets > 1 else 1)
    modes = np.where(ids < 7, random.choice(MODES, len(ids)), "LEAF")
    attributes = {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": ids,
        "nodes_modes": modes,
        "nodes_featureids": random.integers(0, 4, len(ids)),
        "nodes_values": random.integers(-3, 4, len(ids)).astype(float),
        "nodes_truenodeids": np.where(ids < 7, 2 * ids + 1, 0),
        "nodes_falsenodeids": np.where(ids < 7, 2 * ids + 2, 0),
        # Against the spec, ONNX Runtime always finds NaN unequal.
        "nodes_missing_value_tracks_true": random.integers(0, 2, len(ids)) | (modes == MODES[5]),
        f"{prefix}_treeids": tree_ids[leaves],
        f"{prefix}_nodeids": ids[leaves],
        f"{prefix}_ids": np.arange(len(leaves)) % targets,
        f"{prefix}_weights": random.standard_normal(len(leaves)),
    }
    return {name: values.tolist() for name, values in attributes.items()}


def stump(prefix="target", **changes):
    """Returns the attributes of one branch, whose leaves vote 0.25 up to 1, and 0.75 above."""
    return {
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_featureids": [0, 0, 0],
        "nodes_values": [1.0, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        f"{prefix}_treeids": [0, 0],
        f"{prefix}_nodeids": [1, 2],
        f"{prefix}_ids": [0, 0],
        f"{prefix}_weights": [0.25, 0.75],
    } | changes


def test_forests(check_shapes):
    whole = sample(np.int64, 30, 4) // 3
    x = np.where(sample(np.float32, 30, 4) > 1, np.nan, whole).astype(np.float32)

    def regress(x, trees, targets, **attributes):
        attributes |= grow(trees, targets, "target") | {"n_targets": targets}
        return as_peer_in(REGRESSOR, [x], [np.float32], SUMMED, 3, **attributes)

    def classify(x, dtype, **attributes):
        attributes |= grow(20, 3, "class")
        return as_peer_in(CLASSIFIER, [x], [dtype, np.float32], SUMMED, 3, **attributes)

    check_shapes(
        [
            regress(x, 40, 1, base_values=[0.5]),
            regress(x.astype(np.float64), 3, 2, aggregate_function="AVERAGE", base_values=[1.0, 2]),
            regress(x, 2, 7, aggregate_function="MIN"),
            regress(x, 20, 3, aggregate_function="MAX", post_transform="LOGISTIC"),
            classify(whole, np.int64, classlabels_int64s=[7, -2, 4], post_transform="SOFTMAX"),
            classify(x, STRING, classlabels_strings=["c", "a", "b"], base_values=[0.0, 1, 2]),
        ]
    )


def test_two_classes_share_one_score(back_end):
    """These are what scikit-learn and the boosters predict. ONNX Runtime 1.26 fails the first."""

    def classify(scores, **changes):
        attributes = stump("class", classlabels_int64s=[5, 9], **changes)
        expected = [np.int64([5, 9]), np.float32(scores)]
        return node(CLASSIFIER, [np.float32([[0], [2]])], expected, SUMMED, 3, **attributes)

    margins = np.array([[0.25, -0.25], [-0.25, 0.25]])
    cases.check(
        [
            classify([[0.75, 0.25], [0.25, 0.75]]),
            classify(margins, class_weights=[-0.25, 0.25]),
            classify(1 / (1 + np.exp(-margins)), base_values=[-0.5], post_transform="LOGISTIC"),
        ],
        back_end,
    )


def test_thresholds_are_exact(back_end):
    def regress(x, y, **changes):
        y = np.float32(y)[:, None]
        return node(REGRESSOR, [x[:, None]], y, opset=3, n_targets=1, **stump(**changes))

    # As a float32, a tenth is a little more.
    tenth = {"nodes_values": None, "nodes_values_as_tensor": np.float64([0.1, 0, 0])}
    below = {"nodes_modes": ["BRANCH_LT", "LEAF", "LEAF"]}
    cases.check(
        [
            regress(np.float32([0.1, np.nextafter(np.float32(0.1), 0)]), [0.75, 0.25], **tenth),
            regress(np.float64([0.1, np.nextafter(0.1, 1)]), [0.25, 0.75], **tenth),
            regress(np.int32([2**24, 2**24 + 1]), [0.25, 0.75], nodes_values=[2.0**24, 0, 0]),
            regress(np.float32([-np.inf]), [0.75], nodes_values=[-np.inf, 0, 0], **below),
            regress(np.float32([-0.0, -1e-45]), [0.75, 0.25], nodes_values=[0.0, 0, 0], **below),
            regress(np.float32([3]), [0.25], nodes_modes=["LEAF"] * 3, target_nodeids=[0, 2]),
        ],
        back_end,
    )


def test_membership(check_shapes):
    x = np.float16([*np.arange(-2, 9, 0.5), np.nan, np.inf])[:, None]
    first, second = [7, -1, 2.5, 3, 0], [4]
    in_first = np.isin(x, first) | np.isnan(x)
    in_second = np.isin(x, second) & ~in_first
    y = np.float16(np.hstack([in_first * 1 + in_second * 2, ~(in_first | in_second) * 3]))
    attributes = {
        "n_targets": 2,
        "tree_roots": [0],
        "nodes_modes": np.uint8([6, 6]),
        "nodes_featureids": [0, 0],
        "nodes_splits": np.float16([0, 0]),
        "nodes_truenodeids": [0, 1],
        "nodes_trueleafs": [1, 1],
        "nodes_falsenodeids": [1, 2],
        "nodes_falseleafs": [0, 1],
        "nodes_missing_value_tracks_true": [1, 0],
        "membership_values": np.float16([*first, np.nan, *second, np.nan]),
        "leaf_targetids": [0, 0, 1],
        "leaf_weights": np.float16([1, 2, 3]),
    }
    check_shapes([node("ai.onnx.ml.TreeEnsemble", [x], y, **attributes)])


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "form a cycle"),
        ({"nodes_falsenodeids": [3, 0, 0]}, "names node 3 of tree 0"),
        ({"nodes_nodeids": [0, 1, 1]}, "two nodes with the id 1"),
        ({"nodes_featureids": [1, 0, 0]}, "fewer features"),
        ({"nodes_featureids": [-1, 0, 0]}, "'nodes_featureids' holds -1"),
        ({"nodes_values": [1.0]}, "'nodes_values' has 1 elements, but must have 3"),
        ({"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}, "'nodes_modes' is 'BRANCH'"),
        ({"target_ids": [0, 1]}, "'target_ids' holds 1"),
    ],
)
def test_broken_trees_are_rejected(changes, text):
    x = np.float32([[0]])
    case = node(REGRESSOR, [x], x, opset=3, n_targets=1, **stump(**changes))
    assert text in harness.rejection(cases.join([case]))


def test_repeated_votes_count_once(back_end):
    """skl2onnx's decision_leaf repeats a leaf's number for each class."""
    tree = stump(
        target_ids=[0] * 4,
        target_treeids=[0] * 4,
        target_nodeids=[1, 1, 2, 2],
        target_weights=[1.0, 1.0, 2.0, 2.0],
    )
    x, y = np.float32([[0], [2]]), np.float32([[1], [2]])
    cases.check([node(REGRESSOR, [x], y, opset=3, n_targets=1, **tree)], back_end)


def test_classes_with_the_same_votes_tie(back_end):
    """Each sample turns another 40 of 80 trees to the second class. A tie goes to the first."""
    trees, random = 80, np.random.default_rng(0)
    one = stump("class", class_ids=[0, 1], class_weights=[0.01, 0.01])
    forest = {name: values * trees for name, values in one.items()}
    forest["nodes_treeids"] = forest["nodes_featureids"] = np.repeat(range(trees), 3).tolist()
    forest["class_treeids"] = np.repeat(range(trees), 2).tolist()
    x = np.float32([random.permutation(trees) % 2 * 2 for _ in range(200)])
    scores = np.tile(np.float32([40 * np.float64(np.float32(0.01))] * 2 + [0]), (len(x), 1))
    expected = [np.full(len(x), 5), scores]
    case = node(CLASSIFIER, [x], expected, opset=3, classlabels_int64s=[5, 6, 7], **forest)
    cases.check([case], back_end)
