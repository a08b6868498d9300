"""ONNX's reference evaluator, with the norms replaced that it computes in float32 for any type."""

import numpy as np
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun


def standardize(x, axes, epsilon):
    centred = x - x.mean(axes, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(axes, keepdims=True) + epsilon)


class LayerNormalization(OpRun):
    def _run(self, x, scale, bias=0, *, axis, epsilon, stash_type):
        return (standardize(x, tuple(range(axis % x.ndim, x.ndim)), epsilon) * scale + bias,)


class GroupNormalization(OpRun):
    def _run(self, x, scale, bias, *, epsilon, num_groups, stash_type):
        y = standardize(x.reshape(len(x), num_groups, -1), 2, epsilon).reshape(x.shape)
        return ((y.T * scale[:, None] + bias[:, None]).T,)


def open_reference(model):
    return ReferenceEvaluator(model, new_ops=[GroupNormalization, LayerNormalization])
