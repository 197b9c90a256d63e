# SPDX-License-Identifier: MIT
"""Student's confidence interval, which the standard library lacks."""

import math
import statistics
from collections.abc import Sequence

SLICES = 2000


def _t_quantile(coverage: float, freedom: int) -> float:
    """Return the t for which Student's distribution has `coverage` between -t and t."""
    # With t = sqrt(freedom) tan(angle), the density is cos(angle) ** (freedom - 1) up to pi / 2.
    width = math.pi / 2 / SLICES
    weights = [math.cos((i + 0.5) * width) ** (freedom - 1) for i in range(SLICES)]
    left, angle = coverage * sum(weights), 0.0
    for weight in weights:
        if weight >= left:
            angle += width * left / weight
            break
        left -= weight
        angle += width
    return math.sqrt(freedom) * math.tan(angle)


def interval_95(samples: Sequence[float]) -> tuple[float, float]:
    """Return the 95% confidence interval of the mean of two or more samples."""
    mean, count = statistics.mean(samples), len(samples)
    margin = _t_quantile(0.95, count - 1) * statistics.stdev(samples) / math.sqrt(count)
    return mean - margin, mean + margin
