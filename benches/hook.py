"""The small hook script beside which `cargo xtask bench` times hookwall."""

import json
import re
import sys

SECRET = re.compile(r"(^|/)\.env(\.|$)|/\.ssh/")


def main() -> None:
    path = json.load(sys.stdin)["tool_input"].get("file_path", "")
    if SECRET.search(path):
        answer = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": f"{path} may hold secrets.",
        }
        print(json.dumps({"hookSpecificOutput": answer}))


main()
