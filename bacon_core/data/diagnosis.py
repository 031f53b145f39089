"""The likely reason why a spectrum is like no theory's."""

import attrs
import numpy as np
from numpy.typing import NDArray

from bacon_core.data.binning import listed, roughness
from bacon_core.data.layout import AnyLayout
from bacon_core.data.small_scale_faults import small_scale_fault
from bacon_core.theory.arrays import Array

_TYPICAL_H = 0.6732
_USUAL_AMPLITUDE = 0.3  # In ln P.
_LINEAR_K = 0.1  # h/Mpc
_CODE_SCATTER = 0.005  # From bin to bin, in ln P, even with no noise.
# The rms `roughness` of white noise of unit variance, on an even grid.
_ROUGHNESS_OF_NOISE = np.sqrt(35 / 18)
# A cause must leave less than this rms in ln P, and less than this share of the whole misfit.
_EXPLAINED = 0.25
_EXPLAINED_SHARE = 0.75
# A smaller share is asked of the linear spectrum, since a poor resolution resembles it.
_LINEAR_SHARE = 0.3
_UNIT_ADVICE = {"k": "--k-unit 1/Mpc", "P": "--power-unit Mpc^3"}


def k_without_h(k: Array, power: Array) -> Array:
    """ln(P(k/h)/P(k)) for a spectrum `power[z, k]`. Beyond the last of `k`, P keeps its slope."""
    ln_k = np.log(k)
    ln_power = np.log(power)
    wanted = ln_k - np.log(_TYPICAL_H)
    back = min(5, len(k))
    slope = (ln_power[:, [-1]] - ln_power[:, [-back]]) / (ln_k[-1] - ln_k[-back])
    inside = np.array([np.interp(wanted, ln_k, row) for row in ln_power])
    return inside + slope * np.maximum(wanted - ln_k[-1], 0) - ln_power


