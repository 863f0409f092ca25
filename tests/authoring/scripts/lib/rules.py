import json
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path


@dataclass
class Rule:
    glob: str
    why: str

    def covers(self, path):
        return fnmatch(path, self.glob)


def load():
    file = Path(__file__).resolve().parents[2] / "rules.json"
    if not file.exists():
        return []
    return [Rule(**rule) for rule in json.loads(file.read_text(encoding="utf-8"))]
