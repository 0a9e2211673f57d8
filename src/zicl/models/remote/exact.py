"""Exact scores for any ending, from the servers that can give them."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from zicl.models import Query, Tokens
from zicl.models.packing import shared_length
from zicl.models.remote.connection import RequestError
from zicl.models.remote.dialect import Endpoint, Score, real, total
from zicl.models.remote.listing import LLAMA_CPP_LISTED, ask_llama_cpp
from zicl.models.remote.pieces import PIECE, estimate_tokens

# Enough of a context's end to decide how an ending is tokenised after it.
JOIN_PIECES, JOIN_CHARACTERS = 3, 60
VLLM_CHOSEN_TOKENS, VLLM_CHOSEN_DEPTH = 128, 8
WHOLE_VOCABULARY = 1_000_000

# For each prompt, the tokens whose scores after it are wanted.
Wanted = dict[Tokens, set[int]]


class TokenDialect(ABC):
    """A `Dialect` for servers that tokenise on request and then read token ids."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.server, self.model = endpoint.server, endpoint.model
        self.context = 0
        self._tokenize_join = lru_cache(4096)(self._tokenize)

    def score(self, context: str, endings: Sequence[str]) -> list[Score]:
        opening = self._tokenize(context)
        # The join is the same in most rows, so each label is tokenised only once.
        tail = "".join(PIECE.findall(context[-JOIN_CHARACTERS:])[-JOIN_PIECES:])
        alone, queries = self._tokenize_join(tail), []
        for ending in endings:
            joined = self._tokenize_join(tail + ending)
            shared = shared_length(alone, joined)
            kept = opening[: len(opening) - len(alone) + shared]
            queries.append(Query(kept + joined[shared:], len(joined) - shared))
        return self._score(queries, all(map(str.isascii, endings)))

    def _tokenize(self, text: str) -> Tokens:
        """With the start token, if the model has one."""
        return self.server.ask("/tokenize", self._tokenize_body(text), self._read_tokens)

    def _tokenize_body(self, text: str) -> dict[str, Any]:
        return {"model": self.model, "prompt": text, "add_special_tokens": True}

    def _read_tokens(self, reply: Any) -> Tokens:
        if not reply["tokens"]:
            raise ValueError("the server read no text")
        self.context = max(0, reply.get("max_model_len") or 0)  # SGLang has -1 for unknown
        return tuple(map(int, reply["tokens"]))

    @abstractmethod
    def _score(self, queries: Sequence[Query], ascii_only: bool) -> list[Score]: ...


class SGLang(TokenDialect):
    """Prompt scores from a chosen position on, with the cache in use up to it."""

    def _score(self, queries: Sequence[Query], ascii_only: bool) -> list[Score]:
        body = {
            "input_ids": [tokens for tokens, _ in queries],
            "sampling_params": {"max_new_tokens": 0},
            "return_logprob": True,
            # The first position that is asked for comes back without a score.
            "logprob_start_len": min(len(tokens) - scored for tokens, scored in queries) - 1,
        }

        def read(reply: Any) -> list[Score]:
            scores = []
            for each, (tokens, scored) in zip(reply, queries, strict=True):
                triples = each["meta_info"]["input_token_logprobs"][-scored:]
                if tuple(triple[1] for triple in triples) != tokens[len(tokens) - scored :]:
                    raise ValueError("other tokens were scored")
                scores.append(total([triple[0] for triple in triples]))
            return scores

        return self.server.ask("/generate", body, read, sum(len(q.tokens) for q in queries))


class VLLM(TokenDialect):
    """Prompt scores, which vLLM works out without its prefix cache."""

    def _score(self, queries: Sequence[Query], ascii_only: bool) -> list[Score]:
        def read(choices: list[Any]) -> list[Score]:
            scores = []
            for logprobs, (tokens, scored) in zip(choices, queries, strict=True):
                if len(log_probs := logprobs["token_logprobs"]) != len(tokens):
                    raise ValueError("the scores do not cover the prompt")
                scores.append(total(log_probs[len(tokens) - scored :]))
            return scores

        return self._complete([tokens for tokens, _ in queries], read, echo=True, max_tokens=0)

    def _complete(
        self, prompts: list[Tokens], read: Callable[[list[Any]], list[Score]], **options: Any
    ) -> list[Score]:
        def read_in_order(reply: Any) -> list[Score]:
            return read([x["logprobs"] for x in sorted(reply["choices"], key=itemgetter("index"))])

        body = {"model": self.model, "prompt": prompts, "logprobs": 1, "temperature": 0, **options}
        return self.server.ask("/v1/completions", body, read_in_order, sum(map(len, prompts)))


