"""Whether a spectrum resembles anything in training."""

from collections.abc import Mapping

import attrs
import numpy as np

from bacon_core.classifier.features import Features
from bacon_core.data.diagnosis import k_without_h
from bacon_core.data.layout import AnyLayout
from bacon_core.theory.arrays import Array

_BANDS = (1, 4, 16)
_QUANTILE = 0.999
_MARGIN = 1.15
# A flat prior has no tails to spare, so a spectrum just beyond its edge needs more room.
_AMPLITUDE_MARGIN = 1.5


def _whitening(values: Array) -> Array:
    """W such that (values - mean) @ W has unit variance along each principal component.

    A direction in which nothing varies gets no weight.
    """
    variance, directions = np.linalg.eigh(np.atleast_2d(np.cov(values, rowvar=False)))
    varies = variance > 1e-12 * variance.max()
    return (directions * varies / np.sqrt(np.where(varies, variance, 1)))[:, ::-1]


@attrs.frozen(eq=False)
class Familiarity:
    """Mahalanobis distances of ln P from the training examples, at several resolutions in k.

    Among hundreds of noisy bins a broad error would be lost, so bands of k are tested as well.
    Each of `projections` is scaled so that a distance of 1 is the limit.

    Classes such as wCDM span so many amplitudes that LCDM far outside its priors would pass. So a
    spectrum must also have an A_s that its leading class had. `amplitudes[class]` holds a weight
    for each bin and then an offset, which measure that in units of its limit.
    """

    mean: Array
    projections: Mapping[str, Array]
    amplitudes: Array | None = None

    @classmethod
    def fit(
        cls, power: Array, labels: Array, features: Features, survey: AnyLayout
    ) -> "Familiarity":
        """From noisy training examples.

        Args:
            power: The examples, as [example, z, k].
            labels: The index of each one's class.
            features: The network's inputs.
            survey: The bins and their noise.
        """
        from bacon_core.prediction.spectrum import planck_lcdm

        flat = features.departure(power).reshape(len(power), -1)
        mean = flat.mean(axis=0)
        bins = len(survey.k)
        weight = features.used / (survey.noise.relative_error(features.reference) ** 2 + 0.01**2)
        rows, columns = np.indices(weight.shape).reshape(2, -1)
        averages = {}
        for bands in sorted({min(n, bins) for n in (*_BANDS, bins)}):
            band = rows * bands + columns * bands // bins
            average = (band[:, None] == np.unique(band)) * weight.reshape(-1, 1)
            average = average[:, average.any(axis=0)]
            averages[str(bands)] = average / average.sum(axis=0)
        projections = {name: one @ _whitening(flat @ one) for name, one in averages.items()}
        # A wrong unit of k looks much like strong feedback, so it gets a matched filter.
        banded = projections[str(min(_BANDS[-1], bins))]
        shift = k_without_h(survey.k, features.reference).reshape(-1, 1)
        projections["k_unit"] = banded @ (banded.T @ shift)
        for name, projection in projections.items():
            distance = np.linalg.norm((flat - mean) @ projection, axis=1)
            limit = _MARGIN * np.quantile(distance, _QUANTILE)
            projections[name] = (projection / limit).astype(np.float32)

        response = np.log(survey.observable(planck_lcdm(1.1)) / survey.observable(planck_lcdm()))
        average = averages[str(min(_BANDS[-1], bins))]
        amplitudes = [
            _matched_filter(flat[labels == label], average, response.ravel())
            for label in range(labels.max() + 1)
        ]
        return cls(mean, projections, np.array(amplitudes))

    @classmethod
    def of_vectors(cls, departures: Array) -> "Familiarity":
        """From noisy examples [example, value] of data on the sky, which have no bands of k."""
        mean = departures.mean(axis=0)
        projection = _whitening(departures)
        distances = np.linalg.norm((departures - mean) @ projection, axis=1)
        return cls(mean, {"all": projection / (_MARGIN * np.quantile(distances, _QUANTILE))})

    def distance(self, departure: Array, leading: Array) -> Array:
        """The largest distance of each example, in units of its limit.

        Args:
            departure: The examples, as `Features.departure` gives them.
            leading: The index of each one's most probable class.
        """
        flat = departure.reshape(len(departure), -1)
        distances = [
            np.linalg.norm((flat - self.mean) @ p, axis=1) for p in self.projections.values()
        ]
        if self.amplitudes is not None:
            by_class = flat @ self.amplitudes[:, :-1].T + self.amplitudes[:, -1]
            distances.append(np.abs(by_class[np.arange(len(flat)), leading]))
        return np.max(distances, axis=0)


def _matched_filter(flat: Array, average: Array, response: Array) -> Array:
    """Weights, and then an offset, that measure how far examples have moved along a `response`.

    Args:
        flat: The examples of one class, as [example, bin].
        average: Takes the bins to bands, as [bin, band].
        response: The change in each bin to look for.
    """
    whitening = average @ _whitening(flat @ average)
    weights = whitening @ (whitening.T @ response)
    low, high = np.quantile(flat @ weights, [(1 - _QUANTILE) / 2, (1 + _QUANTILE) / 2])
    return np.append(weights, -(low + high) / 2) / (_AMPLITUDE_MARGIN * (high - low) / 2)
