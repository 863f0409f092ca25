use hookwall_tests::{assert_contains, seeded};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{claude, setup};

const UNTIDY: &str = r#"{
    "z-first" : 1.50,
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit hookwall"}]}
        ],
        "Notification": []
    },

    "name": "caf\u00e9"
}
"#;

fn install_at(program: &str, text: &str) -> String {
    claude().format().install(text, &setup(program)).unwrap()
}

fn install(text: &str) -> String {
    install_at("/bin/hookwall", text)
}

fn uninstall(text: &str) -> String {
    claude().format().uninstall(text).unwrap().unwrap()
}

fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn only_the_gates_block_and_every_hook_outwaits_the_deadline() {
    let settings = value(&install(""));
    let events = settings["hooks"].as_object().unwrap();
    assert_eq!(events.len(), 10);
    for (event, groups) in events {
        let handler = &groups[0]["hooks"][0];
        let is_gate =
            ["PreToolUse", "PreSkillShellCommand", "PermissionRequest"].contains(&event.as_str());
        assert_eq!(handler["onFailure"] == "block", is_gate, "{event}");
        assert_eq!(
            (&handler["timeout"], &groups[0]["matcher"]),
            (&json!(30), &Value::Null)
        );
    }
}

#[test]
fn every_other_byte_survives() {
    for before in [
        UNTIDY.into(),
        format!("\u{feff}{}", UNTIDY.replace('\n', "\r\n")),
        UNTIDY.replace("    ", "\t"),
        UNTIDY.replace("\n\n", "\n  \n"),
        value(UNTIDY).to_string(),
        "{}".into(),
    ] {
        let installed = install(&before);
        assert_eq!(install(&installed), installed);
        assert_eq!(installed.contains('\r'), before.contains('\r'));
        assert_eq!(
            installed.replace("\r\n", "").contains('\n'),
            !before.contains('\r') && installed.contains('\n')
        );
        assert_eq!(uninstall(&installed), before);
        assert_eq!(uninstall(&before), before);
    }
}

#[test]
fn an_outdated_hook_is_replaced_where_it_stands() {
    let theirs = json!({ "hooks": [{ "type": "command", "command": "theirs" }] });
    let mut settings = value(&install_at("/old/renamed", "{}"));
    settings["hooks"]["Stop"]
        .as_array_mut()
        .unwrap()
        .push(theirs.clone());
    // As if somebody had narrowed it by hand, and added to its group.
    settings["hooks"]["PreToolUse"][0]["matcher"] = "Bash".into();
    settings["hooks"]["PreToolUse"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(theirs["hooks"][0].clone());

    let updated = install(&settings.to_string());
    assert!(!updated.contains("/old/"));
    let (updated, fresh) = (value(&updated), value(&install("{}")));
    assert_eq!(
        updated["hooks"]["Stop"],
        json!([fresh["hooks"]["Stop"][0], theirs])
    );
    assert_eq!(
        updated["hooks"]["PreToolUse"],
        json!([{ "matcher": "Bash", "hooks": theirs["hooks"] }, fresh["hooks"]["PreToolUse"][0]]),
    );
}

#[test]
fn what_the_agent_could_not_read_is_refused() {
    for (text, cause) in [
        ("{", "not valid JSON"),
        ("{\n// note\n}", "not valid JSON"),
        (r#"{"a": 1,}"#, "not valid JSON"),
        ("[]", "not a JSON object"),
        (&install("{}").replacen('{', r#"{"hooks": {},"#, 1), "twice"),
    ] {
        assert_contains!(claude().format().uninstall(text).unwrap_err(), cause);
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn uninstall_undoes_init(program in "/[^\0]{1,12}", theirs: String, pretty: bool) {
        let before = json!({ "a": theirs, "hooks": { "Stop": [{ "hooks": [{ "command": theirs }] }] } });
        let text = if pretty { format!("{before:#}") } else { before.to_string() };
        let installed = install_at(&program, &text);

        let command = value(&installed)["hooks"]["Stop"][1]["hooks"][0]["command"].take();
        prop_assert_eq!(&shlex::split(command.as_str().unwrap()).unwrap()[1], &program);
        prop_assert_eq!(uninstall(&installed), text);
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn native_hooks_go_out_and_come_back(
        groups in proptest::collection::vec((0..2usize, proptest::option::of("Bash|Edit"), 1..3usize), 1..5),
        chosen in any::<u16>(),
    ) {
        let (format, mut events) = (claude().format(), json!({ "PreToolUse": [], "Stop": [] }));
        for (at, (event, matcher, count)) in groups.into_iter().enumerate() {
            let mut group = json!({ "hooks": Value::from_iter((0..count).map(|it| json!({ "command": format!("{at} {it}") }))) });
            matcher.into_iter().for_each(|it| group["matcher"] = it.into());
            events[["PreToolUse", "Stop"][event]].as_array_mut().unwrap().push(group);
        }
        let wired = install(&format!("{:#}", json!({ "hooks": events })));
        let all = format.native_hooks(&wired).unwrap();
        let (moved, kept): (Vec<_>, Vec<_>) = (0..).zip(all.clone()).partition(|(at, _)| chosen >> at & 1 == 1);
        let [moved, kept] = [moved, kept].map(|it| Vec::from_iter(it.into_iter().map(|(_, hook)| hook)));

        let without = format.take_out(&wired, &moved).unwrap();
        prop_assert_eq!(format.native_hooks(&without).unwrap(), kept);
        prop_assert_eq!(format.hooks(&without).unwrap().len(), format.hooks(&wired).unwrap().len());
        let back = format.native_hooks(&format.put_back(&without, &all).unwrap()).unwrap();
        prop_assert!(back.len() == all.len() && all.iter().all(|hook| back.contains(hook)));
    }
}
