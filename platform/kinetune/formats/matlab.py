"""MATLAB files, which two benchmarks use."""

import io
import math

from kinetune.errors import UserError
from kinetune.formats import penn_action, utd_mhad
from kinetune.formats.file import File, NotKeypointsError, check_size
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip


def read(file: File, options: ReadOptions) -> list[Clip]:
    from scipy.io import loadmat, whosmat

    stream = io.BytesIO(data := file.read())
    if data.startswith(b"MATLAB 7.3"):
        raise UserError("is in MATLAB's HDF5 format; save it with the option -v7")
    variables = {name: rest for name, *rest in whosmat(stream)}
    for benchmark in utd_mhad, penn_action:
        if benchmark.VARIABLES[0] in variables:
            # Cells and structs do not state their size, and no benchmark has them here.
            plain = [n for n in benchmark.VARIABLES if n in variables and variables[n][1] not in ("cell", "struct")]
            check_size(sum(8 * math.prod(variables[name][0]) for name in plain))
            return [benchmark.read(loadmat(stream, variable_names=plain), file.name)]
    raise NotKeypointsError(
        "holds neither UTD-MHAD's 'd_skel' nor Penn Action's 'x' and 'y'; export other joints as CSV or .npy"
    )
