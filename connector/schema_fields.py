"""What the schemas of replies and events are made of."""

from collections.abc import Iterable
from typing import Any

from marshmallow import Schema, fields, validate

from connector.model import iso_time

ALWAYS: dict[str, Any] = {"required": True}
OR_NULL: dict[str, Any] = {"required": True, "allow_none": True}


class Shape(Schema):
    """A field's value comes from the method `get_<field>`, if the schema has one."""

    def get_attribute(self, obj: Any, attr: str, default: Any) -> Any:
        getter = getattr(self, f"get_{attr}", None)
        return getter(obj) if getter else super().get_attribute(obj, attr, default)


class Time(fields.DateTime):
    """Milliseconds since the epoch, shown as ISO text in UTC."""

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> str | None:
        return None if value is None else iso_time(value)


def word(values: Iterable[str], **options: Any) -> fields.String:
    return fields.String(validate=validate.OneOf([str(value) for value in values]), **options)
