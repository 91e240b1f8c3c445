"""Reports are made from the JSON that the command prints, so the two have the same fields."""

import json
from typing import Any


class Fields(dict[str, Any]):
    """A JSON object whose keys are also attributes. If it has `passed`, that is its truth value."""

    _text: str | None = None

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no field {name!r}; there are: {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __bool__(self) -> bool:
        return bool(self.get("passed", len(self)))

    def __str__(self) -> str:
        return self._text or super().__repr__()


class Report(Fields):
    """The fields of a command's JSON output. `str()` gives the same report as text."""

    def __init__(self, json_text: str, text: str) -> None:
        super().__init__(json.loads(json_text, object_hook=Fields))
        self._json_text = json_text
        self._text = text

    def to_json(self) -> str:
        """The report as the command prints it in JSON."""
        return self._json_text

    def __repr__(self) -> str:
        first_line = str(self).partition("\n")[0]
        return f"<{type(self).__name__}: {first_line}>"


class Comparison(Report):
    """Where two arrays differ. It is true if they agree within the tolerance."""


class Finding(Report):
    """How a backend did on one case: `passed`, `comparison`, `verdict` and `edited_inputs`."""


class Results(Report):
    """How a folder of cases, or a dump, did. It is true if every call passed."""

    @property
    def calls(self) -> list[Fields]:
        """One entry for each case or operation. JSON has them as `results`."""
        return list(self["results"])


class Inspection(Report):
    """What a checkpoint is, and what loads it."""


class Verification(Report):
    """A checkpoint's faults and notes. It is true if there is no fault."""


class Conversion(Report):
    """What `Checkpoint.compress` or `decompress` wrote, and what it left out."""
