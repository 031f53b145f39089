"""What a file of multipoles contains, whichever format it has."""

import attrs

from bacon_core import Array


@attrs.frozen(kw_only=True, eq=False)
class Contents:
    """The multipoles of one sample, before any scale cuts. What the file does not give is None.

    Attributes:
        ell: The multipole of each value. All the values of one multipole are consecutive.
        k: The wavenumber of each value in h/Mpc, which is normally the centre of its bin.
        values: The multipoles in (Mpc/h)^3.
        bin_width: The width of the bins in h/Mpc.
        mean_k: The mean wavenumber of the modes in each bin.
        redshift: The effective redshift.
        shot_noise: The Poisson noise in (Mpc/h)^3, which the file says has been subtracted.
        covariance: The covariance of the values.
        window: The window matrix, with the shape [value, theory].
        theory_k: The wavenumbers of each multipole on which the window acts, in its order.
    """

    ell: Array
    k: Array
    values: Array
    bin_width: float | None = None
    mean_k: Array | None = None
    redshift: float | None = None
    shot_noise: float | None = None
    covariance: Array | None = None
    window: Array | None = None
    theory_k: dict[int, Array] | None = None
