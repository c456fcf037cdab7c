"""YAML as plain data: nothing in it runs, and aliases cannot make it grow without bound."""

from __future__ import annotations

from typing import Any

from posegauge.io.source import Source
from posegauge.model.problems import require

MAX_CHARACTERS = 5_000_000


def read_yaml(source: Source) -> Any:
    """The document. What a tag such as ``!!python/tuple`` marks is read as if it had no tag."""
    require("lab", "yaml")
    import yaml

    def untagged(loader: Any, _: str, node: Any) -> Any:
        return getattr(loader, f"construct_{node.id}")(node)

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_multi_constructor("", untagged)
    try:
        loader = Loader(source.text())
        if (root := loader.get_single_node()) is None:
            return None
        if _unfolded_size(root, {}) > MAX_CHARACTERS:
            raise source.refusal(
                "limit-nesting",
                f"with its aliases (*name) written out, it would hold more than the limit of "
                f"{MAX_CHARACTERS:,} characters. Write its names and lists without them.",
            )
        return _built(loader, root, source)
    except (yaml.YAMLError, RecursionError) as error:
        raise _invalid(source, error) from None


def _built(loader: Any, root: Any, source: Source) -> Any:
    try:
        return loader.construct_document(root)
    except (ValueError, LookupError, AttributeError) as error:  # such as the date 2024-13-01
        raise _invalid(source, error) from None


def _invalid(source: Source, error: Exception) -> Exception:
    cause = " ".join(str(error).replace('in "<unicode string>",', "in").split())
    return source.refusal("structure-invalid", f"not valid YAML: {cause}")


def _unfolded_size(node: Any, known: dict[int, int]) -> int:
    """Each node is visited once, however often aliases repeat it."""
    if node.id == "scalar":
        return 1 + len(node.value)
    if id(node) not in known:
        # A node that is met again before it has been measured holds itself.
        known[id(node)] = MAX_CHARACTERS
        inner = node.value if node.id == "sequence" else [n for pair in node.value for n in pair]
        known[id(node)] = 1 + sum(_unfolded_size(child, known) for child in inner)
    return known[id(node)]
