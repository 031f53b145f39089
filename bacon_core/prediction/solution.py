"""One class at one point, solved at some redshifts: all that comes before a prescription."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from bacon_core.errors import PluginError, SolverError, UnservedPointError
from bacon_core.physics.background import Background
from bacon_core.physics.dynamics import DynamicsAndLcdm
from bacon_core.physics.fluid import STAGE_STRIDE
from bacon_core.physics.growth import growth_boost
from bacon_core.physics.reaction.solver import Reaction
from bacon_core.prediction.methods import Methods
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import ModelClass, Parameters, ReactModel, SpectrumCall
from bacon_core.theory.grids import LINEAR_K
from bacon_core.theory.spectra import LinearSpectrum, ReactionInputs

# What a Boltzmann code can be asked for, in h/Mpc. Its ratio to LCDM is held constant beyond.
PROVIDER_K = LINEAR_K[LINEAR_K <= 20]
# Collapse and the loop kernels take fixed steps, which may miss this much of a change in ln H.
_MOST_MISSED_EXPANSION = 0.03


def as_grid(values: Array | float, shape: tuple[int, int], what: str) -> Array:
    """A plugin's result as a [z, k] array of this `shape`. `what` names it in an error."""
    try:
        return np.broadcast_to(np.asarray(values, dtype=float), shape)
    except (TypeError, ValueError) as error:
        raise PluginError(
            f"{what} has shape {np.shape(values)}; it must be [z, k] = {shape}."
        ) from error


def checked(values: Array, shape: tuple[int, int], what: str) -> Array:
    """`as_grid`, refused unless every value is finite and positive."""
    values = as_grid(values, shape, what)
    if not 0 < values.min() <= values.max() < np.inf:
        raise SolverError(f"{what} is not finite and positive.")
    return values


def require_gentle_expansion(background: Background, model_class: ModelClass) -> None:
    """Refuse the halo model for a `model_class` whose `background` changes between its steps."""
    is_abrupt = background.first_abrupt_time is not None
    if is_abrupt and background.missed_expansion(STAGE_STRIDE) > _MOST_MISSED_EXPANSION:
        raise UnservedPointError(
            f"The expansion of class '{model_class.name}' changes too abruptly for the halo "
            "model, so it has distances and linear growth, but no nonlinear spectrum."
        )


@attrs.frozen(kw_only=True, eq=False)
class Solution:
    """A class's linear spectra and its reaction, each solved on first use.

    Attributes:
        model_class: The class.
        parameters: Its own parameters.
        dynamics: The growth and collapse of its theory, and of LCDM.
        linear_lcdm: The linear spectra of LCDM with the same cosmology.
        methods: The codes to use.
    """

    model_class: ModelClass
    parameters: Parameters
    dynamics: DynamicsAndLcdm
    linear_lcdm: ReactionInputs
    methods: Methods

    @property
    def z(self) -> Array:
        return self.dynamics.own.z

    @property
    def _lcdm_limit(self) -> Parameters:
        return {**self.parameters, **(self.model_class.lcdm_limit or {})}

    @cached_property
    def linear(self) -> ReactionInputs:
        """LCDM's spectra times the theory's growth, or times the ratio from the class's code."""
        lcdm = self.linear_lcdm
        if not (self.model_class.theory or self.model_class.linear):
            return lcdm

        def scaled(spectrum: LinearSpectrum, factor: Array) -> LinearSpectrum:
            return attrs.evolve(spectrum, power=spectrum.power * factor)

        background = self.dynamics.own.background
        growth = growth_boost(background, self.z, self.dynamics.lcdm.newtonian_growth)
        if self.model_class.linear is None:
            return ReactionInputs(scaled(lcdm.total, growth), scaled(lcdm.cold, growth), lcdm.cold)
        boost = self._linear_boost_from(self.model_class.linear)
        # Whatever late growth does not explain lies in the initial conditions of the haloes.
        initial = scaled(lcdm.cold, boost / growth)
        return ReactionInputs(scaled(lcdm.total, boost), scaled(lcdm.cold, boost), initial)

    @cached_property
    def massless_lcdm(self) -> LinearSpectrum:
        """The linear spectrum of LCDM with cold matter in place of the massive neutrino."""
        lcdm = self.linear_lcdm.total
        if lcdm.cosmology.m_nu == 0:
            return lcdm
        return self.methods.linear_lcdm(lcdm.cosmology.massless(), self.z).total

    def _linear_boost_from(self, code: SpectrumCall) -> Array:
        """The class's own linear spectrum, over that same code's at its LCDM limit."""
        cosmology = self.linear_lcdm.total.cosmology
        shape = (len(self.z), len(PROVIDER_K))
        what = f"The linear spectrum of '{self.model_class.name}'"
        own = checked(code(cosmology, self.parameters, PROVIDER_K, self.z), shape, what)
        lcdm = checked(code(cosmology, self._lcdm_limit, PROVIDER_K, self.z), shape, what)
        return np.pad(own / lcdm, [(0, 0), (0, len(LINEAR_K) - len(PROVIDER_K))], "edge")

    @cached_property
    def halo_model(self) -> Reaction:
        """The haloes and the reaction that follow from the class's `Theory`."""
        require_gentle_expansion(self.dynamics.own.background, self.model_class)
        cosmology = self.linear_lcdm.total.cosmology
        cold_matter_only = attrs.evolve(cosmology, Omega_m=cosmology.Omega_cb, m_nu=0.0)
        virial_theory = self.model_class.theory_at(cold_matter_only, self.parameters)
        return Reaction(self.dynamics, virial_theory, self.linear)

    @cached_property
    def solved_reaction(self) -> Callable[[Array], Array]:
        """R[z, k] as a function of k: that of the `halo_model`, or ReACT's."""
        cosmology = self.linear_lcdm.total.cosmology
        ours = self.halo_model
        if "react" not in self.methods.exact:
            return ours
        from bacon_core.physics.reaction.react_code import react_reaction

        model = self.model_class.react
        # ReACT divides by a theory's parameters, so it cannot be given their LCDM limit.
        if model is None or (self.model_class.lcdm_limit and self.parameters == self._lcdm_limit):
            model = ReactModel("gr")
        return react_reaction(ours, model.name, model.parameters(cosmology, self.parameters))

    def given_reaction(self, k: Array) -> Array:
        """The class's own reaction code at `k`, over that same code at its LCDM limit."""
        code = self.model_class.reaction
        shape = (len(self.z), len(k))
        if code is None:
            return np.ones(shape)
        what = f"The reaction of '{self.model_class.name}'"
        own = checked(code(self.linear, self.parameters, k), shape, what)
        lcdm = checked(code(self.linear_lcdm, self._lcdm_limit, k), shape, what)
        return own / lcdm
