"""Ask each kind of server for its list of the likeliest next tokens."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, TypeVar

from zicl.models import Tokens
from zicl.models.remote.connection import Connection
from zicl.models.remote.dialect import Endpoint, is_real
from zicl.models.remote.pieces import estimate_tokens

LLAMA_CPP_LISTED = 100
OLLAMA_LISTED = 20
CHAT_TOKENS = 12

T = TypeVar("T")
# Tokens' texts with their log-probabilities, likeliest first.
Listing = list[tuple[str, float]]
# From what follows the context so far to the next listing; empty if the server cannot say.
Follower = Callable[[str], Listing]


class Lister(Protocol):
    def follow(self, context: str, endings: Sequence[str]) -> Follower: ...


class Completer:
    """A `Lister` whose server continues any text."""

    def top(self, prompt: str) -> Listing:
        raise NotImplementedError

    def follow(self, context: str, endings: Sequence[str]) -> Follower:
        return cache(lambda written: self.top(context + written))


@dataclass(frozen=True)
class LlamaCppList(Completer):
    endpoint: Endpoint

    def top(self, prompt: str) -> Listing:
        return ask_llama_cpp(self.endpoint.server, prompt, LLAMA_CPP_LISTED, _listing_of)


def ask_llama_cpp(
    server: Connection,
    prompt: str | Tokens,
    count: int,
    read: Callable[[Any], T],
    forced: int | None = None,
) -> T:
    """`read` gets the one step, whose scores are from before any constraint on the sampler."""
    body: dict[str, Any] = {"prompt": prompt, "n_predict": 1, "n_probs": count, "temperature": -1}
    # Left free, the model may write part of a character, which the server cannot put in a reply.
    body |= {"grammar": 'root ::= "a"'} if forced is None else {"logit_bias": [[forced, 1000]]}

    def read_step(reply: Any) -> T:
        if reply.get("truncated"):
            raise ValueError("the prompt was cut")
        return read((reply.get("completion_probabilities") or reply["probs"])[0])

    length = estimate_tokens(prompt) if isinstance(prompt, str) else len(prompt)
    return server.ask("/completion", body, read_step, length)


@dataclass(frozen=True)
class Ollama(Completer):
    endpoint: Endpoint

    def top(self, prompt: str) -> Listing:
        body = {
            "model": self.endpoint.model,
            "prompt": prompt,
            "raw": True,
            "stream": False,
            "truncate": False,
            "logprobs": True,
            "top_logprobs": OLLAMA_LISTED,
            "options": {"num_predict": 1, "temperature": 0},
        }
        return self.endpoint.server.ask(
            "/api/generate", body, lambda x: _listing_of(x["logprobs"][0]), estimate_tokens(prompt)
        )


@dataclass(frozen=True)
class Completions(Completer):
    endpoint: Endpoint
    count: int

    def top(self, prompt: str) -> Listing:
        def read(reply: Any) -> Listing:
            logprobs = reply["choices"][0]["logprobs"]
            if steps := logprobs.get("content"):  # as llama.cpp writes it
                return _listing_of(steps[0])
            return _listing(logprobs["top_logprobs"][0].items())

        server, path = self.endpoint.server, f"{self.endpoint.api}/completions"
        body = {"model": self.endpoint.model, "prompt": prompt, "logprobs": self.count}
        body |= {"max_tokens": 1, "temperature": 0}
        return server.ask(path, body, read, estimate_tokens(prompt))


@dataclass(frozen=True)
class Chat:
    """A `Lister` that knows only the listings along the model's own reply."""

    endpoint: Endpoint
    count: int

    def follow(self, context: str, endings: Sequence[str]) -> Follower:
        # A chat model answers a text instead of continuing it, unless it is told what is wanted.
        options = json.dumps(sorted(ending.strip() for ending in endings), ensure_ascii=False)
        message = f"{context}\n\nWhich of {options} comes next? Reply with it alone, unquoted."
        body = {
            "model": self.endpoint.model,
            "messages": [{"role": "user", "content": message}],
            "logprobs": True,
            "top_logprobs": self.count,
            "max_tokens": CHAT_TOKENS,
            "temperature": 0,
        }
        server, path = self.endpoint.server, f"{self.endpoint.api}/chat/completions"
        listings = server.ask(path, body, _listings_along, estimate_tokens(message))
        return lambda written: listings.get(comparable(written), [])


def comparable(text: str) -> str:
    """A model may write a label with a capital, or without its leading space."""
    return text.lstrip(" ").lower()


def _listings_along(reply: Any) -> dict[str, Listing]:
    steps = reply["choices"][0]["logprobs"]["content"]
    written, listings = steps[0]["token"], {"": _listing_of(steps[0])}
    for step in steps[1:]:
        if step["top_logprobs"]:
            listings[comparable(written)] = _listing_of(step)
        written += step["token"]
    return listings


def _listing_of(step: Any) -> Listing:
    return _listing((each["token"], each["logprob"]) for each in step["top_logprobs"])


def _listing(entries: Iterable[tuple[str, float]]) -> Listing:
    listing = [(str(token), log_prob) for token, log_prob in entries if is_real(log_prob)]
    if not listing:
        raise ValueError("no token is listed")
    return sorted(listing, key=lambda entry: -entry[1])
