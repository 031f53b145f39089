"""The wavenumbers, in h/Mpc, on which BaCoN tabulates every linear spectrum."""

import numpy as np

import bacon_core as bacon

K = bacon.LinearSpectrum(bacon.Cosmology(), np.zeros(0), np.zeros(0)).k
LN_K = np.log(K)
