"""The plain scorer: one sequence at a time, with no cache, padding or mask."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from zicl.models import Array, Group, Query, Tokens
from zicl.models.engine import require_finite


class ReferenceScorer:
    """What every fast path is tested against, and the path for models that cannot be packed."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.depth: int = model.config.get_text_config().num_hidden_layers

    def score(self, prefix: Tokens, groups: Sequence[Group]) -> list[Array]:
        return [np.array([self._score(prefix, query) for query in group]) for group in groups]

    def states(self, prefix: Tokens, rows: Sequence[Tokens], layer: int) -> Array:
        outputs = (self._run(prefix + row, output_hidden_states=True) for row in rows)
        states = [output.hidden_states[layer][0, -1].float().cpu().numpy() for output in outputs]
        return require_finite(np.array(states))

    def score_with_states(
        self, prefix: Tokens, groups: Sequence[Group], layer: int
    ) -> tuple[list[Array], Array]:
        rows = [tokens[: len(tokens) - scored] for (tokens, scored), *_ in groups]
        return self.score(prefix, groups), self.states(prefix, rows, layer)

    def likeliest(self, prefix: Tokens, rows: Sequence[Tokens], count: int) -> Array:
        logits = (self._run(prefix + row).logits[0, -1] for row in rows)
        return np.array([each.topk(count).indices.tolist() for each in logits])

    def _score(self, prefix: Tokens, query: Query) -> float:
        tokens = prefix + query.tokens
        first = len(tokens) - query.scored
        log_probs = self._run(tokens).logits[0, first - 1 : -1].float().log_softmax(-1)
        scored = log_probs[range(query.scored), list(tokens[first:])]
        return float(require_finite(scored.cpu().numpy()).sum())

    @torch.inference_mode()
    def _run(self, tokens: Tokens, **options: bool) -> Any:
        ids = torch.tensor([tokens], device=self.model.device)
        return self.model(input_ids=ids, use_cache=False, **options)