@attrs.frozen(kw_only=True, eq=False)
class Misfit:
    """A spectrum that nothing explains.

    Attributes:
        power: Its P[z, k] in (Mpc/h)^3.
        reference: A typical LCDM spectrum on the same bins.
        used: The bins that count.
        layout: The bins and their noise.
    """

    power: Array
    reference: Array
    used: NDArray[np.bool_]
    layout: AnyLayout

    @property
    def _ln_ratio(self) -> Array:
        return np.log(np.maximum(self.power / self.reference, 1e-30)) * self.used

    @property
    def _counts(self) -> Array:
        return np.maximum(self.used.sum(axis=1), 1)

    @property
    def _error(self) -> Array:
        """The relative noise of each bin, with a code's own scatter."""
        return np.hypot(self.layout.noise.relative_error(self.reference), _CODE_SCATTER)

    def likely_cause(self) -> str:
        """Say what is most likely wrong, and what to do about it."""
        ln_ratio = self._ln_ratio
        left_over = {
            cause: self._rms(ln_ratio - effect) for cause, effect in self._mistakes().items()
        }
        left_over |= self._other_amplitude()
        cause = min(left_over, key=left_over.__getitem__)
        if left_over[cause] < min(_EXPLAINED, _EXPLAINED_SHARE * self._rms(ln_ratio)):
            return cause

        k = self.layout.k
        if self._is_linear():
            return "It seems to be a linear spectrum; the nonlinear one is needed."
        if self._scatter() > 1.25:
            return f"It scatters from bin to bin by more than the noise from {self.layout.name}."
        if fault := self.fault_of_simulation():
            return fault
        row, column = np.unravel_index(
            np.argmax(np.abs(ln_ratio) / (self._error + 0.05)), self.used.shape
        )
        return (
            f"It is {np.exp(ln_ratio[row, column]):.3g} times LCDM at k = {k[column]:.3g} h/Mpc, "
            f"z = {self.layout.z[row]:g}. Its cosmology may lie outside the priors. If not, check "
            "that it is a nonlinear matter spectrum, with no bias."
        )

    def fault_of_simulation(self) -> str | None:
        """A message on the aliasing, shot noise or poor resolution in the spectrum, or None."""
        k, z = self.layout.k, self.layout.z
        return small_scale_fault(k, z, self._ln_ratio, self.reference, self._error, self.used)

    def _rms(self, values: Array) -> float:
        """Beyond what another cosmology or theory within the priors does to the amplitude."""
        amplitude = np.clip(np.mean(values[self.used]), -_USUAL_AMPLITUDE, _USUAL_AMPLITUDE)
        return float(np.sqrt(np.mean((values[self.used] - amplitude) ** 2)))

    def _mistakes(self) -> dict[str, Array]:
        """What each common mistake does to ln(P/reference)."""
        k = self.layout.k
        z = self.layout.z
        shift = k_without_h(k, self.reference)
        volume = np.full(self.reference.shape, -3 * np.log(_TYPICAL_H))
        k_advice, power_advice = _UNIT_ADVICE.values()
        # Each row's amplitude, as if it had been measured in every bin.
        ln_shape = np.log(self.reference).mean(axis=1)
        by_amplitude = np.argsort(-ln_shape - self._ln_ratio.sum(axis=1) / self._counts)
        proper_row = np.argsort(z)[np.argsort(by_amplitude)]
        return {
            f"P seems to be in Mpc^3. If so, add {power_advice} --h VALUE.": volume,
            f"k seems to be in 1/Mpc. If so, add {k_advice} --h VALUE.": shift,
            "k seems to be in 1/Mpc and P in Mpc^3. If so, add "
            f"{k_advice} {power_advice} --h VALUE.": shift + volume,
            "P seems to be too small by a factor h^3; give it in (Mpc/h)^3.": -volume,
            "It seems to be the dimensionless k^3 P/(2 pi^2). If so, name its columns Delta2, in "
            "its header or with --columns.": np.log(k**3 / (2 * np.pi**2)) + 0 * volume,
            "It seems to be a ratio of spectra; give P itself.": -np.log(self.reference),
            "The redshift columns seem to be in the wrong order. They were read as "
            f"z = {listed(z)}; name them in a header (z=0.1), or with --redshifts.": (
                np.log(self.reference[proper_row] / self.reference)
            ),
        }

    def _other_amplitude(self) -> dict[str, float]:
        """What is left if only A_s differs. Haloes respond to it by more than a factor."""
        from bacon_core.prediction.spectrum import planck_lcdm

        ln_ratio = self._ln_ratio
        weight = self.used / (self._error**2 + 0.03**2) / (1 + (self.layout.k / _LINEAR_K) ** 4)
        factor = float(np.exp(np.average(ln_ratio, weights=weight)))
        if not 0.1 < factor < 6:
            return {}
        observable = self.layout.observable
        effect = np.log(observable(planck_lcdm(factor)) / observable(planck_lcdm()))
        cause = (
            f"Its amplitude lies outside the priors: its linear power is about {factor:.2g} times "
            "that of their centre."
        )
        return {cause: self._rms(ln_ratio - effect)}

    def _is_linear(self) -> bool:
        from bacon_core.prediction.spectrum import planck_lcdm

        bins = self.layout.observable
        linear = bins.average(planck_lcdm().linear_power(bins.nodes, bins.z))
        left_over = self._rms(self._ln_ratio - np.log(linear / self.reference))
        return left_over < min(_EXPLAINED, _LINEAR_SHARE * self._rms(self._ln_ratio))

    def _scatter(self) -> float:
        """The rms scatter of ln P from bin to bin, over what its noise would give."""
        pulls = []
        for ln_ratio, error, used in zip(self._ln_ratio, self._error, self.used, strict=True):
            bumps = roughness(self.layout.k[used], ln_ratio[used])
            pulls += (bumps / error[used][2:-2] / _ROUGHNESS_OF_NOISE).tolist()
        return float(np.sqrt(np.mean(np.minimum(np.abs(pulls), 6) ** 2))) if pulls else 0.0
