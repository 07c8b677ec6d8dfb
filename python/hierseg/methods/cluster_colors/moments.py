"""The size, mean and covariance of classes, in a form that adds up when they merge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints


@dataclass(frozen=True, eq=False)
class Moments:
    """For each of K classes, the sum of ``outer(v, v)`` over its pixels, with v = (1, colour)."""

    sums: Doubles

    @classmethod
    def of(cls, bands: Floats, labels: Ints, n_classes: int) -> Self:
        return cls(_core.methods.cluster_colors.class_moments(bands, labels, n_classes))

    @property
    def sizes(self) -> Doubles:
        return self.sums[:, 0, 0]

    @property
    def means(self) -> Doubles:
        return self.sums[:, 0, 1:] / self.sizes[:, None]

    @property
    def covariances(self) -> Doubles:
        means = self.means
        return self.sums[:, 1:, 1:] / self.sizes[:, None, None] - means[:, None] * means[..., None]

    def pooled(self, groups: Ints) -> Self:
        """Add up the classes that have the same number, from 0, in `groups`."""
        sums = np.zeros((groups.max(initial=-1) + 1, *self.sums.shape[1:]))
        np.add.at(sums, groups, self.sums)
        return type(self)(sums)

    def ward_groups(self, n_groups: int) -> Ints:
        """Keep uniting the two classes whose union adds least to the squared colour error."""
        sizes, means = self.sizes.copy(), self.means
        groups = np.arange(len(sizes), dtype=np.int32)
        costs = np.full((len(sizes), len(sizes)), np.inf)

        def price(group: int) -> None:
            errors = ((means - means[group]) ** 2).sum(axis=1) / (1 / sizes + 1 / sizes[group])
            is_rival = (groups == np.arange(len(groups))) & (groups != group)
            costs[group] = costs[:, group] = np.where(is_rival, errors, np.inf)

        for group in range(len(groups)):
            price(group)
        for _ in range(len(groups) - n_groups):
            kept, lost = divmod(int(costs.argmin()), len(groups))
            means[kept] = np.average(means[[kept, lost]], axis=0, weights=sizes[[kept, lost]])
            sizes[kept] += sizes[lost]
            groups[groups == lost] = kept
            costs[lost] = costs[:, lost] = np.inf
            price(kept)
        return groups
