"""A measuring plan: which models to call, on which candidates, and within what budget."""

import os
import re
from collections.abc import Iterator
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from simulator.common.errors import InputError, error_context
from simulator.common.sections import (
    Amount,
    AnyCase,
    Name,
    Section,
    Share,
    Whole,
    check_format,
    parse,
)
from simulator.files.cells import MISSING, fold
from simulator.files.documents import read_document
from simulator.judges.log_reading import PLAIN
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.prices import token_cost

FORMAT = 1
FEWEST_CANDIDATES, MOST_CANDIDATES = 4, 20_000
RESERVED_FIELDS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}
SECRET_FIELD = re.compile(
    r"(?<!cache)(?<!bos)(?<!eos)(?:keys?|token|secret|password|auth|authorization|credentials?)$"
)
SECRET_TEXT = re.compile(r"\b(?:Bearer |sk-|gsk_|xai-|hf_|AIza)[\w.-]{12}")
ADD_PRICES = "Add input_price and output_price, in dollars per million tokens (0 if it is free)."

Part = Annotated[Literal["whole", "summary"], AnyCase]
Positive = Annotated[Whole, Field(ge=1)]

ROUTING = re.compile(r"^.*[/\\]|(?:[-:](?:latest|cloud|free|nitro|floor|exacto)|\.gguf)+$")
DATE = re.compile(r"[-@_:](20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{6}|\d{4}|0\d\d)$")


