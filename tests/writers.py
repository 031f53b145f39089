"""Mock spectra of a periodic box, binned and printed as each simulation code does by default.

Each writer follows the routine that its docstring names. It takes a `Box` and a folder, and writes
one file for each of the box's redshifts.
"""

from functools import cache

import attrs
import numpy as np
from scipy.signal import fftconvolve

import bacon_core as bacon

H = 0.68


@cache
def lattice(cells):
    """Each length of a grid's wavevectors, in fundamentals, and its count with both k and -k."""
    along = np.bincount(np.fft.fftfreq(cells, 1 / cells).round().astype(int) ** 2)
    counts = np.rint(fftconvolve(fftconvolve(along, along), along))
    squares = np.flatnonzero(counts)[1:]
    return np.sqrt(squares), counts[squares]


@attrs.frozen
class Box:
    """A simulation of a `prediction`, whose `side` is in Mpc/h. A `seed` adds sample variance."""

    prediction: bacon.Prediction
    side: float = 512.0
    cells: int = 256
    particles: int = 512
    redshifts: tuple = (1.0, 0.5, 0.0)
    seed: int | None = None

    @property
    def fundamental(self):
        return 2 * np.pi / self.side

    @property
    def shot_noise(self):
        return (self.side / self.particles) ** 3

    def true_power(self, k):
        """P[z, k] without noise, which is continued beyond the theory's range."""
        nodes = np.geomspace(0.005, 10, 1500)
        ln_power = np.log(self.prediction.power(nodes, self.redshifts))
        return np.exp([np.interp(np.log(k), np.log(nodes), row) for row in ln_power])

    def measure(self, bin_of, fold=1, window=None):
        """The number, mean length, modes and P[z] of each bin that has modes, with shot noise.

        `bin_of` gives the bin of each length of wavevector, or -1 for none. Lengths are in the
        fundamentals of the box after it has been folded.
        """
        lengths, counts = lattice(self.cells)
        bins = bin_of(lengths).astype(int)
        lengths, counts, bins = (values[bins >= 0] for values in (lengths, counts, bins))
        power = self.true_power(lengths * fold * self.fundamental) + self.shot_noise
        power *= 1 if window is None else window(lengths)
        modes = np.bincount(bins, counts)
        (numbers,) = np.nonzero(modes)
        mean, *rows = (
            np.bincount(bins, counts * values)[numbers] / modes[numbers]
            for values in (lengths, *power)
        )
        scatter = self._scatter(mean * fold * self.fundamental, modes[numbers], fold)
        return numbers, mean, modes[numbers], np.array(rows) * scatter

    def _scatter(self, k, modes, fold):
        """Gaussian sample variance, which the redshifts share as in Zel'dovich's approximation."""
        if self.seed is None:
            return 1
        growth = self.prediction.growth(np.array(self.redshifts)) / self.prediction.growth(0.0)
        drift = 5.9 * k[:, None, None] * np.subtract.outer(growth, growth)
        roots = np.linalg.cholesky(np.exp(-(drift**2)) + 1e-6 * np.eye(len(growth)))
        draws = np.random.default_rng([self.seed, fold]).standard_normal((len(k), len(growth)))
        return np.exp(np.einsum("kij,kj->ik", roots, draws) * np.sqrt(2 / modes) - 1 / modes)

    def shells(self, rounding=np.rint, last=None):
        """Bins one fundamental wide, up to the `last`, or else to the Nyquist frequency."""
        last = last or self.cells // 2
        return lambda lengths: np.where(rounding(lengths) <= last, rounding(lengths), -1)

    def to_the_corner(self):
        """As many logarithmic bins as the grid has cells a side, which end at its corner."""
        per_e_fold = (self.cells - 1) / np.log(np.sqrt(3) * self.cells / 2)
        return lambda lengths: np.floor(per_e_fold * np.log(lengths))


def rows(form, *columns):
    return "".join(form % row + "\n" for row in zip(*np.broadcast_arrays(*columns), strict=True))


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def delta2(k, power):
    return k**3 * power / (2 * np.pi**2)


def swift(box, folder, factor=4, folds=3, field="Matter"):
    """power_spectrum in src/power_spectrum.c. Its first rows are at their shells' means."""
    last = int(box.cells / 256 * 90)
    first = int(box.cells / 256 * 90 / factor) + 1
    measured = [box.measure(box.shells(), factor**fold) for fold in range(folds)]
    kept = [np.arange(last), *[np.arange(first - 1, last + 1)] * (folds - 1)]
    multiples = np.concatenate([(own + 1.0) * factor**fold for fold, own in enumerate(kept)])
    shifts = (measured[0][1] / measured[0][0])[: len(multiples)]
    multiples[: len(shifts)] *= shifts
    power = np.hstack([own[3][:, columns] for own, columns in zip(measured, kept, strict=True)])
    header = f"# {field} power spectrum\n#      Unit = 1.000000e+00 Mpc**-1\n# z k P(k) P_noise\n"
    for index, z in enumerate(box.redshifts):
        volumes = np.array([power[index] - box.shot_noise, 0 * multiples + box.shot_noise]) / H**3
        table = rows("%15.8f %15.8e %15.8e %15.8e", z, multiples * box.fundamental * H, *volumes)
        save(folder / f"power_matter_{index:04d}.txt", header + table)
        save(folder / "foldings" / f"power_matter_{index:04d}_0.txt", "# Folding 0\n1\n0\n1 1\n")


