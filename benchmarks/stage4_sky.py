"""Score stage4-sky on mocks from other codes, and write docs/results/stage4-sky.md.

This needs pyccl. The part `network` takes five minutes on two cores, `evidence` takes an hour,
`probes` takes a quarter of an hour, and `limits` takes one minute. An interrupted run resumes.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs
import click
import common
import numpy as np
from codes import CODES, Scores
from common import THEORIES, percent, publish, stored_results, table
from linear_evidence import ln_bayes_factors, prepared
from scipy.special import softmax
from stage4_mocks import DATA, Mocks, by_set, mocks, survey

import bacon_core as bacon
from bacon_core import Array
from bacon_core.classifier.training.recipe import Recipe
from bacon_core.classifier.training.sky_training import train_on_sky
from bacon_core.data.sky_data import SkyData
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.datasets.sky_dataset import open_sky_dataset

PAGE = "results/stage4-sky.md"
SETTINGS = bacon.Settings(prior_set="broad", feedback="flexible")
NOISE_DRAWS = 10
# These are the numbers of mocks for the linearised evidence, and for `bacon fit`.
LINEARISED, FITTED = 360, 12
# If two classes have a higher ln B than this, the linearised evidence cannot rank them. It starts
# from the best fit of LCDM, which is then too far from the best fits of those classes.
FAR_FROM_LCDM = 10
HEADER = ["Leading class right (%)", "True LCDM given another label (%)", "Calibration error (%)"]
RECALLS = [f"Recall of {name} (%)" for name in THEORIES]


def vectors(model: bacon.Model, test: Mocks, draws: int = NOISE_DRAWS) -> Array:
    """Return the `test` mocks as a `model` reads them, with one draw of the noise after another."""
    assert isinstance(model.layout, SkyLayout)
    return np.vstack([model.layout.whitened(survey(), by_set(test.noisy(i))) for i in range(draws)])


def classified(model: bacon.Model, inputs: Array) -> tuple[Array, Array]:
    """Return the probabilities of the `THEORIES` for some `inputs`, and a mask of new physics.

    As in `classify`, an unfamiliar mock gets no probabilities, and therefore counts as wrong.
    """
    probabilities, is_familiar = model.predict(inputs)[0], model.distance(inputs) <= 1
    labels = np.array([*model.classes, "lcdm"])[model.labels(probabilities)]
    columns = [model.classes.index(name) for name in THEORIES]
    return probabilities[:, columns] * is_familiar[:, None], (labels != "lcdm") & is_familiar


def cells(probabilities: Array, is_labelled: Array, truth: Array) -> list[str]:
    """Return the cells under `HEADER` and `RECALLS`. `is_labelled` marks labels of new physics."""
    scores = Scores.of(probabilities, THEORIES, truth)
    shares = (scores.right, is_labelled[truth == "lcdm"].mean(), scores.calibration)
    return list(map(percent, (*shares, *scores.recall.values())))


def network(work: Path, jobs: int) -> None:
    """Publish the scores of the shipped network on every mock."""
    model, test = bacon.load_model("stage4-sky"), mocks(work, jobs)
    probabilities, is_labelled = classified(model, vectors(model, test))
    truth, code = (np.tile(one, NOISE_DRAWS) for one in (test.label, test.code))
    groups = {"**all six**": code != "", **{name: code == name for name in CODES}}
    rows = [
        [title, own.sum() // NOISE_DRAWS, *cells(probabilities[own], is_labelled[own], truth[own])]
        for title, own in groups.items()
    ]
    is_right = (np.array(THEORIES)[probabilities.argmax(axis=1)] == truth).reshape(NOISE_DRAWS, -1)
    error = is_right.mean(axis=0).std() / np.sqrt(len(test.label))
    above_half = Scores.of(probabilities, THEORIES, truth).mislabelled
    remark = (
        f"The sampling error of the first accuracy is {percent(error)} points. The network finds "
        f"{percent(np.mean(probabilities.sum(axis=1) == 0))}% of the mocks unfamiliar. Another "
        f"class has a probability above 0.5 in {percent(above_half)}% of the LCDM mocks."
    )
    publish(PAGE, "network", f"{table(['Code', 'Mocks', *HEADER, *RECALLS], rows)}\n\n{remark}")


def _linearised(work: Path, index: int) -> list[float]:
    data = SkyData(mocks(work, 1).observed(index))
    return ln_bayes_factors(prepared(data, THEORIES, SETTINGS)).tolist()


def _fitted(work: Path, index: int) -> dict[str, Any]:
    data = mocks(work, 1).observed(index)
    return bacon.fit(
        data=data, classes=THEORIES, sampler="quick", jobs=1, config=SETTINGS
    ).to_json()


def _ln_b_of_fits(work: Path, indices: Iterable[int], jobs: int) -> Array:
    """Return ln B against LCDM from `bacon fit`, as [mock, class], for the mocks at `indices`."""
    fits = stored_results(work / "stage4-fits", _fitted, {i: (work, i) for i in indices}, jobs)
    ln_B = [[one["classes"][name]["ln_B"] for name in THEORIES] for one in fits]
    return np.reshape(ln_B, (-1, len(THEORIES)))


def evidence(work: Path, jobs: int) -> None:
    """Publish the scores of the evidence and of the network on the same noisy mocks."""
    model, test = bacon.load_model("stage4-sky"), mocks(work, jobs)
    tasks = {index: (work, index) for index in range(LINEARISED)}
    ln_B = np.array(stored_results(work / "stage4-evidence", _linearised, tasks, jobs))
    misses = (ln_B[:FITTED] - _ln_b_of_fits(work, range(FITTED), jobs))[:, 1:]
    far = np.flatnonzero(np.sum(ln_B > FAR_FROM_LCDM, axis=1) >= 2)
    ln_B[far] = _ln_b_of_fits(work, far, jobs)
    truth, by_evidence = test.label[:LINEARISED], softmax(ln_B, axis=1)
    by_network, is_labelled = classified(model, vectors(model, test, 1)[:LINEARISED])
    is_favoured = ln_B[:, 1:].max(axis=1) > 2.5
    rows = [
        ["network", *cells(by_network, is_labelled, truth)],
        ["evidence", *cells(by_evidence, is_favoured, truth)],
    ]
    right = [np.array(THEORIES)[one.argmax(axis=1)] == truth for one in (by_network, by_evidence)]
    gaps = right[1].astype(float) - right[0]
    remark = (
        f"On these {LINEARISED} mocks, the accuracy of the evidence minus that of the network is "
        f"{percent(gaps.mean())} ± {percent(gaps.std() / np.sqrt(LINEARISED))} points. "
        "For the evidence, the mean "
        f"probability of its leading class is {percent(by_evidence.max(axis=1).mean())}%. "
        f"On {FITTED} mocks, the linearised ln B minus that of `bacon fit` has a mean of "
        f"{misses.mean():.2f} and an rms of {np.sqrt(np.mean(misses**2)):.2f}. "
        f"For {len(far)} mocks far from LCDM, the table uses `bacon fit` instead."
    )
    publish(PAGE, "evidence", f"{table(['Method', *HEADER, *RECALLS], rows)}\n\n{remark}")

    rows = []
    for name, parameter in (("fr", "fR0"), ("dgp", "Omega_rc"), ("wcdm", "Distance")):
        own = np.flatnonzero(truth == name)
        for third in np.array_split(own[np.argsort(test.strength[own])], 3):
            span = "{:.2g} to {:.2g}".format(*test.strength[third[[0, -1]]])
            median = np.median(ln_B[third, THEORIES.index(name)])
            shares = (percent(one[third].mean()) for one in right)
            rows.append([f"`{name}`", f"{parameter} = {span}", f"{median:.1f}", *shares])
    header = ["True class", "Strength", "Median ln B", "Network right (%)", "Evidence right (%)"]
    publish(PAGE, "strengths", table(header, rows))


def probes(work: Path, jobs: int) -> None:
    """Train a network for each combination of the probes, and publish its scores."""
    folder = work / "stage4-sky"
    if not (folder / "model").exists():
        bacon.run(
            THEORIES,
            data=DATA,
            size=16_000,
            steps=6000,
            seed=common.SHIPPED_SEED,
            out=folder,
            jobs=jobs,
        )
    dataset, test = open_sky_dataset(folder / "train"), mocks(work, jobs)
    inputs = vectors(bacon.load_model(folder / "model"), test)
    photometric, spectroscopic, cmb = by_set(np.arange(inputs.shape[1])).values()
    # Shear comes first, so its whitened values do not depend on the other statistics.
    shear = survey().sets["euclid-3x2pt"].observable.probes[0].rows
    combinations = {
        "Multipoles and the CMB": [spectroscopic, cmb],
        "Shear and the CMB": [shear, cmb],
        "3x2pt and the CMB": [photometric, cmb],
        "Shear, multipoles and the CMB": [shear, spectroscopic, cmb],
        "3x2pt and multipoles": [photometric, spectroscopic],
        "3x2pt, multipoles and the CMB": [photometric, spectroscopic, cmb],
    }
    rows = []
    for number, (title, parts) in enumerate(combinations.items()):
        columns = np.concatenate(parts)
        draws = {
            n: attrs.evolve(d, vectors=d.vectors[:, columns]) for n, d in dataset.draws.items()
        }
        recipe = Recipe(steps=3000, noise_draws=3)
        model = train_on_sky(
            attrs.evolve(dataset, draws=draws), recipe, 0, work / f"probes-{number}"
        )
        right, _, _, *recalls = cells(
            *classified(model, inputs[:, columns]), np.tile(test.label, NOISE_DRAWS)
        )
        rows.append([title, right, *recalls])
    publish(PAGE, "probes", table(["Data", HEADER[0], *RECALLS], rows))


def limits(_work: Path, _jobs: int) -> None:
    """Publish the accuracy that a forecast expects of the evidence, as systematics are removed."""
    with_baryons, without = (
        bacon.forecast(THEORIES, data=DATA, priors="broad", feedback=feedback)
        for feedback in ("flexible", "none")
    )
    cases = {
        "Baryons and the theory error": with_baryons.sensitivity,
        "Baryons alone": with_baryons.without_theory_error,
        "The theory error alone": without.sensitivity,
        "Neither": without.without_theory_error,
    }
    rows = []
    for title, result in cases.items():
        assert result
        recalls = [result.classes[name].confusion[name] for name in THEORIES]
        faintest = f"{result.classes['fr'].detectable['fR0']:.1e}"
        rows.append([title, *map(percent, (np.mean(recalls), *recalls)), faintest])
    header = ["Uncertain parts of the matter spectrum", HEADER[0], *RECALLS, "Detectable fR0"]
    publish(PAGE, "limits", table(header, rows))


PARTS = {"network": network, "evidence": evidence, "probes": probes, "limits": limits}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@common.work_option
@common.jobs_option
def main(parts: tuple[str, ...], work: Path, jobs: int) -> None:
    for name in parts or PARTS:
        PARTS[name](work, jobs)


if __name__ == "__main__":
    main()