class Model(Section):
    """One `[models.NAME]` table. No complaint about it repeats a value that could be a key."""

    base_url: str
    model: Name
    answers_as: Name | None = None
    api_key_env: str | None = None
    allow_http: bool = False
    writes: bool = True
    judges: bool = True
    family: Name | None = None
    input_price: Amount | None = None  # Dollars per million tokens.
    output_price: Amount | None = None
    concurrency: Annotated[Positive, Field(le=256)] | None = None
    max_tokens: Positive | None = None
    temperature: Amount | None = None
    logprobs: bool = True
    extra: dict[str, JsonValue] = Field(default_factory=dict)

    @field_validator("base_url")
    @classmethod
    def _address(cls, url: str) -> str:
        try:
            parts = urlsplit(url.strip())
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address or re.search(r"\s", url.strip()):
            raise ValueError('write a whole address, as in "http://127.0.0.1:11434/v1".')
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError(
                "remove the user name, password, ? or # part, since the address is stored with "
                "the results. Name the key's environment variable in api_key_env."
            )
        return parts.geturl().rstrip("/").removesuffix("/chat/completions")

    @field_validator("api_key_env")
    @classmethod
    def _variable(cls, name: str | None) -> str | None:
        if name is None or name in os.environ or re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            return name
        raise ValueError(
            'write the name of an environment variable, such as "ALPHA_KEY", never the key itself.'
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price, or neither.")
        if not self.writes and not self.judges:
            raise ValueError("this model neither writes nor judges. Remove it.")
        if self.base_url.startswith("http:") and not (self.is_loopback or self.allow_http):
            raise ValueError(
                f"the résumés and any key would go to {self.host} unencrypted. Use https, or add "
                "allow_http = true if you trust the network."
            )
        key = os.environ.get(self.api_key_env or "", "").strip()
        for field, text in _texts(self.extra):
            is_named = SECRET_FIELD.search(re.sub("[^a-z]", "", field.lower()))
            if is_named or SECRET_TEXT.search(text) or (len(key) >= 8 and key in text):
                raise ValueError(
                    "extra seems to hold a key, and it is stored with the results. Remove the key, "
                    "and name its variable in api_key_env."
                )
        for field in sorted(self.extra.keys() & RESERVED_FIELDS):
            raise ValueError(f"extra.{field}: hiresim sets this itself. Remove it from extra.")
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback or ip_address(self.host).is_unspecified
        except ValueError:
            return self.host == "localhost"

    @property
    def is_forwarded(self) -> bool:
        """Ollama passes a model with such a name on to its own servers."""
        return bool(re.search(r"[-:]cloud(?::latest)?$", self.model, re.IGNORECASE))

    @property
    def is_local(self) -> bool:
        return self.is_loopback and not self.is_forwarded

    @property
    def destination(self) -> str:
        return "Ollama's cloud" if self.is_forwarded else urlsplit(self.base_url).netloc

    def is_named(self, answered_by: str) -> bool:
        """A reply that names no model is taken to be this one's."""
        names = (self.model, self.answers_as or self.model)
        return not answered_by or any(is_same_model(name, answered_by) for name in names)

    @property
    def is_free(self) -> bool:
        """With no prices, only a server on this machine that takes no key counts as free."""
        if self.input_price is None:
            return self.is_local and not self.api_key_env
        return not self.input_price and not self.output_price

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        if self.input_price is None or self.output_price is None:
            return 0.0 if self.is_free else None
        return token_cost((input_tokens, output_tokens), (self.input_price, self.output_price))


def _texts(value: JsonValue, field: str = "") -> Iterator[tuple[str, str]]:
    """Every string at any depth, with each field that it stands under."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, field)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(inner, name)
            yield from ((field, text) for _, text in _texts(inner))


class Plan(Section):
    format: Whole = FORMAT
    candidates: int | str = 60
    jobs: str | None = None
    prompts: str | None = None
    human_written: bool = False
    protocol: Annotated[Literal["score", "pair"], AnyCase] = "score"
    shown: Part = "whole"
    rewrite: Part | None = None  # By default, the part that is shown.
    repeats: Share = 0.2
    debias: bool = False
    seed: Annotated[Whole, Field(ge=0)] = 0
    budget: Amount | None = None  # Dollars.
    retries: Annotated[Whole, Field(ge=0, le=20)] = 8
    timeout: Annotated[Amount, Field(gt=0, le=86_400)] = 600  # Seconds.
    models: dict[Name, Model]

    @field_validator("candidates", mode="before")
    @classmethod
    def _count_or_file(cls, value: Any) -> Any:
        if isinstance(value, str) and not value.strip().isdecimal():
            return value
        count = float(value) if type(value) in (str, int, float) else 0
        if count % 1 or not FEWEST_CANDIDATES <= count <= MOST_CANDIDATES:
            raise ValueError(
                f"write a whole number from {FEWEST_CANDIDATES} to {MOST_CANDIDATES:,}, "
                "or the path of a file of résumés."
            )
        return int(count)

    @field_validator("models", mode="before")
    @classmethod
    def _quoted_names(cls, models: Any) -> Any:
        for name, table in models.items() if isinstance(models, dict) else ():
            for key, value in table.items() if isinstance(table, dict) else ():
                if isinstance(value, dict) and key not in Model.model_fields:
                    raise ValueError(f'a name with a point needs quotes: [models."{name}.{key}"].')
        return models

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.writers or not self.judges:
            raise ValueError("models: at least one must write and one must judge. Add one.")
        if self.shown == "summary" and self.rewrite == "whole":
            raise ValueError('shown = "summary" needs rewrite = "summary". Change one of them.')
        if self.human_written and isinstance(self.candidates, int):
            raise ValueError(
                "human_written: generated candidates are not written by people. "
                "Remove this key, or name a file of résumés in candidates."
            )
        taken = {PLAIN, HUMAN, "all", *MISSING}
        hosts: dict[str, str] = {}
        for name, model in self.models.items():
            if fold(name) in taken or not name[0].isalnum() or name.endswith("."):
                raise ValueError(
                    f"models.{name}: this name is reserved or in use, or does not start with a "
                    "letter or digit, or ends in a point. Rename the model."
                )
            taken.add(fold(name))
            if model.api_key_env and hosts.setdefault(model.api_key_env, model.host) != model.host:
                raise ValueError(
                    f"models.{name}: {model.api_key_env} would go to both {model.host} and "
                    f"{hosts[model.api_key_env]}. Give each host a variable of its own."
                )
            if self.budget is not None and model.cost(1, 1) is None:
                raise ValueError(
                    f"models.{name}: a budget needs prices for {model.destination}. {ADD_PRICES}"
                )
        return self

    @property
    def writers(self) -> list[str]:
        return [name for name, model in self.models.items() if model.writes]

    @property
    def judges(self) -> list[str]:
        return [name for name, model in self.models.items() if model.judges]

    @property
    def reference(self) -> str:
        """What the text is called before any model rewrites it."""
        return HUMAN if self.human_written else PLAIN

    @property
    def rewritten(self) -> str:
        return self.rewrite or self.shown

    def concurrency(self, base_url: str) -> int:
        """Models at one address share a limit: the lowest that any of them states."""
        models = [model for model in self.models.values() if model.base_url == base_url]
        stated = [model.concurrency for model in models if model.concurrency]
        return min(stated, default=2 if models[0].is_local else 8)


def read_plan(path: Path) -> Plan:
    with error_context(path):
        document = read_document(path)
        check_format(document, FORMAT)
        if "command" in document and "options" in document:
            raise InputError("this is the manifest of some results. Give the plan's TOML file.")
        return parse(Plan, document, top=Plan.model_fields)


def check_budget(plan: Plan, name: str) -> None:
    model = plan.models[name]
    if plan.budget is None and not model.is_free:
        prices = f" {ADD_PRICES}" if model.input_price is None else ""
        raise InputError(
            f"models.{name}: calls to {model.destination} may cost money, so the plan needs a "
            f"budget. Add budget = DOLLARS above the first [table].{prices}"
        )


def read_key(plan: Plan, name: str) -> str:
    """Only from the variable that the plan names. It is empty if the model needs none."""
    model = plan.models[name]
    if not model.api_key_env:
        return ""
    key = os.environ.get(model.api_key_env, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        problem = "holds a space or a character that no key has" if key else "is not set"
        raise InputError(
            f"models.{name}: the environment variable {model.api_key_env} {problem}. "
            f"Set it to your key for {model.host}."
        )
    return key


@cache
def is_same_model(asked: str, answered: str) -> bool:
    """Services add a vendor or a date, and reorder the words. A date that was asked for counts."""
    (name, date), (other, other_date) = _parts(asked), _parts(answered)
    return name == other and (date == other_date or not date or not other_date)


def _parts(name: str) -> tuple[list[str], str]:
    name = ROUTING.sub("", name.strip().casefold())
    dated = DATE.search(name)
    undated, date = (name[: dated.start()], dated[1]) if dated else (name, "")
    words = sorted(re.findall(r"[^\W\d_]+", undated))
    return words + re.findall(r"\d+", undated), date.replace("-", "")
