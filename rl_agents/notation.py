"""Read NAME=VALUE pairs as people type them on the command line. Only the given `parts` are ever called."""

import ast
from collections.abc import Mapping
from typing import Any

from rl_envs import checks

FLAGS = {"true": True, "false": False}


def split(pair: str, form: str = "NAME=VALUE") -> tuple[str, str]:
    """A name, and the text of its value."""
    name, equals, text = (part.strip() for part in pair.partition("="))
    if not equals:
        raise ValueError(f"expected {form}, not {pair!r}")
    return name, text


def value(text: str, parts: Mapping[str, Any]) -> Any:
    """What `text` stands for, or else the text itself."""
    try:
        return _value(ast.parse(text, mode="eval").body, parts)
    except (SyntaxError, ValueError, TypeError):
        return text


def pairs(listed: str, parts: Mapping[str, Any]) -> dict[str, Any]:
    """Several pairs, with commas between them."""
    try:
        call = ast.parse(f"pairs({listed})", mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise SyntaxError
    except SyntaxError:
        raise ValueError(f"expected NAME=VALUE pairs with commas between them, not {listed!r}") from None
    return _keywords(call, parts)


def _keywords(call: ast.Call, parts: Mapping[str, Any]) -> dict[str, Any]:
    return {str(keyword.arg): _value(keyword.value, parts) for keyword in call.keywords}


def _value(node: ast.expr, parts: Mapping[str, Any]) -> Any:
    """A literal, a bare word, a list, or one of `parts`: an explorer or schedule, by its name."""
    if isinstance(node, ast.List):
        return [_value(item, parts) for item in node.elts]
    if isinstance(node, ast.Name):
        return parts[node.id]() if node.id in parts else FLAGS.get(node.id, node.id)
    if isinstance(node, ast.Call):
        part = parts[checks.choice("an explorer or schedule", ast.unparse(node.func), parts)]
        return part(*(_value(given, parts) for given in node.args), **_keywords(node, parts))
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"{ast.unparse(node)} is no number, word, list, explorer or schedule") from None
