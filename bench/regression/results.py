# SPDX-License-Identifier: BSD-3-Clause
"""What one use of the gate measured. Any such file can be the baseline of a later one."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT = 1
MAX_BYTES = 16 << 20


class BadInput(Exception):
    """The message names the cause and the fix."""


@dataclass
class Results:
    date: str
    machine: dict[str, str]
    seconds: float
    ratios: dict[str, dict[str, list[float]]]  # by benchmark and name, one for each run


def is_positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf


def load(path: Path) -> Results:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError("it is over 16 MiB")
        found = json.loads(data)
        if found["format"] != FORMAT:
            raise BadInput(f"{path} has format {found['format']}, and this gate reads {FORMAT}: "
                           "use the vecnet that wrote it, or save a new baseline")
        results = Results(str(found["date"]),
                          {key: str(value) for key, value in found["machine"].items()},
                          found["seconds"], found["ratios"])
        lists = [values for ratios in results.ratios.values() for values in ratios.values()]
        if not lists or not all(each and all(map(is_positive, each))
                                for each in [[results.seconds], *lists]):
            raise ValueError("its figures are missing, or are not positive numbers")
        return results
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}; --save makes one") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise BadInput(f"{path} is not a result of the gate ({error}): name a file that --save or "
                       "--output wrote") from None


def as_json(results: Results, **more: object) -> str:
    return json.dumps({"format": FORMAT, **vars(results), **more}, indent=2) + "\n"
