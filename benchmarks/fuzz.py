"""Fuzz one parser with atheris: fuzz.py PARSER FOLDER [-max_total_time=600 ...]

Inputs that cause a fault are saved in FOLDER. Kernels are compiled with index checks.
"""

import os
import sys
import traceback
from pathlib import Path

import atheris

os.environ["NUMBA_CACHE_DIR"] = str(Path(sys.argv[2], "cache"))
os.environ["NUMBA_BOUNDSCHECK"] = "1"
ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

# numba cannot compile instrumented code.
WITH_KERNELS = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in ROOT.glob("phylocrf/**/*.py")
    if "phylocrf.jit" in path.read_text()
]

with atheris.instrument_imports(include=["phylocrf"], exclude=WITH_KERNELS):
    import phylocrf.api
    from tests.readers import READERS, SAMPLES


def main(kind: str, folder: Path, options: list[str]) -> None:
    corpus = folder / kind
    path = folder / f"{kind}.input"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(SAMPLES[kind]):
        (corpus / f"sample{number}").write_bytes(sample)

    def try_one(data: bytes) -> None:
        path.write_bytes(data)
        try:
            READERS[kind](path)
        except phylocrf.InputError:
            pass
        except Exception as error:
            # Keep one input for each kind of fault, and go on.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            name = f"{kind}-fault-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            (folder / name).write_bytes(data)

    arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={folder}/{kind}-", *options]
    atheris.Setup(arguments, try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main(kind=sys.argv[1], folder=Path(sys.argv[2]), options=sys.argv[3:])
