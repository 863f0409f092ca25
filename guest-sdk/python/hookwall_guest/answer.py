"""Turns a script's exit code and output into a verdict, as Claude Code would.

`answer.ts` does the same for JavaScript.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hookwall_sdk import Event, Verdict

from .call import Failure, well_formed
from .payload import Payload

NO_REASON = "The hook script gave no reason."
COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class ScriptResult:
    code: int
    stdout: str
    stderr: str


def verdict(event: Event, payload: Payload, result: ScriptResult) -> Verdict:
    """Returns the verdict, and also applies the answer's warnings, context and rewrites."""
    stdout, stderr = result.stdout.lstrip("\ufeff").strip(), result.stderr.strip()
    if result.code == 2:
        return Verdict.deny(_text(stderr or stdout or NO_REASON))
    if stderr:
        event.log(stderr)
    if result.code != 0:
        raise Failure(f"the script exited with {result.code}")
    if stdout.startswith("{"):
        try:
            answer = json.loads(stdout)
        except ValueError as error:
            raise Failure(f"the script's answer is not valid JSON: {error}") from None
        return _structured(event, payload, answer)
    if stdout:
        informs = event.kind in ("prompt-submit", "session-start")
        (event.inform if informs else event.log)(stdout)
    return Verdict.PASS


def strictest(verdicts: Sequence[Verdict]) -> Verdict:
    """The strictest verdict. `approve` ranks last, so it wins only if every run approved."""
    order = ["deny", "ask", "pass", "approve"]
    return min(verdicts, key=lambda verdict: order.index(verdict.kind), default=Verdict.PASS)


def _structured(event: Event, payload: Payload, answer: Payload) -> Verdict:
    specific = answer.get("hookSpecificOutput") or {}
    request = specific.get("decision") or {}
    if message := answer.get("systemMessage"):
        event.warn(_text(message))
    # `continue: false` asks the agent to stop. At `stop` it is stopping anyway, and a deny would
    # make it go on.
    if answer.get("continue") is False:
        halt = Verdict.deny(_text(answer.get("stopReason") or NO_REASON))
        return Verdict.PASS if event.kind == "stop" else halt

    decisions = [
        (specific.get("permissionDecision"), specific.get("permissionDecisionReason")),
        (request.get("behavior"), request.get("message")),
        # Scripts often write `decision: "allow"` by mistake. Claude Code does not take that for an
        # approval, so ignore it.
        (answer.get("decision") != "allow" and answer.get("decision"), answer.get("reason")),
    ]
    decided = strictest([_decision(event, word, reason) for word, reason in decisions if word])
    if context := specific.get("additionalContext"):
        event.inform(_text(context))
    if decided.kind != "deny":
        if (arguments := specific.get("updatedInput", request.get("updatedInput"))) is not None:
            _set_input(event, payload, arguments)
        output = specific.get("updatedToolOutput", specific.get("updatedMCPToolOutput"))
        if output is not None:
            event.set_output(_output_text(output))
    return decided


def _decision(event: Event, word: object, reason: object) -> Verdict:
    text = _text(reason or NO_REASON)
    if word in ("deny", "block"):
        return Verdict.deny(text)
    if word == "ask":
        return Verdict.ask(text)
    if word in ("allow", "approve"):
        return Verdict.approve(text) if event.is_granted("approve") else Verdict.PASS
    raise Failure(f"the script's decision {json.dumps(word)} is unknown")


def _set_input(event: Event, payload: Payload, arguments: Payload) -> None:
    if payload.get("tool_name") == event.tool_name and payload["tool_input"] == event.tool_input:
        event.set_input(arguments)
    elif payload.get("tool_name") == "Bash":
        event.set_command(arguments["command"])
    elif arguments != payload.get("tool_input"):
        raise Failure(f"the script's `updatedInput` does not fit this tool of {event.agent}")


def _output_text(output: Any) -> str:
    match output:
        case {"stdout": str(stdout)}:
            return _text("\n".join(filter(None, [stdout, output.get("stderr")])))
        case {"file": {"content": text}} | {"content": text} | {"result": text} | {"text": text}:
            return _output_text(text)
        case list(blocks):
            return "\n".join(map(_output_text, blocks))
    return _text(output)


def _text(value: object) -> str:
    return well_formed(COLOUR.sub("", value) if isinstance(value, str) else json.dumps(value))
