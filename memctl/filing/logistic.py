"""Logistic regression over a few named signals."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

Signals = Mapping[str, float]
BIAS = "bias"
_STEPS = 30


def probability(weights: Signals, signals: Signals) -> float:
    """From 0 to 1. A signal that has no weight says nothing."""
    evidence = weights[BIAS] + sum(weights.get(name, 0) * it for name, it in signals.items())
    return (1 + math.tanh(evidence / 2)) / 2


def fit(examples: Sequence[tuple[Signals, bool]], prior: Signals, pull: float) -> dict[str, float]:
    """The likeliest weights, each drawn towards its prior with the strength `pull`."""
    names = list(dict.fromkeys([BIAS, *prior, *(name for it, _ in examples for name in it)]))
    rows = [[it.get(name, name == BIAS) for name in names] for it, _ in examples]
    values = np.array(rows, float).reshape(-1, len(names))
    truth = np.array([it for _, it in examples], float)
    start = np.array([prior.get(name, 0.0) for name in names])

    def cost(weights: np.ndarray) -> float:
        evidence = values @ weights
        misfit = np.logaddexp(0, evidence) - truth * evidence
        return float(misfit.sum() + pull / 2 * ((weights - start) ** 2).sum())

    weights = start
    for _ in range(_STEPS):  # Newton's method, which can overshoot from a confident start.
        guess = (1 + np.tanh(values @ weights / 2)) / 2
        slope = values.T @ (guess - truth) + pull * (weights - start)
        curve = (values.T * guess * (1 - guess)) @ values + pull * np.eye(len(names))
        step = np.linalg.solve(curve, slope)
        weights = min((weights - step / 4**shorter for shorter in range(5)), key=cost)
    return {name: round(float(it), 3) for name, it in zip(names, weights, strict=True)}
