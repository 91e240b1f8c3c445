"""How well logits predict a text, and how far they lie from another model's."""

from collections import Counter
from typing import Any

import torch
from torch import Tensor

# A vocabulary of 150,000 makes float32 copies of a whole window's logits too large.
_ROWS = 16


class Scores:
    """Means over every token but the first of each window, which nothing predicts."""

    def __init__(self, other_name: str) -> None:
        self._other_name = other_name
        self._predictions = 0
        self._sums: Counter[str] = Counter()

    def add(self, ids: Tensor, logits: Tensor, other_logits: Tensor | None = None) -> None:
        targets = ids[1:, None]
        self._predictions += len(targets)
        for first in range(0, len(targets), _ROWS):
            rows = slice(first, min(first + _ROWS, len(targets)))
            ours = logits[rows].float().log_softmax(-1)
            terms = {"loss": -ours.gather(1, targets[rows])}
            if other_logits is not None:
                theirs = other_logits[rows].float().log_softmax(-1)
                terms[f"{self._other_name}_loss"] = -theirs.gather(1, targets[rows])
                terms["kl_divergence"] = (theirs.exp() * (theirs - ours)).sum(-1)
                terms["top1_agreement"] = ours.argmax(-1) == theirs.argmax(-1)
            self._sums.update({key: term.double().sum().item() for key, term in terms.items()})

    def summary(self) -> dict[str, Any]:
        means = {key: total / self._predictions for key, total in self._sums.items()}
        perplexities = {
            key.replace("loss", "perplexity"): torch.tensor(mean, dtype=torch.float64).exp().item()
            for key, mean in means.items()
            if key.endswith("loss")
        }
        return {"predictions": self._predictions, **perplexities, **means}
