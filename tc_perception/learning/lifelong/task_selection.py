"""Active task selection: which task should ELLA learn next? (Ruvolo and Eaton, 2013)"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cholesky, null_space, solve_triangular
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpotri

from tc_perception.errors import LearningError
from tc_perception.learning.lifelong.basis import BasisSums
from tc_perception.learning.lifelong.ella import ELLA
from tc_perception.learning.lifelong.task_model import TaskModel, fit_alone
from tc_perception.learning.lifelong.validation import Examples

SELECTORS = ("infomax", "targeted", "diversity", "diversity++")

# What a score measures.
BASIS_INFORMATION = "basis information"
TARGET_INFORMATION = "target information"
TARGET_FIT = "target fit"
RECONSTRUCTION_LOSS = "reconstruction loss"

CHUNK_ENTRIES = 2_000_000

Pilot = tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True)
class RankedTask:
    """A candidate's score, higher for a better choice, and the `measure` that the score is in.

    `novelty` is the share of the candidate's model, from 0 to 1, that the basis cannot express.
    """

    name: str
    score: float
    measure: str
    novelty: float


def rank_tasks(
    ella: ELLA,
    candidates: Mapping[str, Pilot],
    selector: str = "diversity",
    *,
    target: str | int | Pilot | None = None,
    seed: int | np.random.Generator = 0,
) -> list[RankedTask]:
    """Rank candidates, best first, from a pilot set (X, y) of each. `ella` is left as it was.

    "targeted" needs a `target`: a learned task's name, or a pilot set. The others ignore it.
    "diversity++" draws its order from `seed`. Ties keep the order of `candidates`.
    """
    check_selector(selector, target)
    if not isinstance(candidates, Mapping):
        raise LearningError("The candidates must be a mapping of names to (X, y).")
    pilots = [(f"The candidate {name!r}", pilot) for name, pilot in candidates.items()]
    goal = None
    if selector == "targeted" and target is not None:
        if isinstance(target, str | int | np.integer):
            goal = ella.task_model(target)
        else:
            pilots.append(("The target", target))
    models = fit_pilots(ella, pilots)
    if len(models) > len(candidates):
        goal = models.pop()
    named = dict(zip(candidates, models, strict=True))
    return rank_models(ella, named, selector, target=goal, seed=seed)


def fit_pilots(ella: ELLA, pilots: Sequence[tuple[str, Pilot]]) -> list[TaskModel]:
    """A single-task model of each (description, pilot set), all in the same units."""
    width, checked = ella.width, []
    for description, pilot in pilots:
        if not isinstance(pilot, tuple | list) or len(pilot) != 2:
            raise LearningError(f"{description} must be a pair (X, y).")
        try:
            checked.append(Examples.of(pilot[0], pilot[1], ella.regression, width))
        except LearningError as error:
            raise LearningError(f"{description} cannot be used. {error}") from error
        width = checked[-1].X.shape[1]
    if not checked or width is None:
        return []
    units = ella.sums(width).units(*(examples.variance for examples in checked))
    return [fit_alone(examples, units, ella.ridge) for examples in checked]


def rank_models(
    ella: ELLA,
    candidates: Mapping[str, TaskModel],
    selector: str,
    *,
    target: TaskModel | None = None,
    seed: int | np.random.Generator = 0,
) -> list[RankedTask]:
    """`rank_tasks` for models from `fit_pilots`, which can so serve many rounds."""
    check_selector(selector, target)
    if not candidates:
        return []
    names, models = list(candidates), list(candidates.values())
    basis = ella.basis if ella.width else np.zeros((len(models[0].theta), ella.k))
    codes, losses = map(
        np.array, zip(*(m.encode(basis, ella.sparsity) for m in models), strict=True)
    )

    if selector == "infomax":
        scores, measure = _infomax(ella, models, codes), BASIS_INFORMATION
    elif selector == "targeted" and target is not None:
        scores, measure = _targeted(ella, basis, models, codes, target)
    else:
        scores, measure = losses, RECONSTRUCTION_LOSS

    priority = scores
    if selector == "diversity++":
        # Sorting by loss over an exponential draw samples in proportion, without replacement.
        priority = scores / _generator(seed).exponential(size=len(scores))
    return [
        RankedTask(names[i], float(scores[i]), measure, _share(losses[i], models[i]))
        for i in np.argsort(-priority, kind="stable")
    ]


def check_selector(selector: str, target: object) -> None:
    if selector not in SELECTORS:
        raise LearningError(f"There is no selector {selector!r}. Choose {', '.join(SELECTORS)}.")
    if selector == "targeted" and target is None:
        raise LearningError("The targeted selector needs a target: a task's name, or (X, y).")


def _generator(seed: int | np.random.Generator) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise LearningError(f"The seed must be a whole number from 0, not {seed!r}.") from error


def _share(loss: float, model: TaskModel) -> float:
    """A loss as a share of what the task would lose with no weights at all."""
    whole = model.excess_loss(0.0)
    return float(np.clip(loss / whole, 0.0, 1.0)) if whole > 0 else 0.0


def _infomax(ella: ELLA, models: list[TaskModel], codes: np.ndarray) -> np.ndarray:
    """The fall in the entropy of L, in nats: ½ logdet M, less a constant of the round."""
    sums = ella.sums(len(models[0].theta))
    if not sums.seeded:
        codes = np.array([sums.seed_code(model) for model in models])
    return _information(_precision(ella, sums, models), codes, models)


def _targeted(
    ella: ELLA, basis: np.ndarray, models: list[TaskModel], codes: np.ndarray, target: TaskModel
) -> tuple[np.ndarray, str]:
    """The fall in the entropy of the target's weights Ψᵀvec(L): -½ logdet ΨᵀM⁻¹Ψ, plus a constant.

    By the chain rule that is the information about L, less what would remain if the target's
    weights were known, which concerns only the codes orthogonal to the target's.

    A task that seeds a column tells nothing about the others. So until the basis is seeded, or if
    it has no code for the target, the score is the share of the target's model that the basis
    would express with the candidate's θ as one more column.
    """
    sums = ella.sums(len(basis))
    target_code = target.encode(basis, ella.sparsity)[0]
    if not (sums.seeded and target_code.any()):
        widened = (np.column_stack([basis, model.theta]) for model in models)
        losses = [target.encode(columns, ella.sparsity)[1] for columns in widened]
        return np.array([1 - _share(loss, target) for loss in losses]), TARGET_FIT

    precision = _precision(ella, sums, models)
    remaining: np.ndarray | float = 0.0
    if ella.k > 1:
        rest = null_space(target_code[None])
        blocks = precision.reshape(sums.quadratic.shape)
        reduced = np.einsum("ip,iajb,jq->paqb", rest, blocks, rest, optimize=True)
        remaining = _information(
            reduced.reshape(rest.shape[1] * len(basis), -1), codes @ rest, models
        )
    return np.maximum(_information(precision, codes, models) - remaining, 0.0), TARGET_INFORMATION


def _precision(ella: ELLA, sums: BasisSums, models: list[TaskModel]) -> np.ndarray:
    """(T + 1)·M without the candidate's term: A + (T + 1)·λI ⊗ V."""
    units = sums.units(*(model.variance for model in models))
    return sums.precision((sums.count + 1) * ella.basis_penalty, units)


