#!/usr/bin/env python3
"""Blocks by a policy file, and gives up with 1 where its package is not installed."""

import json
import sys

try:
    import acme_policy_engine
except ImportError:
    print("acme_policy_engine is not installed", file=sys.stderr)
    sys.exit(1)

sys.exit(2 if acme_policy_engine.forbids(json.load(sys.stdin)["tool_input"]) else 0)
