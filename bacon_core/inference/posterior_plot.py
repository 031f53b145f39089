"""The triangle plot of one class's posterior, drawn by GetDist."""

from pathlib import Path

from getdist import plots
from matplotlib import pyplot

from bacon_core.figures import save, set_margins
from bacon_core.inference.class_fit import ClassFit

_SHARED = ("Omega_m", "S8", "h", "m_nu")
_MOST_OWN = 4
# In standard deviations. GetDist's own choice follows the noise of a thousand weighted samples.
_SMOOTHING = {"smooth_scale_1D": 0.4, "smooth_scale_2D": 0.55, "fine_bins_2D": 64}


def plot_posterior(path: Path, name: str, result: ClassFit) -> Path:
    """Draw the 68% and 95% regions of the class of this `name`, from its `result`, into `path`."""
    wanted = [*result.own_parameters[:_MOST_OWN], *_SHARED]
    names = [key for key in wanted if key in result.samples] or list(result.samples)[:_MOST_OWN]
    samples = result.to_getdist()
    samples.updateSettings(_SMOOTHING)
    plotter = plots.get_subplot_plotter(width_inch=max(4, 1.5 * len(names)))
    plotter.settings.tight_layout = False
    with pyplot.ioff():
        try:
            plotter.triangle_plot(samples, names, filled=True)
            set_margins(plotter.fig, left=0.8, right=0.15, bottom=0.65, top=0.15)
            plotter.fig.text(0.97, 0.97, f"Posterior of {name}", ha="right", va="top", size="large")
            return save(plotter.fig, path)
        finally:
            pyplot.close(plotter.fig)
