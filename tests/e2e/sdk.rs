//! A plugin built with the Rust SDK, in the installed program.

use hookwall_tests::{Server, assert_contains, captured, pre_tool_use};
use serde_json::{Value, json};

use crate::lab::Lab;

fn described(lab: &Lab, payload: &Value) -> Value {
    lab.write("project/payload.json", payload.to_string());
    let decision: Value =
        serde_json::from_str(&lab.hookwall(&["run", "--json", "payload.json"])).unwrap();
    serde_json::from_str(decision["plugins"][0]["log"][0].as_str().unwrap()).unwrap()
}

#[test]
fn it_sees_the_whole_event() {
    let lab = Lab::bare();
    lab.probe(
        "describe",
        "",
        "events = ['pre-tool-use', 'post-tool-use', 'prompt-submit']",
    );
    let payload = captured("PostToolUse-Bash");
    let expected = json!({
        "kind": "PostToolUse", "agent": "claude-code", "session": payload["session_id"],
        "folders": ["/home/user/project", "/home/user/project", lab.text("home")],
        "timed": true, "prompt": null, "raw": payload.to_string().len(), "call": "toolu_1",
        "tool": ["Bash", "Shell"], "input": payload["tool_input"], "output": "hello",
        "commands": [["touch marker && echo hello", "/home/user/project"]],
        "reads": [], "searches": [], "writes": [], "urls": [],
    });
    assert_eq!(described(&lab, &payload), expected);

    for (payload, key, expected) in [
        (
            captured("UserPromptSubmit"),
            "prompt",
            json!("Do the task."),
        ),
        (
            captured("PreToolUse-Read"),
            "reads",
            json!(["/home/user/project/notes.txt"]),
        ),
        (
            captured("PreToolUse-Write"),
            "writes",
            json!([["/home/user/project/marker", "hello\n"]]),
        ),
        (
            pre_tool_use("Grep", json!({ "pattern": "a", "glob": "*.rs" })),
            "searches",
            json!([["/home/user/project", "*.rs"]]),
        ),
        (
            pre_tool_use("WebFetch", json!({ "url": "https://example.com/" })),
            "urls",
            json!(["https://example.com/"]),
        ),
    ] {
        assert_eq!(described(&lab, &payload)[key], expected);
    }
}

#[test]
fn its_manifest_is_embedded_and_its_settings_are_typed() {
    let lab = Lab::bare();
    lab.configure("plugins.probe = { source = 'probe.wasm', settings.action = 7 }");
    let list: Value = serde_json::from_str(&lab.hookwall(&["list", "--json"])).unwrap();
    let mut plugins = list["plugins"].as_array().unwrap().iter();
    let manifest = &plugins.find(|plugin| plugin["name"] == "probe").unwrap()["manifest"];
    assert_eq!(
        (&manifest["name"], &manifest["grants"]["rewrite"]),
        (&json!("probe"), &json!(true))
    );
    assert_eq!(manifest["settings"]["action"]["description"], "What to do");

    assert_contains!(
        lab.hookwall(&["run", "--shell", "ls"]),
        "deny",
        "invalid settings",
        "expected a string"
    );
}

#[test]
fn it_reaches_state_files_and_a_server() {
    let lab = Lab::bare();
    let server = Server::saying("7");
    lab.write("project/docs/a", "\u{feff}text");
    lab.link("project/link", "docs/a");
    let (probe, origin) = (lab.text("home/.hookwall/probe.wasm"), server.origin());
    let (http, settings) = (
        format!("http={origin}"),
        json!({ "action": "reach", "text": origin }).to_string(),
    );
    let grants =
        ["state,stat={project}/**", "read={project}/**", &http].map(|grant| ["--grant", grant]);
    let arguments = [
        "run",
        "--json",
        "--shell",
        "ls",
        "--plugin",
        &probe,
        "--settings",
        &settings,
    ];

    for count in [5, 10] {
        let decision: Value =
            serde_json::from_str(&lab.hookwall(&[&arguments, grants.as_flattened()].concat()))
                .unwrap();
        let expected = json!({
            "state": [true, false, false], "count": count, "resolved": lab.text("project/docs/a"),
            "stat": "Ok(Metadata { kind: File, size: 7 }) Err(NotFound)", "entries": ["a"],
            "read": ["text", "Err(WrongKind)"], "response": [200, 7], "refused": true,
        });
        assert_eq!(decision["plugins"][0]["log"], json!([expected.to_string()]));
    }
    assert_contains!(server.requests()[0], "PUT / ", "x-own: 1", "\r\n\r\nbody");
}