def _information(precision: np.ndarray, codes: np.ndarray, models: list[TaskModel]) -> np.ndarray:
    """½ [logdet(P + ssᵀ ⊗ D) - logdet P] for each candidate. P is overwritten.

    By the determinant lemma this is ½ logdet(I + DC), where C = Σᵢⱼ sᵢsⱼ (P⁻¹)ᵢⱼ is only d x d.
    """
    covariances = _covariances(precision, codes)
    try:
        gains = [_log_gain(model, c) for model, c in zip(models, covariances, strict=True)]
    except np.linalg.LinAlgError as error:
        raise LearningError(
            "The tasks' scales differ too much to measure information. "
            "Give every task the same units, or use the diversity selector."
        ) from error
    return np.maximum(gains, 0.0) / 2


def _covariances(precision: np.ndarray, codes: np.ndarray) -> Iterator[np.ndarray]:
    """The upper triangle of C for each code, from one inversion and a few matrix products."""
    k = codes.shape[1]
    width = len(precision) // k
    factor = cholesky(precision.T, lower=True, overwrite_a=True, check_finite=False)
    inverse = dpotri(factor, lower=True, overwrite_c=True)[0].T.reshape(k, width, k, width)
    rows, columns = np.triu_indices(k)
    blocks = np.empty((len(rows), width, width))
    for block, i, j in zip(blocks, rows, columns, strict=True):
        block[:] = inverse[i, :, j]
        if i != j:
            block += inverse[i, :, j].T
    products = codes[:, rows] * codes[:, columns]
    chunk = max(CHUNK_ENTRIES // width**2, 1)
    for start in range(0, len(codes), chunk):
        yield from np.tensordot(products[start : start + chunk], blocks, 1)


def _log_gain(model: TaskModel, covariance: np.ndarray) -> float:
    """logdet(I + DC) = logdet D + logdet(D⁻¹ + C), with D⁻¹ from Woodbury's identity.

    Reads the upper triangle of C, and overwrites it.
    """
    root, ridge = model.root, model.ridge * model.units
    if not ridge.all():
        known = ridge > 0
        root, ridge, covariance = root[:, known], ridge[known], covariance[np.ix_(known, known)]
    if not len(root):
        root = np.zeros((1, len(ridge)))
    if not len(ridge):
        return 0.0
    scaled = root / ridge
    inner = cholesky(np.eye(len(root)) + scaled @ root.T, lower=True, check_finite=False)
    correction = solve_triangular(inner, scaled, lower=True, check_finite=False)
    np.fill_diagonal(covariance, covariance.diagonal() + 1 / ridge)
    total = dsyrk(-1.0, correction, 1.0, covariance.T, trans=True, lower=True, overwrite_c=True)
    outer = cholesky(total, lower=True, overwrite_a=True, check_finite=False)
    return float(2 * np.log(inner.diagonal()).sum() + np.log(ridge * outer.diagonal() ** 2).sum())
