"""Test whether data resemble the examples on which a network was trained."""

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
# A flat prior has no tails, so a wider margin is needed to accept a spectrum just beyond its edge.
_AMPLITUDE_MARGIN = 1.5
_REMAINDER_MARGIN = 1.5


def _whitening(values: Array) -> Array:
    """Return W such that (values - mean) @ W has unit variance along each principal component.

    Directions in which the values do not vary get zero weight.
    """
    variance, directions = np.linalg.eigh(np.atleast_2d(np.cov(values, rowvar=False)))
    varies = variance > 1e-12 * variance.max()
    return (directions * varies / np.sqrt(np.where(varies, variance, 1)))[:, ::-1]


@attrs.frozen(eq=False)
class Familiarity:
    """Measures the Mahalanobis distance of ln P from the training examples.

    A broad, smooth error would go unnoticed among hundreds of noisy bins, so the distance is also
    measured after averaging over bands of k, at several resolutions.

    Classes such as w0waCDM span such a wide range of amplitudes that an LCDM spectrum far outside
    its priors would pass those tests. The spectrum must therefore also have an amplitude A_s within
    the range on which its most probable class was trained.

    Attributes:
        mean: The mean of `Features.departure` over the training examples, flattened.
        projections: One matrix for each test. Each is scaled so that a distance of 1 is the limit.
        amplitudes: For each class, a weight for every bin followed by an offset. Together they
            measure the amplitude in units of its limit. None if the amplitude is not tested.
        remainder: For survey data, the largest allowed excess of the chi2 that no class can change.
    """

    mean: Array
    projections: Mapping[str, Array]
    amplitudes: Array | None = None
    remainder: Array | None = None

    @classmethod
    def fit(
        cls, power: Array, labels: Array, features: Features, survey: AnyLayout
    ) -> "Familiarity":
        """Calibrate the distances on noisy training spectra.

        Args:
            power: The spectra in (Mpc/h)^3, with shape [example, z, k].
            labels: The index of the class of each example.
            features: The transformation from spectra to the network's inputs.
            survey: The bins and their noise.

        Returns:
            The calibrated distance measure.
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
        # A wrong unit of k resembles strong baryonic feedback, so a matched filter tests for it.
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
    def of_vectors(cls, seen: Array, unseen: Array) -> "Familiarity":
        """Calibrate the distance on noisy survey data vectors, which have no bands of k.

        The signal and the remainder are tested separately, because the remainder is only one number
        among hundreds.

        Args:
            seen: The `SkyFeatures.departure` of training examples, which give the covariance.
            unseen: The same for validation examples, which set the limits.

        Returns:
            The calibrated distance measure.
        """
        mean = np.append(seen[:, :-1].mean(axis=0), unseen[:, -1].mean())
        whitening = np.pad(_whitening(seen[:, :-1]), [(0, 1), (0, 0)])
        distances = np.linalg.norm((unseen - mean) @ whitening, axis=1)
        projection = whitening / (_MARGIN * np.quantile(distances, _QUANTILE))
        limit = max(_REMAINDER_MARGIN * np.quantile(unseen[:, -1] - mean[-1], _QUANTILE), 1.0)
        return cls(mean, {"signal": projection.astype(np.float32)}, remainder=np.array(limit))

    def distance(self, departure: Array, leading: Array) -> Array:
        """Return the largest distance of each example over all the tests.

        Args:
            departure: The examples, as returned by `Features.departure`.
            leading: The index of the most probable class of each example.

        Returns:
            One distance per example, in units of the limit. Above 1, the example is unfamiliar.
        """
        flat = departure.reshape(len(departure), -1)
        distances = [
            np.linalg.norm((flat - self.mean) @ p, axis=1) for p in self.projections.values()
        ]
        if self.amplitudes is not None:
            by_class = flat @ self.amplitudes[:, :-1].T + self.amplitudes[:, -1]
            distances.append(np.abs(by_class[np.arange(len(flat)), leading]))
        if self.remainder is not None:  # Too little is harmless, as in a mock without noise.
            distances.append((flat[:, -1] - self.mean[-1]) / self.remainder)
        return np.max(distances, axis=0)


def _matched_filter(flat: Array, average: Array, response: Array) -> Array:
    """Return weights, followed by an offset, that measure a shift along the direction `response`.

    Args:
        flat: The examples of one class, with shape [example, bin].
        average: The matrix that averages bins into bands, with shape [bin, band].
        response: The pattern to look for, as a change in each bin.
    """
    whitening = average @ _whitening(flat @ average)
    weights = whitening @ (whitening.T @ response)
    low, high = np.quantile(flat @ weights, [(1 - _QUANTILE) / 2, (1 + _QUANTILE) / 2])
    return np.append(weights, -(low + high) / 2) / (_AMPLITUDE_MARGIN * (high - low) / 2)
