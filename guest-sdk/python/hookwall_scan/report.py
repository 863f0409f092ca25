"""Takes a request as JSON on stdin, and prints what it finds as JSON."""

import importlib
import json
import sys
from pathlib import Path

from .needs import findings, words
from .paths import Paths
from .sources import Sources

# In WASI, these lack functions that a script may call inside a `try`.
PARTIAL = ["os", "select", "signal", "socket", "time"]


def main() -> None:
    request = json.load(sys.stdin)
    try:
        found = Sources(Path(request["entry"]), request["anchors"], request["search-path"])
    except SyntaxError as error:
        sys.exit(f"{error.filename}:{error.lineno}: {error.msg}")
    paths = Paths(found.sources.values())
    report = {
        "uses-sdk": "hookwall_sdk" in found.imports,
        "findings": [*found.findings, *findings(paths)],
        "words": sorted({word for source in paths.sources for word in words(source.tree)}),
        "python-path": sorted(found.folders),
        "recipe": {
            "sources": [source.describe() for source in paths.sources],
            "imports": sorted(found.imports),
            "missing": sorted(found.missing),
            "platform": sys.platform,
            "native-names": {
                name: [member for member in dir(importlib.import_module(name)) if member.islower()]
                for name in PARTIAL
            },
        },
    }
    json.dump(report, sys.stdout)
