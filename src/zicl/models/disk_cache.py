"""Keep tensors that are slow to compute beside the downloaded models."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

Tensors = dict[str, Tensor]


def fingerprint(files: Sequence[Path]) -> str:
    """Changes whenever one of the files does."""
    return json.dumps([(str(f.resolve()), f.stat().st_size, f.stat().st_mtime) for f in files])


def cached(key: Sequence[object], compute: Callable[[], Tensors]) -> Tensors:
    folder = Path(constants.HF_ASSETS_CACHE, "zicl")
    path = folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.safetensors"
    with suppress(OSError, SafetensorError):
        return load_file(path)
    tensors = compute()
    # A read-only or full disk costs only the time to compute them again.
    with suppress(OSError, SafetensorError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            save_file(tensors, Path(scratch, path.name))
            Path(scratch, path.name).replace(path)
    return tensors
