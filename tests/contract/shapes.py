"""Describes JSON documents and JSON Schemas line by line, so that two releases can be compared."""

import json

TYPES = {list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def lost(before, after, path=""):
    """The paths in `before` whose values `after` does not hold. `after` may have more keys."""
    if isinstance(before, dict) and isinstance(after, dict):
        return [
            found
            for key, value in before.items()
            for found in (lost(value, after[key], f"{path}.{key}") if key in after else [f"{path}.{key}"])
        ]
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return [
            found for old, new in zip(before, after, strict=True) for found in lost(old, new, f"{path}[]")
        ]
    return [] if before == after else [path]


def shape(path, document, opaque=()):
    """Each key in a document, and its type. What the `opaque` keys hold is left out."""
    yield path
    if type(document) in TYPES:
        yield f"{path}: {TYPES[type(document)]}"
    if isinstance(document, dict):
        for key, value in document.items():
            yield from [f"{path}.{key}"] if key in opaque else shape(f"{path}.{key}", value, opaque)
    elif isinstance(document, list):
        for item in document:
            yield from shape(f"{path}[]", item, opaque)


def allowed(path, schema, definitions=None, *, defaults=True):
    """Each key that a JSON Schema allows, with its types, fixed values and default."""
    definitions = definitions or schema.get("$defs", {})

    def inner(suffix, part):
        return allowed(path + suffix, part, definitions, defaults=defaults)

    yield path
    if "$ref" in schema:
        yield from inner("", definitions[schema["$ref"].rpartition("/")[2]])
    if schema.get("type", "object") != "object":
        yield f"{path}: {schema['type']}"
    if defaults and not isinstance(schema.get("default"), dict | None):
        yield f"{path} defaults to {json.dumps(schema['default'])}"
    yield from (f"{path} = {value}" for value in schema.get("enum", []))
    yield from (f"{path} requires {key}" for key in schema.get("required", []))
    for key, part in schema.get("properties", {}).items():
        yield from inner(f".{key}", part)
    for kind, reference in schema.get("discriminator", {}).get("mapping", {}).items():
        yield from inner(f"({kind})", {"$ref": reference})
    for part in schema.get("anyOf", []):
        yield from inner("", part)
    parts = [(".*", each) for each in schema.get("patternProperties", {}).values()]
    keywords = {"[]": "items", ".*": "additionalProperties", " key": "propertyNames"}
    for suffix, part in parts + [(suffix, schema.get(keyword)) for suffix, keyword in keywords.items()]:
        if isinstance(part, dict):
            yield from inner(suffix, part)
