"""Resize, against ONNX's reference evaluator in float64."""

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from support.cases import Const, Input, check, node
from support.numerics import DTYPES, EXACT, FLOATS, Tolerance, narrow, sample, widen

TRANSFORMATIONS = [
    "align_corners",
    "asymmetric",
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
]
# Scales are float32, so the coordinates need be no more precise, also for doubles.
INTERPOLATED = Tolerance(ulps=1, absolute=1e-5)
X = sample(np.float32, 1, 2, 5, 8)


def resize(x, roi=None, scales=None, sizes=None, **attributes):
    arrays = {
        "roi": roi and np.float32(roi),
        "scales": scales and np.float32(scales),
        "sizes": sizes and np.array(sizes),
    }
    names = ["x", *("" if array is None else name for name, array in arrays.items())]
    evaluator = ReferenceEvaluator(helper.make_node("Resize", names, ["y"], **attributes))
    feeds = {name: array for name, array in arrays.items() if array is not None}
    (y,) = evaluator.run(None, {"x": widen(x).astype(np.float64), **feeds})
    tolerance = EXACT if attributes.get("mode", "nearest") == "nearest" else INTERPOLATED
    operands = [Input(x, (0, 2, 3)), *(a if a is None else Const(a) for a in arrays.values())]
    return node("Resize", operands, narrow(y, x.dtype), tolerance, **attributes)


def test_each_type(check_everywhere):
    cases = [resize(sample(dtype, 1, 2, 3, 9), scales=[1, 1, 2, 2]) for dtype in DTYPES]
    for dtype in FLOATS:
        cases.append(resize(sample(dtype, 1, 2, 3, 9), sizes=[1, 2, 5, 20], mode="linear"))
    check_everywhere(cases)


@pytest.mark.parametrize("transformation", TRANSFORMATIONS)
def test_transformations(transformation, check_shapes):
    modes = [{"mode": "linear"}, {"mode": "cubic"}]
    modes += [
        {"nearest_mode": m} for m in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    ]
    targets = [
        {"scales": [1, 1, 2, 0.5]},
        {"scales": [1, 1, 0.75, 1.3125]},
        {"sizes": [1, 2, 3, 16]},
    ]
    check_shapes(
        resize(X, coordinate_transformation_mode=transformation, **mode, **target)
        for mode in modes
        for target in targets
    )


def test_attributes(check_shapes):
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
    symmetric = {"coordinate_transformation_mode": "half_pixel_symmetric"}
    pytorch = {"coordinate_transformation_mode": "pytorch_half_pixel", "mode": "linear"}
    check_shapes(
        [
            resize(X, scales=[1, 1, 1, 1], mode="linear"),
            resize(X, scales=[1, 1, 1.75, 0.625], mode="linear"),
            resize(X, scales=[1, 2, 1, 1], mode="linear"),
            resize(X, sizes=[1, 2, 1, 3], **pytorch),
            # The middle row lies exactly on one of the input's.
            resize(X, scales=[1, 1, 0.7, 1], nearest_mode="floor", **symmetric),
            resize(X, scales=[2, 3], axes=[3, 2]),
            resize(X, sizes=[10, 10], axes=[2, 3], keep_aspect_ratio_policy="not_smaller"),
            resize(X, sizes=[10, 32], axes=[2, 3], keep_aspect_ratio_policy="not_larger"),
            resize(X, scales=[1, 1, 2, 2], mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1),
            resize(X, scales=[1, 1, 0.5, 0.5], mode="linear", antialias=1),
            resize(X, scales=[1, 1, 0.5, 0.5], mode="cubic", antialias=1),
            resize(
                X,
                [0.25, 0.5, 0.75, 1.5],
                sizes=[3, 4],
                axes=[2, 3],
                extrapolation_value=9.0,
                **crop,
            ),
        ]
    )


def both_ways(op, x, scales, y, roi=(), **attributes):
    """Returns the case with constant scales, and with scales that are an input."""
    return [
        node(op, [x, *roi, kind(np.float32(scales))], np.float32(y), **attributes)
        for kind in (Const, Input)
    ]


def test_corners_are_kept_where_the_scaled_length_is_not_whole(check_shapes):
    x, cases = np.arange(5, dtype=np.float32), []
    for mode in ("linear", "nearest"):
        corners = {"coordinate_transformation_mode": "align_corners", "mode": mode}
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": mode}
        for scale, y in (0.5, [0, 4]), (0.7, [0, 2, 4]), (1.1, x):
            cases += both_ways("Resize", x, [scale], y, [None], **corners)
            cases += both_ways("Resize", x, [scale], y, [Const(np.float32([0, 1]))], **crop)
    check_shapes(cases)


def test_it_does_not_matter_whether_scales_are_constant(check_shapes):
    x = np.arange(10, dtype=np.float32).reshape(2, 5)
    shifting = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "ceil"}
    check_shapes(
        [
            *both_ways("Upsample", x, [1, 0.6], x[:, [0, 2, 4]], opset=9),
            *both_ways("Upsample", x, [1.5, 0.6], x[[0, 0, 1]][:, [0, 2, 4]], opset=9),
            *both_ways("Resize", x, [1, 1], x, [None], opset=11, **shifting),
        ]
    )


def test_complex_numbers_are_resized_part_by_part(back_end):
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
    crop |= {"roi": [0.25, 1.5], "sizes": [5], "axes": [3]}
    case = resize(X, extrapolation_value=9.0, **crop)
    y = case.expected[0] + 1j * resize(-X, **crop).expected[0]
    operands = [X - 1j * X, Const(np.float32(crop.pop("roi"))), None, crop.pop("sizes")]
    check([node("Resize", operands, y, INTERPOLATED, extrapolation_value=9.0, **crop)], back_end)
