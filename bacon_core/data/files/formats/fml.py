"""The pofk files of FML's COLASolver: k, the measured P, a linear P, and perhaps P_NL.

P_NL is an emulator's prediction for LCDM or w0waCDM, and no measurement.
"""

from bacon_core.data.files.roles import Role
from bacon_core.data.files.snapshot import FileContents
from bacon_core.data.files.text_file import TextFile


def read(file: TextFile) -> FileContents | None:
    """The contents of `file`, if FML wrote it. Only the file's name gives the redshift."""
    heading = file.find(r"^\W*k\W+\(h/Mpc\)\W+P(cb)?\(k\)\W+\(Mpc/h\)\^3\W+P(cb)?_linear\(k\)")
    if not heading:
        return None
    contents = file.read_as("FML", [Role.K, Role.POWER, Role.LINEAR], skip_rest=True)
    if heading[1]:
        contents = contents.with_note(
            "It holds cold matter and baryons, which are all matter only if neutrinos are massless."
        )
    subtracted = file.find(r"ShotnoiseSubtracted\W+(true|false)")
    return contents.with_facts(holds_shot_noise=subtracted and subtracted[1].lower() == "false")
