"""Writes docs/api.md from the code: python tests/api_page.py"""

import inspect
from importlib import import_module
from pathlib import Path

import msgspec

import streamder

PAGE = Path(__file__).parents[1] / "docs/api.md"
# Methods that only other parts of the package call.
INTERNAL = {"footprint", "joined_labels", "of", "require_own_uem", "stretch", "timing", "without_reference", "work"}
INTERNAL |= {"windows", "worst_spans"}
INTRODUCTION = """# Python API

Every public name, with its arguments. `help()` gives their types too. Where a function takes `**changes`, those are
[settings](scoring.md#settings) by name, such as `collar=0.25`.
`python tests/api_page.py` writes this page from the code.
"""


def arguments(function):
    given = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([each for each in given if each.name != "self"]))


def summary(thing):
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].split())


def members(kind):
    found = {name: inspect.getattr_static(kind, name) for name in dir(kind) if name[0] != "_" and name not in INTERNAL}
    fields = [*getattr(kind, "__struct_fields__", ()), *[n for n, each in found.items() if isinstance(each, property)]]
    if fields:
        yield f"Attributes: {', '.join(f'`{name}`' for name in fields)}.\n"
    for name, each in found.items():
        if inspect.isfunction(each) or isinstance(each, classmethod):
            method = getattr(kind, name)
            yield f"- `{name}{arguments(method)}`" + (f": {summary(method)}" if method.__doc__ else "")


def entry(name, thing):
    assert thing.__doc__, f"{name} has no docstring"
    is_made_for_you = name == "Side" or (inspect.isclass(thing) and issubclass(thing, Exception | msgspec.Struct))
    lines = [f"### {name}\n", *([] if is_made_for_you else [f"`{name}{arguments(thing)}`\n"]), f"{summary(thing)}\n"]
    if inspect.isclass(thing) and not issubclass(thing, Exception | tuple):
        lines += members(thing)
    return "\n".join(lines).rstrip() + "\n"


def page():
    parts = [INTRODUCTION]
    for module in map(import_module, ("streamder", "streamder.adapters", "streamder.spark")):
        things = {name: getattr(module, name) for name in sorted(module.__all__, key=lambda n: (n[0].isupper(), n))}
        parts += [f"## {module.__name__}\n", *[entry(name, thing) for name, thing in things.items()]]
        if module is streamder:
            parts.append(entry("Side", type(streamder.Evaluator().reference)))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
