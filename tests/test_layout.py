"""Rules that keep the code easy to find one's way in. `make lint` checks the import order."""

import ast
import re
from collections import Counter, defaultdict

from support import ROOT

MOST_MODULES = 16


def modules(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.py")]


def type_names(path):
    """Yield the public classes and type aliases that a module defines."""
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            yield from re.findall(r"^[A-Z]+[a-z]\w*$", target)


def test_no_folder_is_a_heap():
    found = modules("bridge", "engine", "ui", "plugin", "scripts", "tests")
    counts = Counter(path.parent for path in found if path.name != "__init__.py")
    assert {folder: count for folder, count in counts.items() if count > MOST_MODULES} == {}


def test_no_type_name_has_two_meanings():
    places = defaultdict(list)
    for path in modules("bridge", "engine", "ui"):
        for name in type_names(path):
            places[name].append(path.relative_to(ROOT).as_posix())
    public = {name: paths for name, paths in places.items() if not name.startswith("_")}
    assert {name: paths for name, paths in public.items() if len(paths) > 1} == {}


def test_only_the_api_has_imports_in_its_init_file():
    """An import there would load its libraries into every process, the broker included."""
    inits = (path for path in modules("bridge", "engine", "ui") if path.name == "__init__.py")
    with_code = {path.parent.name for path in inits if len(ast.parse(path.read_bytes()).body) > 1}
    assert with_code == {"_root", "api"}
