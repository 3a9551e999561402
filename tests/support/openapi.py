"""Holds the GitHub stand-in, and what is sent to it, to GitHub's own description of its API."""

import functools
import json

from jsonschema import Draft4Validator

from support import outer

BEYOND_THE_SUBSET = {
    ("GET", "/repos/{owner}/{repo}/issues/{issue_number}"),
    ("PUT", "/repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}/dismissals"),
    ("GET", "/repos/{owner}/{repo}/commits/{ref}/check-runs"),
    ("GET", "/repos/{owner}/{repo}/check-runs/{check_run_id}/annotations"),
    ("GET", "/repos/{owner}/{repo}/actions/runs"),
    ("GET", "/repos/{owner}/{repo}/actions/runs/{run_id}/jobs"),
    ("GET", "/repos/{owner}/{repo}/actions/jobs/{job_id}/logs"),
}
# Any endpoint can answer with these, whether or not its description lists them.
_GENERAL = {401, 403, 404}
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@functools.cache
def description():
    """None where ../shared is absent."""
    folder = outer.shared_folder()
    return folder and Description(json.loads((folder / "github-openapi-subset.json").read_text()))


class Description:
    def __init__(self, document):
        self.document = document

    def _resolved(self, node):
        while "$ref" in node:
            node = functools.reduce(dict.get, node["$ref"].split("/")[1:], self.document)
        return node

    def _plain(self, schema):
        """With no references, and with OpenAPI's `nullable` in the words of JSON Schema."""
        schema = dict(self._resolved(schema))
        if "properties" in schema:
            schema["properties"] = {name: self._plain(each) for name, each in schema["properties"].items()}
        if "items" in schema:
            schema["items"] = self._plain(schema["items"])
        for word in {"oneOf", "anyOf", "allOf"} & schema.keys():
            schema[word] = [self._plain(each) for each in schema[word]]
        if schema.get("nullable") and "type" in schema:
            schema["type"] = [schema["type"], "null"]
            schema |= {"enum": [*schema["enum"], None]} if "enum" in schema else {}
        return schema

    def _operation(self, method, template):
        return self.document["paths"][template][method.lower()]

    @functools.cache  # noqa: B019
    def _schema(self, method, template, status):
        operation = self._operation(method, template)
        part = operation.get("requestBody") if status is None else operation["responses"].get(str(status))
        if part is None:
            return None
        return self._plain(self._resolved(part).get("content", {}).get("application/json", {}).get("schema", {}))

    def request_faults(self, method, template, query, body):
        if (method, template) in BEYOND_THE_SUBSET:
            return []
        declared = map(self._resolved, self._operation(method, template).get("parameters", []))
        parameters = {each["name"]: each for each in declared if each["in"] == "query"}
        schema = {
            "properties": {name: self._plain(each["schema"]) for name, each in parameters.items()},
            "required": [name for name, each in parameters.items() if each.get("required")],
        }
        typed = {name: int(value) if value.isdigit() else value for name, value in query.items()}
        return _faults(schema, typed) + _faults(self._schema(method, template, None) or {}, body)

    def completed_reply(self, method, template, status, data):
        """The reply with blanks for the required fields that no client of ours reads, and what is wrong with it."""
        if (method, template) in BEYOND_THE_SUBSET:
            return data, []
        if (schema := self._schema(method, template, status)) is None:
            return data, [] if status in _GENERAL else [f"the status {status} is not described"]
        data = _completed(schema, data)
        return data, _faults(schema, data)


def _faults(schema, value):
    invalid = [f"{error.json_path}: {error.message[:200]}" for error in Draft4Validator(schema).iter_errors(value)]
    return invalid + [f"{name} is not described" for name in _undescribed(schema, value)]


def _undescribed(schema, value):
    if isinstance(value, list):
        for item in value:
            yield from _undescribed(schema.get("items", {}), item)
    elif isinstance(value, dict) and "properties" in schema:
        for name, item in value.items():
            yield from _undescribed(schema["properties"][name], item) if name in schema["properties"] else [name]


def _completed(schema, value):
    schema = (schema.get("oneOf") or schema.get("anyOf") or [schema])[0]
    if isinstance(value, list):
        return [_completed(schema.get("items", {}), item) for item in value]
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties", {})
    blanks = {name: _blank(properties.get(name, {})) for name in schema.get("required", []) if name not in value}
    return blanks | {name: _completed(properties.get(name, {}), item) for name, item in value.items()}


def _blank(schema):
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    return _BLANKS[schema["type"]] if schema.get("type") in _BLANKS else _completed(schema, {})
