"""pyccl's calculator, extended to any Sigma and any critical density. This module imports pyccl."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyccl
from numpy.typing import ArrayLike

from bacon_core.theory.arrays import Array


class TheoryCosmology(pyccl.CosmologyCalculator):
    """A cosmology of pyccl that is made of a theory's tables. `to_ccl` makes one.

    Args:
        lensing: Gives Sigma for wavenumbers in h/Mpc and redshifts. It is None if Sigma is 1.
        has_own_densities: Whether the critical density must come from the table of H. pyccl takes
            it from w0 and wa, even if it is given such a table.
        checksum: A checksum of the tables and of Sigma. pyccl hashes a cosmology by its `repr`,
            and caches results under that hash, so the `repr` must tell theories apart.
        options: The arguments of `pyccl.CosmologyCalculator`.
    """

    __eq_attrs__ = (*pyccl.CosmologyCalculator.__eq_attrs__, "checksum")

    def __init__(
        self,
        *,
        lensing: Callable[[Array, Array], Array | float] | None,
        has_own_densities: bool,
        checksum: str,
        **options: Any,
    ) -> None:
        self.lensing = lensing
        self.has_own_densities = has_own_densities
        self.checksum = checksum
        super().__init__(**options)

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n\tBACON_CHECKSUM = {self.checksum}"

    def __getitem__(self, key: str) -> Any:
        # pyccl's lensing tracers apply a Sigma only if sigma_0 is not 0.
        return 1.0 if key == "sigma_0" and self.lensing else super().__getitem__(key)

    def rho_x(self, a: ArrayLike, species: str, *, is_comoving: bool = False) -> Any:
        """The density of a species. Dark energy is whatever the theory's H needs beyond the rest.

        Args:
            a: Scale factors.
            species: One of pyccl's names, such as "matter". The "critical" density is
                3 H^2/(8 pi G), with today's G.
            is_comoving: Whether the density is multiplied by a^3.

        Returns:
            The density in Msun/Mpc^3.
        """
        density = super().rho_x(a, species, is_comoving=is_comoving)
        if not (self.has_own_densities and species in ("critical", "dark_energy")):
            return density
        critical = super().rho_x(1.0, "critical") * self.h_over_h0(a) ** 2
        excess = critical - super().rho_x(a, "critical")
        return density + excess * (np.asarray(a) ** 3 if is_comoving else 1)

    def omega_x(self, a: ArrayLike, species: str) -> Any:
        """The share of the critical density that a species has.

        Args:
            a: Scale factors.
            species: One of pyccl's names, such as "matter".

        Returns:
            Omega(a) of that species.
        """
        if not self.has_own_densities:
            return super().omega_x(a, species)
        return self.rho_x(a, species) / self.rho_x(a, "critical")


_pyccl_sigma_less_one = pyccl.tracers._Sig_MG


def _sigma_less_one(cosmology: Any, a: Array, k: Array) -> Array:
    """Sigma - 1 as a flattened [k, a], at the scale factors `a` and at `k` in 1/Mpc."""
    if not (isinstance(cosmology, TheoryCosmology) and cosmology.lensing):
        return _pyccl_sigma_less_one(cosmology, a, k)
    sigma = cosmology.lensing(k[:, None] / cosmology["h"], 1 / a - 1)
    return np.broadcast_to(sigma - 1, (len(k), len(a))).ravel()


# pyccl offers no way to supply a Sigma, so we wrap the function that its lensing tracers call. It
# answers as before for every other cosmology.
pyccl.tracers._Sig_MG = _sigma_less_one
