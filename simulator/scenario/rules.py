"""A learning rule's own keys, which join those of its side's table."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Self, cast

from pydantic import BaseModel, ConfigDict, ValidationInfo, create_model, model_validator
from pydantic.fields import FieldInfo

from simulator.common.sections import Section, refuse_unknown


class Rule:
    """Declare a key of its own with `assumed` or `setting`, and read it as `self.KEY`."""

    @classmethod
    def caution(cls, settings: Any) -> str | None:
        """A warning, if these settings of its side could mislead a reader."""
        return None


@cache
def own_keys(rule: type | None) -> dict[str, tuple[Any, FieldInfo]]:
    """Each with its type and its declaration. A rule that is not registered here has none."""
    return {
        key: (inspect.get_annotations(owner, eval_str=True).get(key, Any), value)
        for owner in reversed(rule.__mro__ if rule else ())
        # A copy, since from Python 3.14 reading the annotations adds to the original.
        for key, value in vars(owner).copy().items()
        if isinstance(value, FieldInfo)
    }


def with_keys(rule: Any, settings: BaseModel) -> Any:
    """The rule, with its own keys set as they are in these settings."""
    for key in own_keys(rule.__class__):
        setattr(rule, key, getattr(settings, key))
    return rule


class Side(Section):
    """A table that names a rule. It may hold another rule's keys too, as studies swap rules."""

    model_config = ConfigDict(extra="allow")

    rules: ClassVar[dict[str, Any]]
    _rule: ClassVar[type | None] = None  # The one whose keys this class has.

    @classmethod
    def for_rule(cls, name: Any) -> type[Self]:
        rule = cls.rules.get(str(name).strip().lower())
        plain: Any = cls.__base__ if cls._rule else cls
        extended: type[Self] = _extended(plain, rule) if own_keys(rule) else plain
        return extended

    @classmethod
    def with_its_rule(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, Mapping):
            return table
        schema = cls.for_rule(table.get("rule", cls.model_fields["rule"].default))
        return schema.model_validate(table, context=info.context)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: ValidationInfo) -> Any:
        # The keys of a rule that is not registered cannot be checked. Only reading allows one.
        if isinstance(data, Mapping) and info.context and info.context.knows_rules:
            theirs = [key for rule in cls.rules.values() for key in own_keys(rule)]
            refuse_unknown(data, [*cls.model_fields, *theirs])
        return data

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle finds a class by its name, and one made by `_extended` has none."""
        base = type(self).__base__ if self._rule else type(self)
        return _blank, (base, self._rule), self.__getstate__()


@cache
def _extended(side: Any, rule: type) -> Any:
    keys: Any = own_keys(rule)
    extended = create_model(side.__name__, __base__=side, **keys)
    cast(Any, extended)._rule = rule
    return extended


def _blank(side: Any, rule: type | None) -> Any:
    return object.__new__(_extended(side, rule) if rule else side)