def glam(box, folder):
    """GetPower in PMP2mod_power.f90. It writes each spectrum in linear and in logarithmic bins."""
    binnings = {"R": box.shells(), "log": lambda n: np.maximum(np.log10(n) // 0.02, 1)}
    for kind, bin_of in binnings.items():
        numbers, mean, modes, power = box.measure(
            bin_of, window=lambda n: 1 - 2 / 3 * np.sin(np.pi * n / box.cells) ** 2
        )
        for step, z in enumerate(box.redshifts):
            header = (
                f"N=512 L=512 mock\n Aexpn ={1 / (1 + z):8.5f} Step={step:4d} Redshift= {z:8.3f} "
                f"Ngrid= {box.cells:4d} kNyq= {box.fundamental * box.cells / 2:8.2f}\n"
                "   bin  k/Mpch    N          Preal\n"
            )
            table = rows(
                "%6d%9.5f%11.4E%13.5E", numbers, mean * box.fundamental, modes, power[step]
            )
            save(folder / f"PowerDM.{kind}.{step:04d}.0001.dat", header + table)


def gevolution(box, folder, field="delta"):
    """extractCrossSpectrum and writePowerSpectrum in tools.hpp, with 1024 bins to the corner."""
    corner = np.sqrt(3) * box.cells / 2
    _, mean, modes, power = box.measure(lambda n: np.where(n < corner, 1024 * n // corner, -1))
    k = mean * box.fundamental
    for index, z in enumerate(box.redshifts):
        header = f"# power spectrum of {field}\n# redshift z={z:f}\n"
        header += "# k              Pk             sigma(k)       sigma(Pk)      count\n"
        values = delta2(k, power[index])
        table = rows("  %e   %e   %e   %e   %d", k, values, 0, values / np.sqrt(modes), modes)
        save(folder / f"lcdm_pk{index:03d}_delta.dat", header + table)


def mp_gadget(box, folder):
    """powerspectrum_add_mode in gravpm.c, and powerspectrum_save in powerspectrum.c."""
    _, mean, modes, power = box.measure(box.to_the_corner())
    for row, z in zip(power, box.redshifts, strict=True):
        header = f"# in Mpc/h Units \n# D1 = {1 / (1 + z):g} \n# k P N P(z=0)\n"
        table = rows("%g %g %d %g", mean * box.fundamental, row, modes, row * (1 + z) ** 2)
        save(folder / f"powerspectrum-{1 / (1 + z):.4f}.txt", header + table)
    save(folder / "cpu.txt", "Step 0, Time: 0.01\n")


def fastpm(box, folder):
    """fastpm_powerspectrum_init_from_delta and fastpm_powerspectrum_write in powerspectrum.c."""
    _, mean, modes, power = box.measure(box.shells(np.floor, box.cells // 2 - 1))
    footer = f"# metadata 7\n# volume {box.side**3:g} float64\n"
    footer += f"# shotnoise {box.shot_noise:g} float64\n# N1 {box.particles**3:g} int\n"
    for row, z in zip(power, box.redshifts, strict=True):
        table = rows("%g %g %g", mean * box.fundamental, row, modes)
        save(folder / f"powerspec_{1 / (1 + z):.4f}.txt", f"# k p N \n0 0 0\n{table}{footer}")


def fml(box, folder):
    """The spectra of every step, from AnalyzeOutput.h. The last two columns are predictions."""
    _, mean, _, power = box.measure(box.shells())
    for kind, symbol, factor in (("total", "P", 1), ("cb", "Pcb", 1.02)):
        header = f"# k  (h/Mpc)    {symbol}(k)  (Mpc/h)^3    {symbol}_linear(k)  (Mpc/h)^3     "
        header += f"{symbol}_NL(k)  ShotnoiseSubtracted = false\n"
        for row, z in zip(power, box.redshifts, strict=True):
            table = rows("%15g " * 4, mean * box.fundamental, factor * row, row / 2, row * 0.9)
            save(folder / f"pofk_run_{kind}_z{z:.3f}.txt", header + table)


def concept(box, folder, combined=True):
    """save_powerspec in analysis.py, for two components that have grids of two sizes."""
    small = attrs.evolve(box, cells=box.cells // 2)
    groups = [
        own.measure(lambda n, own=own: np.where(n <= own.cells / 2, np.log10(n) // 0.025, -1))
        for own in (small, box)
    ]
    heading = "  k [Mpc\u207b\u00b9]  modes" + "  P [Mpc\u00b3]" * 2
    for index, z in enumerate(box.redshifts):
        columns = np.full((8, len(groups[1][0])), np.nan)
        for place, share, (_, mean, modes, power) in zip((0, 4), (0.01, 1), groups, strict=True):
            own = share * power[index] / H**3
            columns[place : place + 4, : len(own)] = mean * box.fundamental * H, modes / 2, own, own
        columns[7] /= 2
        header = (
            f"# Power spectra from CO\U0001d615CEPT job 1 at t = 5.9 Gyr, a = {1 / (1 + z):.8g}\n"
            "#\n# Components:\n#   0: matter    (upstream grid size 512)\n"
            "#   1: neutrino  (upstream grid size 128)\n#\n"
            f"#   grid size {small.cells}   grid size {box.cells}\n#   component 1   (linear)   "
            f"{'components {0, 1}' if combined else 'component 0'}   (linear)\n#{heading * 2}\n"
        )
        table = rows("%.7e %.0f %.7e %.7e  " * 2, *columns).replace("nan", "NaN")
        save(folder / f"powerspec_a={1 / (1 + z):.2f}", header + table)


def gadget_block(box, fold, bins, highest):
    """The logarithmic bins of a folded box, up to the `highest` multiple of the fundamental."""

    def bin_of(lengths):
        number = np.floor(np.log(lengths * fold) * bins / np.log(highest))
        return np.where(number < bins, number, -1)

    return box.measure(bin_of, fold)


def gadget4(box, folder, factor=16, unit=1.0):
    """pmforce_measure_powerspec in pm_periodic.cc, with a `unit` of length in Mpc/h."""
    blocks = [gadget_block(box, factor**n, 4000, factor**2 * box.cells / 2) for n in range(3)]
    for index, z in enumerate(box.redshifts):
        text = ""
        for n, (_, mean, modes, power) in enumerate(blocks):
            k = mean * factor**n * box.fundamental
            text += rows("%g", [1 / (1 + z), len(k), box.side / unit, box.cells, 1 + z])
            columns = delta2(k, power[index]), power[index] / box.side**3, modes
            text += rows("%g %g %g %g %g", k * unit, *columns, delta2(k, box.shot_noise))
        save(folder / f"powerspec_{index:03d}.txt", text + rows("%g", [1e9, 1e8, 1e8]))


def gadget3(box, folder, header_lines=4):
    """powerspec and powerspec_save in pm_periodic.c. Lengths are in kpc/h, and it folds by 32."""
    highest = box.side / 0.02  # The bins end at the softening length.
    k = highest ** ((np.arange(2000) + 0.5) / 2000) * box.fundamental
    blocks = []
    for fold in (32, 1):

        def bin_of(lengths, fold=fold):
            number = np.floor(np.log(lengths * fold) * 2000 / np.log(highest))
            return np.where((lengths < box.cells / 2) & (number < 2000), number, -1)

        numbers, _, counts, power = box.measure(bin_of, fold)
        columns = np.zeros((1 + len(power), 2000))
        columns[:, numbers] = counts, *power
        blocks.append(columns)
    for index, z in enumerate(box.redshifts):
        text = ""
        for modes, *power in blocks:
            text += rows("%g", [1 / (1 + z), 2000, 1e9, box.particles**3][:header_lines])
            own, per_volume = delta2(k, power[index]), power[index] / box.side**3
            columns = own, delta2(k, box.shot_noise), per_volume, modes, own, per_volume, 1, 1
            text += rows(" ".join(["%g"] * 10), k / 1000, *columns, delta2(k, box.side**3))
        save(folder / f"powerspec_{index:03d}.txt", text)


def powmes(box, folder, folds=3):
    """do_the_job in powmes.f90. Each folding serves up to half its Nyquist frequency."""
    last = box.cells // 4
    parts = []
    for fold in range(folds + 1):
        numbers, _, modes, power = box.measure(box.shells(last=last), 2**fold)
        parts.append(np.array([numbers * 2**fold, modes / 2, *power])[:, last // 2 * (fold > 0) :])
    multiples, modes, *power = np.hstack(parts)
    for row, z in zip(power, box.redshifts, strict=True):
        columns = multiples, modes, 0.99 * row / box.side**3, row / box.side**3, 1, modes**-0.5
        table = rows("%8d %9d" + " %14.7E" * 4, *columns)
        save(folder / f"powspec_z{z:.2f}.dat", "0 1 1.0E+00 1.0E+00 1.0E+00 0.0E+00\n" + table)


def genpk(box, folder):
    """powerspectrum in powerspectrum.c, and print_pk in utils.cpp."""
    _, mean, modes, power = box.measure(box.to_the_corner())
    for index, row in enumerate(power):
        save(folder / f"PK-DM-snap_{index:03d}", rows("%e\t%e\t%d", mean, row / box.side**3, modes))


def pylians(box, folder):
    """Pk in Pk_library.pyx, as Quijote saves it. Dividing by the window makes the corners rise."""

    def aliased(lengths):
        return 1 + (lengths / (0.6 * box.cells)) ** 6

    _, mean, _, power = box.measure(np.floor, window=aliased)
    for row, z in zip(power, box.redshifts, strict=True):
        save(folder / f"Pk_m_z={z:g}.txt", rows("%.18e %.18e", mean * box.fundamental, row))
