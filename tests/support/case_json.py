"""The notation of text cases: Extended JSON whose field names need no quotes, and that keeps BSON's number types."""

import functools
import json
import math
import re
from typing import Any

from bson import Int64, json_util
from bson.codec_options import DatetimeConversion

_OPTIONS = json_util.RELAXED_JSON_OPTIONS.with_options(datetime_conversion=DatetimeConversion.DATETIME_MS)
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_BARE_NAME = r"[\w$.]+"
_STRING_OR_BARE_NAME = re.compile(rf'"(?:[^"\\]|\\.)*"|({_BARE_NAME})(?=\s*:)')

# The driver would also convert `$regex` and `$ref`, which here are an operator and an ordinary field.
_TYPE_WRAPPERS = {"$oid", "$date", "$timestamp", "$binary", "$uuid", "$regularExpression", "$code", "$minKey"}
_TYPE_WRAPPERS |= {"$maxKey", "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal"}
_LOST_BY_THE_DRIVER = {"$undefined", "$symbol", "$dbPointer"}


def parse(text: str) -> Any:
    quoted = _STRING_OR_BARE_NAME.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)
    return json.loads(quoted, object_hook=_convert_wrapper)


def render(value: Any) -> str:
    """Two values render alike exactly when their types, contents and field order agree."""
    if type(value) is int:
        return str(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_render_name(name)}: {render(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(render, value)) + "]"
    if isinstance(value, Int64):
        return f'{{$numberLong: "{int(value)}"}}'
    if value is None or type(value) in (bool, str) or (isinstance(value, float) and math.isfinite(value)):
        return _ENCODER.encode(value)
    return render(json_util.default(value, _OPTIONS))


@functools.cache
def _render_name(name: str) -> str:
    return name if re.fullmatch(_BARE_NAME, name) else _ENCODER.encode(name)


def _convert_wrapper(fields: dict[str, Any]) -> Any:
    first = next(iter(fields), "")
    if first in _LOST_BY_THE_DRIVER:
        raise ValueError(f"text cases cannot hold {first}")
    return json_util.object_hook(fields, _OPTIONS) if first in _TYPE_WRAPPERS else fields
