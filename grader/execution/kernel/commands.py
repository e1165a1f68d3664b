"""`!commands`. Those that install, fetch or unpack are skipped: the packages and the data are here."""

import re
import subprocess
from collections.abc import Iterator

_SKIPPED = re.compile(
    r"""(?:^|[;&|])\s*(?:sudo\s+)?["']?(?:\S*[/\\])?
    (?: (?:pip[\d.]*|conda|mamba|micromamba|uv|apt|apt-get|brew|jupyter|grader)(?:\.exe)?
      | wget|curl|gdown|kaggle
      | .*?\s-m\s+(?:pip|grader)
      | git\s+clone
    )(?:\s|$)""",
    re.VERBOSE,
)
_UNPACKING = re.compile(r"\s*(?:gunzip|gzip|unzip|cp|mv|rm)\s")


def run_command(command: str, *, names_data: bool) -> Iterator[str]:
    """Yields what the command prints. Pipes stand in for IPython's terminal, which the sandbox lacks."""
    if _SKIPPED.search(command) or (names_data and _UNPACKING.match(command)):
        yield "[The grader skipped this command.]\n"
        return
    with subprocess.Popen(
        command,
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdout
        try:
            while text := process.stdout.read(65536):
                yield text
        except BaseException:
            process.kill()
            raise
