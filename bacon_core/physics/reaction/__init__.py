"""The halo-model reaction R(k, z), which corrects a nonlinear spectrum for new physics.

The *real* cosmology is the theory. The *pseudo* cosmology is LCDM, with initial conditions chosen
so that its linear spectrum at z equals the theory's. LCDM's fitting formulas give the pseudo
cosmology's nonlinear spectrum, and the halo model gives the ratio R = P_real/P_pseudo.

Every array has an axis of points in front of the axes that its description names. From the top
down, the modules are:

    solver       R, from the linear spectra, the one-halo terms and one-loop theory
    halo_model   the abundances and profiles of haloes, in both cosmologies
    collapse     the collapse threshold and the virial density, under a theory's force
    top_hat      the equations of one collapsing sphere
    environment  the density around a halo, on which screening may depend
    react_code   R from the authors' code, ReACT, in place of ours

The papers are Cataneo et al. 2019 (arXiv:1812.05594), Bose et al. 2020 (arXiv:2005.12184) and
Bose et al. 2021 (arXiv:2105.12114). Equation numbers are those that ReACT's source cites.
"""
