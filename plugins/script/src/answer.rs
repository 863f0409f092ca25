//! Turns a script's exit code and output into a verdict.

use hookwall_sdk::{Event, EventKind, Result, Verdict};
use serde_json::Value;

use crate::payload::Payload;

const NO_REASON: &str = "The hook script gave no reason.";

/// How a script ended.
pub struct Exit {
    /// Its exit code.
    pub status: u8,
    /// What it printed.
    pub stdout: String,
    /// What it printed as errors.
    pub stderr: String,
}

/// Returns the verdict, and also applies the answer's warnings, context and rewrites.
pub(crate) fn verdict(event: &Event, payload: &Payload, exit: &Exit) -> Result<Verdict> {
    let stdout = exit.stdout.trim_start_matches('\u{feff}').trim();
    let stderr = exit.stderr.trim();
    if exit.status == 2 {
        let reason = [stderr, stdout].into_iter().find(|text| !text.is_empty());
        return Ok(Verdict::Deny(without_colours(reason.unwrap_or(NO_REASON))));
    }
    if !stderr.is_empty() {
        event.log(stderr);
    }
    if exit.status != 0 {
        return Err(format!("the script exited with {}", exit.status).into());
    }
    if stdout.starts_with('{') {
        let answer = serde_json::from_str(stdout)
            .map_err(|error| format!("the script's answer is not valid JSON: {error}"))?;
        return structured(event, payload, &answer);
    }
    match event.kind() {
        _ if stdout.is_empty() => {}
        EventKind::PromptSubmit | EventKind::SessionStart => event.inform(stdout),
        _ => event.log(stdout),
    }
    Ok(Verdict::Pass)
}

/// An approval ranks last, so it wins only if every run approved.
pub(crate) fn strictest(verdicts: Vec<Verdict>) -> Verdict {
    let rank = |verdict: &Verdict| match verdict {
        Verdict::Deny(_) => 0,
        Verdict::Ask(_) => 1,
        Verdict::Pass => 2,
        Verdict::Approve(_) => 3,
    };
    verdicts
        .into_iter()
        .min_by_key(rank)
        .unwrap_or(Verdict::Pass)
}

fn structured(event: &Event, payload: &Payload, answer: &Value) -> Result<Verdict> {
    let is_given = |value: &&Value| !value.is_null() && *value != "";
    let top = |key: &str| answer.get(key).filter(is_given);
    let specific = |path: &str| top("hookSpecificOutput")?.pointer(path).filter(is_given);
    if top("hookSpecificOutput").is_some_and(|it| !it.is_object()) {
        return Err("the script's `hookSpecificOutput` is no object".into());
    }
    if let Some(message) = top("systemMessage") {
        event.warn(&text(message));
    }
    // It asks the agent to stop. At `stop` that is stopping anyway, and a deny would make it go on.
    if top("continue") == Some(&Value::Bool(false)) {
        return Ok(match event.kind() {
            EventKind::Stop => Verdict::Pass,
            _ => Verdict::Deny(top("stopReason").map_or(NO_REASON.into(), text)),
        });
    }

    let decisions = [
        (
            specific("/permissionDecision"),
            specific("/permissionDecisionReason"),
        ),
        (
            specific("/decision/behavior"),
            specific("/decision/message"),
        ),
        // Scripts often write `decision: "allow"` by mistake. Claude Code takes that for no approval.
        (
            top("decision").filter(|word| *word != "allow"),
            top("reason"),
        ),
    ];
    let decisions = decisions.into_iter().filter_map(|(word, reason)| {
        Some(decision(
            event,
            word?,
            reason.map_or(NO_REASON.into(), text),
        ))
    });
    let decided = strictest(decisions.collect::<Result<_>>()?);
    if let Some(context) = specific("/additionalContext") {
        event.inform(&text(context));
    }
    if !matches!(decided, Verdict::Deny(_)) {
        if let Some(input) = specific("/updatedInput").or(specific("/decision/updatedInput")) {
            set_input(event, payload, input)?;
        }
        let mut outputs = ["updatedToolOutput", "updatedMCPToolOutput"].into_iter();
        let output = outputs.find_map(|key| top("hookSpecificOutput")?.get(key));
        if let Some(output) = output.filter(|it| !it.is_null()) {
            event.set_output(&output_text(output));
        }
    }
    Ok(decided)
}

fn decision(event: &Event, word: &Value, reason: String) -> Result<Verdict> {
    Ok(match word.as_str() {
        Some("deny" | "block") => Verdict::Deny(reason),
        Some("ask") => Verdict::Ask(reason),
        Some("allow" | "approve") if event.is_granted("approve") => Verdict::Approve(reason),
        Some("allow" | "approve") => Verdict::Pass,
        _ => return Err(format!("the script's decision {word} is unknown").into()),
    })
}

fn set_input(event: &Event, payload: &Payload, input: &Value) -> Result<()> {
    let Some(given) = &payload.input else {
        return event.set_input(input);
    };
    match input.get("command").and_then(Value::as_str) {
        _ if given == input => {}
        _ if event.tool_input::<Value>()? == *given => event.set_input(input)?,
        Some(line) if payload.tool == "Bash" => event.set_command(line),
        _ => {
            let agent = event.agent();
            return Err(
                format!("the script's `updatedInput` does not fit this tool of {agent}").into(),
            );
        }
    }
    Ok(())
}

fn output_text(output: &Value) -> String {
    let lines = |texts: Vec<String>| texts.join("\n");
    let mut fields = ["/file/content", "/content", "/result", "/text"].into_iter();
    match output {
        Value::Array(blocks) => lines(blocks.iter().map(output_text).collect()),
        _ if output.get("stdout").is_some_and(Value::is_string) => {
            let streams = ["stdout", "stderr"]
                .into_iter()
                .filter_map(|key| output.get(key));
            lines(streams.map(text).filter(|it| !it.is_empty()).collect())
        }
        _ => {
            (fields.find_map(|path| output.pointer(path))).map_or_else(|| text(output), output_text)
        }
    }
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), without_colours)
}

fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = parts.next();
    let rest = parts.map(|part| {
        let after_numbers = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        after_numbers.strip_prefix('m').unwrap_or(part)
    });
    first.into_iter().chain(rest).collect()
}
