"""Checks a fake's names against a host's published stubs, which can be parsed but not imported."""

import ast
from importlib.metadata import files


def published(distribution):
    """Return each class's names, inherited ones included. The empty key has module-level names."""
    trees = [ast.parse(file.read_text()) for file in files(distribution) if file.suffix == ".pyi"]
    own, bases = {"": set()}, {}
    for node in (node for tree in trees for node in tree.body):
        own[""] |= _names(node)
        if isinstance(node, ast.ClassDef):
            own.setdefault(node.name, set()).update(*map(_names, node.body))
            bases[node.name] = [ast.unparse(base).rpartition(".")[2] for base in node.bases]

    def inherited(name):
        parents = [base for base in bases.get(name, []) if base != name]
        return own.get(name, set()).union(*map(inherited, parents))

    return {name: inherited(name) for name in own}


def public_names(fake):
    """Return the names that a fake offers to the plugin. Its internals start with `_`."""
    return {name for name in dir(fake) if not name.startswith("_")}


def _names(node):
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    return {target.id for target in targets if isinstance(target, ast.Name)}
