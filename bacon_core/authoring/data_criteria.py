"""What a plugin's data sets and commands must satisfy, although they make no spectrum."""

import click

from bacon_core.authoring.checked_component import NotApplicable
from bacon_core.data.downloads import data_folder, fetch
from bacon_core.data.plausibility import notices_on
from bacon_core.data.sky_data import SkyData
from bacon_core.errors import PluginError
from bacon_core.theory.commands import Command
from bacon_core.theory.observables import NamedData, ObservableKind

WithoutSpectrum = ObservableKind | NamedData | Command


def loads(part: WithoutSpectrum) -> str:
    """Load a plugin's `part`, and return what was found. A fault raises what to fix."""
    if isinstance(part, ObservableKind):
        raise NotApplicable("it needs a user's file, so try one with 'bacon predict lcdm --data'")
    if isinstance(part, Command):
        if not isinstance(command := part.load(), click.Command):
            raise PluginError(f"Its load() returns {command!r}, and must return a click.Command.")
        return "it gives a click command"
    if not all((data_folder() / file.path).exists() for file in part.files):
        raise NotApplicable("its files have not been downloaded")
    data = part.load(fetch(part))
    notices = notices_on(data, SkyData({part.name: data}).nuisance_of(part.name, {}))
    return " ".join([f"its {len(data.values)} values are of the size that LCDM gives.", *notices])
