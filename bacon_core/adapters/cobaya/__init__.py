"""Any installed class as a theory code of Cobaya (Torrado & Lewis 2021, arXiv:2005.05290).

It takes the place of CAMB, so it has CAMB's names and units. Lengths are in Mpc, without h.
"""

from bacon_core.adapters.cobaya.theory import BaCoN

__all__ = ["BaCoN"]
