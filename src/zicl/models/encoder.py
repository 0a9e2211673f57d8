"""Sentence embeddings from a sentence-transformers or SimCSE checkpoint."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import tokenizers
import torch
from torch import Tensor

from zicl.errors import ZiclError
from zicl.models import Array, bert
from zicl.models.disk_cache import fingerprint
from zicl.models.hardware import keep_freed_memory, pick_device, pick_float
from zicl.models.hub import Repository, loading
from zicl.models.tokenizer import MAX_TOKEN_CHARACTERS

MAX_TOKENS = 256
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 768, 16_384
TEXTS_AT_ONCE = 4096


class SentenceEncoder:
    """Implements `Encoder`: the mean of the states where the checkpoint says so, else the first."""

    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        keep_freed_memory()
        repository = Repository.parse(name)
        self.name, self.device = repository.pinned, device
        self._mean = _pools_by_mean(repository)
        config, vocabulary = repository.json("config.json"), repository.file("tokenizer.json")
        files = repository.weights()
        self.fingerprint = f"{self.name} {fingerprint(files)} {dtype}"
        self._network: Callable[[Tensor, Tensor], Tensor]
        if vocabulary and bert.is_supported(config) and files:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            network = bert.Bert(config, files, dtype, device)
            self._network, self._words = network, network.words
        else:
            self._tokenizer, self._network, self._words = _load_any(repository, device, dtype)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.encode_special_tokens = True

    def embed(self, texts: Sequence[str]) -> Array:
        starts = range(0, len(texts), TEXTS_AT_ONCE)
        return np.concatenate([self._embed(texts[i : i + TEXTS_AT_ONCE]) for i in starts])

    def vocabulary(self) -> tuple[tokenizers.Tokenizer, Array]:
        """A tokenizer that cuts nothing, and each token's embedding before any layer."""
        tokenizer = tokenizers.Tokenizer.from_str(self._tokenizer.to_str())
        tokenizer.no_truncation()
        return tokenizer, self._words.detach().float().cpu().numpy()

    @torch.inference_mode()
    def _embed(self, texts: Sequence[str]) -> Array:
        heads = [text[: MAX_TOKENS * MAX_TOKEN_CHARACTERS] for text in texts]
        rows = [torch.tensor(each.ids) for each in self._tokenizer.encode_batch_fast(heads)]
        order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
        budget = CPU_BATCH_TOKENS if self.device.type == "cpu" else GPU_BATCH_TOKENS
        vectors, start = [], 0
        while start < len(order):
            batch = [rows[i] for i in order[start : start + budget // len(rows[order[start]])]]
            start += len(batch)
            tokens = torch.nn.utils.rnn.pad_sequence(batch, True, -1).to(self.device)
            real = tokens >= 0
            states = self._network(tokens.clamp_min(0), real).float()
            vectors.append(
                (states * real[..., None]).sum(1) if self._mean else states[:, 0].clone()
            )
        unit: Array = torch.nn.functional.normalize(torch.cat(vectors)).cpu().numpy()
        return unit[np.argsort(order)]


def _pools_by_mean(repository: Repository) -> bool:
    settings = repository.json("1_Pooling/config.json")
    modes = [
        k.removeprefix("pooling_mode_") for k, v in settings.items() if v is True and "mode" in k
    ]
    # Newer checkpoints name the mode; SimCSE's have no such file, and use the first token.
    mode = settings.get("pooling_mode") or " and ".join(modes) or "cls"
    steps = [module["type"].rsplit(".", 1)[-1] for module in repository.json("modules.json")]
    if mode not in ("mean", "mean_tokens", "cls", "cls_token") or "Dense" in steps:
        raise ZiclError(
            f"The encoder {repository.name!r} is not pooled by a plain mean or its first token; "
            "choose another --encoder."
        )
    return mode.startswith("mean")


def _load_any(
    repository: Repository, device: torch.device, dtype: torch.dtype
) -> tuple[Any, Callable[[Tensor, Tensor], Tensor], Tensor]:
    from transformers import AutoModel, AutoTokenizer

    name, revision = repository.name, repository.revision
    model = AutoModel.from_pretrained(name, revision=revision, dtype=dtype).to(device).eval()
    tokenizer: Any = AutoTokenizer.from_pretrained(name, revision=revision)

    def network(tokens: Tensor, real: Tensor) -> Any:
        return model(input_ids=tokens, attention_mask=real.long()).last_hidden_state

    return tokenizer.backend_tokenizer, network, model.get_input_embeddings().weight


@lru_cache(2)
def load_encoder(name: str, device: str | None = None, dtype: str = "auto") -> SentenceEncoder:
    place = pick_device(device)
    with loading(name):
        return SentenceEncoder(name, place, pick_float(dtype, place))
