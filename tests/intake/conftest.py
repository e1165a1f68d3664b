import pytest

from tests.intake.making import write, zipped


@pytest.fixture(params=["folder", "zip", "wrapped folder", "wrapped zip", "folder holding the zip"])
def download(request, tmp_path):
    """Lays files out in each of the ways in which a TA comes to have them, and gives the path to grade."""

    def lay_out(files):
        if request.param.startswith("wrapped"):
            files = {f"CSE 158 FA24/{name}": data for name, data in files.items()}
        if request.param.endswith("zip"):
            files = {"cse158.zip": zipped(files)}
        folder = write(tmp_path / "inbox", files)
        return folder / "cse158.zip" if request.param in ("zip", "wrapped zip") else folder

    return lay_out
