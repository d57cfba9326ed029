"""From track records to scores, intervals and ratings, for many suppliers at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.suppliers.arrays import Codes, Mask, Numbers
from sfumato_models.suppliers.measures import CRITERION_PARTS, Measure
from sfumato_models.suppliers.options import CRITERIA, Weights
from sfumato_models.suppliers.records import Sum, Sums
from sfumato_models.suppliers.stored import Prior, Rules

_Z_90 = NormalDist().inv_cdf(0.95)
_PRICE = CRITERIA.index("price")


@dataclass(frozen=True, slots=True)
class Scores:
    """From 0 to 1, with a row for each supplier. A margin is half a 90% interval."""

    weights: Numbers
    """For each criterion. They sum to 1."""
    has_data: Mask
    criteria: Numbers
    criteria_margins: Numbers
    expected: Numbers
    margin: Numbers
    reserve: Numbers
    """Held back for a thin record."""
    score: Numbers
    rating: Codes


class Scorer:
    def __init__(self, priors: Sequence[Prior], rules: Rules) -> None:
        self._rules = rules
        self._means = np.array([prior.mean for prior in priors])
        self._dispersions = np.array([prior.dispersion for prior in priors])
        self._strengths = np.array([prior.strengths for prior in priors]).T

    def estimate(self, sums: Sums) -> tuple[Numbers, Numbers]:
        """Each measure's mean and variance, for the narrowest level of `Records.sums`.

        The estimate is handed down from the whole to the supplier, its group and its material.
        Each step loosens it, and adds only the lines that no later step will add, so that every
        line counts once.
        """
        weight, score = sums[..., Sum.WEIGHT].copy(), sums[..., Sum.SCORE].copy()
        for totals in (weight, score):
            totals[1] = np.maximum(totals[1], totals[2])
            totals[:2] -= totals[1:].copy()
        weight = weight.clip(min=0)
        score = np.minimum(score.clip(min=0), weight)
        mean, looseness = self._means, np.zeros(())
        for level in range(3):
            strength = 1 / (looseness + 1 / self._strengths[level])
            looseness = 1 / (strength + weight[level])
            mean = (strength * mean + score[level]) * looseness
        return mean, self._dispersions * (mean * (1 - mean)).clip(min=0) * looseness

    def score(
        self, sums: Sums, market: Sums, weights: Weights, delivery_shift: Numbers | float = 0
    ) -> Scores:
        """A criterion on which nobody in `market` has data is left out."""
        parts = CRITERION_PARTS * (market[:, Sum.LINES, None] > 0)
        has_data = parts.any(axis=0)
        parts = parts / np.where(has_data, parts.sum(axis=0), 1)
        shares = _shares(weights, has_data)
        means, variances = self.estimate(sums)
        means[:, Measure.DELIVERY] = (means[:, Measure.DELIVERY] + delivery_shift).clip(0, 1)
        criteria, criteria_variances = means @ parts, variances @ parts**2
        expected = criteria @ shares
        reserve = np.minimum(expected, self._reserve(sums, float(self._means @ parts @ shares)))
        return Scores(
            weights=shares,
            has_data=has_data,
            criteria=criteria,
            criteria_margins=_Z_90 * np.sqrt(criteria_variances),
            expected=expected,
            margin=_Z_90 * np.sqrt(criteria_variances @ shares**2),
            reserve=reserve,
            score=expected - reserve,
            rating=self._rate(means, criteria[:, shares > 0], shares, expected, reserve),
        )

    def _reserve(self, sums: Sums, average: float) -> Numbers:
        """Shrinkage alone leaves one flawless order above the average. This keeps it below."""
        fixed, share_of_gap = self._rules.reserve
        orders = sums[0, :, Measure.ANY, Sum.WEIGHT].clip(min=0)
        fading = 0.5 ** (orders / self._rules.reserve_half_life_orders)
        return np.asarray((fixed + share_of_gap * (1 - average)) * fading)

    def _rate(
        self,
        means: Numbers,
        weighted: Numbers,
        shares: Numbers,
        expected: Numbers,
        reserve: Numbers,
    ) -> Codes:
        """The reserve can keep a supplier from Excellent, but never makes it Non-Performing."""
        rules = self._rules
        basis = means[:, Measure.RATING] if rules.ratings == "learned" else expected
        weakest = weighted[:, : np.count_nonzero(shares[:_PRICE])].min(axis=1, initial=1)
        is_good = (basis >= rules.good_from) & (weakest >= rules.criterion_good_from)
        is_excellent = (basis - reserve >= rules.excellent_from) & (
            weakest >= rules.criterion_excellent_from
        )
        return np.asarray(is_good.astype(int) + (is_good & is_excellent))


def _shares(weights: Weights, has_data: Mask) -> Numbers:
    wanted = np.array([getattr(weights, criterion) for criterion in CRITERIA]) * has_data
    if not wanted.any():
        scored = [criterion for criterion, known in zip(CRITERIA, has_data, strict=True) if known]
        raise InputError(
            f"No weighted criterion has data. There is data for: {', '.join(scored) or 'none'}."
        )
    return np.asarray(wanted / wanted.sum())
