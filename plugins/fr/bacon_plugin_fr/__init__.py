"""The class `fr`: Hu-Sawicki f(R) gravity, with its boost calibrated on simulations."""

import bacon_core as bacon
from bacon_plugin_fr.calibration import calibrate
from bacon_plugin_fr.error import boost_error
from bacon_plugin_fr.theory import HuSawicki

BACON_API = 3


@bacon.hookimpl
def bacon_model_classes() -> list[bacon.ModelClass]:
    return [
        bacon.ModelClass(
            name="fr",
            description="Hu-Sawicki f(R) gravity, n = 1",
            theory=HuSawicki,
            priors={"fR0": bacon.LogStudentT(2e-6, 0.55, low=1e-8, high=1e-3)},
            paper_priors={"fR0": bacon.Normal(0, 10**-5.5, low=0)},
            wide_priors={"fR0": bacon.LogUniform(1e-8, 1e-4)},
            symbols={"fR0": "|f_{R0}|"},
            lcdm_limit={"fR0": 0},
            calibration=calibrate,
            boost_error=boost_error,
            react=bacon.ReactModel("f(r)", lambda _, values: [values["fR0"]]),
        )
    ]
