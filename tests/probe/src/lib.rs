//! A plugin that does what its settings say, through every part of the SDK.

use std::time::Duration;

use hookwall_sdk::{Event, Request, Result, Verdict, plugin};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Settings {
    action: String,
    #[serde(default)]
    text: String,
}

#[plugin(grants = ["inform", "rewrite", "approve"], settings(action = "What to do", text = "What to do it with"))]
#[expect(clippy::panic, reason = "it is one of the actions")]
fn probe(event: &Event, Settings { action, text }: Settings) -> Result<Verdict> {
    match action.as_str() {
        "pass" => {}
        "ask" => return Ok(Verdict::ask(text)),
        "deny" => return Ok(Verdict::deny(text)),
        "approve" => return Ok(Verdict::approve(text)),
        "approve-rewritten" => {
            event.set_command(&text);
            return Ok(Verdict::approve("rewritten"));
        }
        "panic" => panic!("{text}"),
        "spin" => loop {
            std::hint::black_box(&text);
        },
        "warn" => event.warn(&text),
        "inform" => event.inform(&text),
        "set-command" => event.set_command(&text),
        "set-input" => event.set_input(&serde_json::from_str::<Value>(&text)?)?,
        "set-output" => event.set_output(&text),
        "describe" => event.log(&describe(event).to_string()),
        "reach" => event.log(&reach(event, &text)?.to_string()),
        _ => return Err(format!("no such action: {action}").into()),
    }
    Ok(Verdict::Pass)
}

fn describe(event: &Event) -> Value {
    let writes = event
        .writes()
        .into_iter()
        .map(|path| json!([path, event.new_text(&path)]));
    json!({
        "kind": format!("{:?}", event.kind()),
        "agent": event.agent(),
        "session": event.session_id(),
        "folders": [event.cwd(), event.project_dir(), event.home_dir()],
        "timed": event.time_ms() > 0,
        "prompt": event.prompt(),
        "raw": event.raw().len(),
        "call": event.call_id(),
        "tool": [event.tool_name(), event.tool_kind().map(|kind| format!("{kind:?}"))],
        "input": event.tool_input::<Value>().ok(),
        "output": event.tool_output(),
        "commands": Value::from_iter(event.commands().into_iter().map(|c| json!([c.line, c.cwd]))),
        "reads": event.reads(),
        "searches": Value::from_iter(event.searches().into_iter().map(|s| json!([s.root, s.glob]))),
        "writes": Value::from_iter(writes),
        "urls": event.urls(),
    })
}

fn reach(event: &Event, url: &str) -> Result<Value> {
    let (state, files) = (event.state(), event.files());
    state.set("kept", "value", None);
    state.set("expired", "value", Some(Duration::ZERO));
    state.set("deleted", "value", None);
    state.delete("deleted");
    let response = event.send(Request::new("PUT", url).header("x-own", "1").body("body"))?;
    Ok(json!({
        "state": (["kept", "expired", "deleted"].map(|key| state.get(key).is_some())),
        "count": state.increment("count", 5, None),
        "resolved": files.resolve("link"),
        "stat": format!("{:?} {:?}", files.stat("link"), files.stat("absent")),
        "entries": files.entries("docs")?,
        "read": [files.read_to_string("link")?, format!("{:?}", files.read("docs", 0, 1))],
        "response": [response.status, response.json::<u16>()?],
        "refused": event.send(Request::new("TRACE", url)).is_err(),
    }))
}