class CachingVLLM(VLLM):
    """Short endings as scores of chosen next tokens, which do use the prefix cache."""

    def _score(self, queries: Sequence[Query], ascii_only: bool) -> list[Score]:
        wanted = _steps(queries)
        chosen = sorted(set().union(*wanted.values()))
        if len(chosen) > VLLM_CHOSEN_TOKENS or max(q.scored for q in queries) > VLLM_CHOSEN_DEPTH:
            return super()._score(queries, ascii_only)

        def read(choices: list[Any]) -> list[Score]:
            # An older server ignores the chosen ids, so every one of them has to be there.
            found = {
                prompt: {token: each["top_logprobs"][0][f"token_id:{token}"] for token in chosen}
                for prompt, each in zip(wanted, choices, strict=True)
            }
            return _add_up(queries, found)

        options = {"logprob_token_ids": chosen, "return_tokens_as_token_ids": True}
        return self._complete(list(wanted), read, max_tokens=1, **options)


class LlamaCpp(TokenDialect):
    """One next token at a time. A token that is forced on the sampler keeps its own score."""

    def _tokenize_body(self, text: str) -> dict[str, Any]:
        return {"content": text, "add_special": True}

    def _score(self, queries: Sequence[Query], ascii_only: bool) -> list[Score]:
        # In turn, so that they find the row in the cache of the slot that has just read it.
        found = {
            prompt: self._after(prompt, tokens, ascii_only)
            for prompt, tokens in _steps(queries).items()
        }
        return _add_up(queries, found)

    def _after(self, prompt: Tokens, tokens: set[int], ascii_only: bool) -> dict[int, float]:
        found: dict[int, float] = {}
        # The server fails if it is forced to write part of a character, so for other scripts
        # the list grows until it has the tokens.
        for count in (LLAMA_CPP_LISTED, 30 * LLAMA_CPP_LISTED, WHOLE_VOCABULARY):
            for token in sorted(tokens) if ascii_only else [None]:
                if token not in found:
                    read = partial(_read_step, tokens, token)
                    found |= ask_llama_cpp(self.server, prompt, count, read, token)
            if tokens <= found.keys():
                return found
        raise RequestError("its reply lacks the scores")


def _read_step(wanted: set[int], forced: int | None, step: Any) -> dict[int, float]:
    if forced is not None and step["id"] != forced:
        raise ValueError("the token was not forced")
    return {x["id"]: real(x["logprob"]) for x in (step, *step["top_logprobs"]) if x["id"] in wanted}


def _steps(queries: Sequence[Query]) -> Wanted:
    wanted: Wanted = {}
    for tokens, scored in sorted(queries):
        for position in range(len(tokens) - scored, len(tokens)):
            wanted.setdefault(tokens[:position], set()).add(tokens[position])
    return wanted


def _add_up(queries: Sequence[Query], found: dict[Tokens, dict[int, float]]) -> list[Score]:
    return [
        total([found[tokens[:i]][tokens[i]] for i in range(len(tokens) - scored, len(tokens))])
        for tokens, scored in queries
    ]


class Echo:
    """A `Dialect` for any OpenAI-compatible server that echoes the prompt with its scores."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def score(self, context: str, endings: Sequence[str]) -> list[Score]:
        # One prompt a request, and one new token: some servers take no list, or 0 as no limit.
        endpoint, scores = self.endpoint, []
        body = {"model": endpoint.model, "echo": True, "logprobs": 1, "max_tokens": 1}
        for ending in endings:
            prompt, path = context + ending, f"{endpoint.api}/completions"
            read, length = partial(_read_echo, prompt, ending), estimate_tokens(prompt)
            scores.append(
                endpoint.server.ask(
                    path, {**body, "prompt": prompt, "temperature": 0}, read, length
                )
            )
        return scores


def _read_echo(prompt: str, ending: str, reply: Any) -> Score:
    """Find the ending from the prompt's end, since a start token's name can shift the offsets."""
    logprobs = reply["choices"][0]["logprobs"]
    tokens, offsets, log_probs = (logprobs[x] for x in ("tokens", "text_offset", "token_logprobs"))
    ends = [*offsets[1:], offsets[-1] + len(tokens[-1])]
    # The last token is the new one, unless the model chose to stop.
    for count in (len(tokens) - 1, len(tokens)):
        if 1 < count <= len(log_probs) and ends[count - 1] >= len(prompt):
            first = bisect_right(ends, ends[count - 1] - len(ending))
            # Servers spell the parts of a split character in their own ways.
            spelled = "".join(tokens[first:count])
            if first and (spelled.endswith(ending) or not ending.isascii()):
                return total(log_probs[first:count])
    raise ValueError("the scores do not cover the prompt")
