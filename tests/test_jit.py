import os
import subprocess
import sys

from tests.helpers import ROOT, write

MODULE = """
from typing import NamedTuple
from phylocrf.jit import kernel

class {name}(NamedTuple):
    size: int

@kernel
def double(value):
    return 2 * value.size

print(double({name}(21)))
"""


def test_a_cache_that_names_a_renamed_type_is_replaced(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    for name in ("Before", "Afterwards"):
        write(tmp_path, "release.py", MODULE.format(name=name))
        command = [sys.executable, "-c", "import release"]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert printed == "42\n"
