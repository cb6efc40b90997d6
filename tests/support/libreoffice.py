"""LibreOffice, as a spreadsheet program that is not ours. Tests skip where it is absent."""

import shutil
import subprocess

import pytest


def convert(files, folder, to="xlsx"):
    """Open each file and save it in the folder as `to`. Gives the paths that LibreOffice made.

    It is slow to start, so pass every file in one call. A file that it cannot open is left out.
    """
    program = shutil.which("soffice")
    if program is None:
        pytest.skip("LibreOffice is not installed")
    # With a shared profile, a second LibreOffice hands its work to the first and does nothing.
    profile = f"-env:UserInstallation={(folder / '.profile').resolve().as_uri()}"
    command = [program, profile, "--headless", "--convert-to", to, "--outdir", folder, *files]
    subprocess.run(command, capture_output=True, timeout=600, check=False)
    made = (folder / f"{file.stem}.{to.partition(':')[0]}" for file in files)
    return [path for path in made if path.exists()]
