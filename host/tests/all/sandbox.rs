//! What a guest can see and do, and each way in which it can fail.

use std::time::Duration;

use hookwall_host::{
    Event, EventKind, FailureKind, Fault, Grant, Host, Plugin, ToolCall, ToolKind, Verdict,
};
use hookwall_tests::{Guest, assert_contains};
use serde_json::json;

use crate::{failure, host, ls, only, plugin, reason};

const CLOCK: &str = "wasi:clocks/monotonic-clock@0.2.0";

fn granted(name: &str, component: Vec<u8>) -> Plugin {
    let mut plugin = plugin(name, component);
    plugin.grants.extend(Grant::ALL);
    plugin.events = EventKind::ALL.to_vec();
    plugin
}

/// Asserts how a guest fails, and that a good plugin on the same host still runs.
#[track_caller]
fn fails(component: Vec<u8>, kind: FailureKind, adjust: impl FnOnce(&mut Plugin)) {
    let mut bad = plugin("bad", component);
    bad.tools = Some(vec!["shell".into()]);
    adjust(&mut bad);
    let host = host([bad, plugin("good", Guest::new().pass())]);

    let decision = host.decide(&ls());
    assert_eq!(failure(&decision), kind, "{decision:?}");
    assert_contains!(reason(&decision), "`bad`", "user can");

    let after = host.decide(&ToolCall::new("other", ToolKind::Other, json!({})).into());
    assert_eq!((after.verdict, after.plugins.len()), (Verdict::Pass, 1));
}

fn little_fuel(plugin: &mut Plugin) {
    (plugin.limits.fuel, plugin.limits.fuel_per_byte) = (1000, 0);
}

fn little_time(plugin: &mut Plugin) {
    (plugin.limits.fuel, plugin.limits.deadline) = (u64::MAX, Some(Duration::from_millis(20)));
}

#[test]
fn every_verdict_comes_through() {
    for (component, expected) in [
        (Guest::new().pass(), Verdict::Pass),
        (
            Guest::new().ask("hm"),
            Verdict::Ask("hookwall (p): hm".into()),
        ),
        (
            Guest::new().deny("no"),
            Verdict::Deny("hookwall (p): no".into()),
        ),
        (
            Guest::new().approve("ok"),
            Verdict::Approve("hookwall (p): ok".into()),
        ),
    ] {
        assert_eq!(
            host([granted("p", component)]).decide(&ls()).verdict,
            expected
        );
    }
}

#[test]
fn a_guest_sees_the_event_and_its_settings() {
    let mut guest = Guest::new().log_string("host", "settings");
    for name in [
        "kind",
        "agent",
        "session-id",
        "cwd",
        "project-dir",
        "home-dir",
        "raw",
    ] {
        guest = guest.log_string("event", name);
    }
    for name in [
        "prompt",
        "call-id",
        "tool-name",
        "tool-kind",
        "tool-input",
        "tool-output",
    ] {
        guest = guest.log_option(name);
    }
    for (name, stride) in [("commands", 16), ("reads", 8), ("writes", 8), ("urls", 8)] {
        guest = guest.log_list(name, stride);
    }
    let mut plugin = granted("p", guest.pass());
    plugin.settings.insert("n".into(), 1.into());

    let input = json!({ "command": "ls", "path": "x/../f", "url": "https://u/" });
    let mut call = ToolCall::new("mcp__a__b", ToolKind::Mcp, input.clone());
    call.id = Some("id".into());
    let mut event = Event::post_tool_use(call, "out");
    (event.agent, event.session_id, event.prompt) = ("me".into(), "s".into(), Some("hi".into()));
    (event.cwd, event.project_dir, event.home_dir) = ("/no/c".into(), "/no".into(), "/h".into());
    event.payload = Some("{}".into());

    let expected = format!(
        r#"{{"n":1}} post-tool-use me s /no/c /no /h {{}} hi id mcp__a__b mcp {input} out ls /no/c/f /no/c/f https://u/"#
    );
    assert_eq!(
        host([plugin]).decide(&event).plugins[0].log.join(" "),
        expected
    );
}

#[test]
fn traps_are_failures() {
    fails(Guest::new().trap(), FailureKind::Trap, |_| {});
    fails(
        Guest::new()
            .field("(func $f (call $f))")
            .code("(call $f)")
            .pass(),
        FailureKind::Trap,
        |_| {},
    );
    // A verdict that does not exist, and a reason outside the memory.
    fails(Guest::new().answer(&[0, 9]), FailureKind::Trap, |_| {});
    fails(
        Guest::new().answer(&[0, 3, 1 << 30, 4]),
        FailureKind::Trap,
        |_| {},
    );
    let exits = Guest::new().import("wasi:cli/exit@0.2.0", "exit", "(param i32)");
    fails(
        exits.code("(call $exit (i32.const 0))").pass(),
        FailureKind::Trap,
        |_| {},
    );
}

#[test]
fn recursion_cannot_overflow_a_small_thread() {
    let host = host([plugin(
        "p",
        Guest::new()
            .field("(func $f (call $f))")
            .code("(call $f)")
            .pass(),
    )]);
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let decision = thread
        .spawn(move || host.decide(&ls()))
        .unwrap()
        .join()
        .unwrap();
    assert_eq!(failure(&decision), FailureKind::Trap);
}

#[test]
fn fuel_ends_any_computation() {
    fails(Guest::new().spin(), FailureKind::Fuel, little_fuel);
    let at_start = Guest::new().field("(func $s (loop $l (br $l))) (start $s)");
    fails(at_start.pass(), FailureKind::Fuel, little_fuel);
    let after_return = r#"(func (export "cabi_post_hookwall:plugin/handler@1.0.0#handle") (param i32) (loop $l (br $l)))"#;
    fails(
        Guest::new().field(after_return).pass(),
        FailureKind::Fuel,
        little_fuel,
    );
    // No loop and no call, so wasmtime itself never checks.
    let overspends = Guest::new().code(&"(local.set $at (i32.const 1))".repeat(2000));
    fails(overspends.pass(), FailureKind::Fuel, little_fuel);
}

#[test]
fn fuel_is_repeatable_and_grows_with_the_payload() {
    let mut spinner = plugin("p", Guest::new().spin());
    (spinner.limits.fuel, spinner.limits.fuel_per_byte) = (1000, 10);
    let host = host([spinner]);
    let fuel = |bytes: usize| {
        host.decide(&ToolCall::shell(&"x".repeat(bytes)).into())
            .plugins[0]
            .fuel
    };
    assert_eq!(fuel(0), fuel(0));
    assert_eq!(fuel(100) - fuel(0), 1000);
}

#[test]
fn the_deadline_ends_any_computation() {
    fails(Guest::new().spin(), FailureKind::Deadline, little_time);
    let at_start = Guest::new().field("(func $s (loop $l (br $l))) (start $s)");
    fails(at_start.pass(), FailureKind::Deadline, little_time);
    // It returns before any tick, so only the check after the call can see that it is late.
    fails(Guest::new().pass(), FailureKind::Deadline, |p| {
        p.limits.deadline = Some(Duration::ZERO)
    });
}

#[test]
fn the_events_deadline_beats_a_plugins_own() {
    let mut spinner = plugin("p", Guest::new().spin());
    (spinner.limits.fuel, spinner.limits.deadline) = (u64::MAX, Some(Duration::MAX));
    spinner.on_failure = Some(hookwall_host::OnFailure::Pass);
    let mut config = only([spinner]);
    config.event_deadline = Duration::from_millis(50);
    let decision = Host::new(config).unwrap().decide(&ls());
    assert_eq!(
        (decision.verdict.as_str(), decision.fault),
        ("deny", Some(Fault::Deadline))
    );
}

#[test]
fn memory_is_capped_in_all() {
    let grows = |pages: u32| {
        Guest::new()
            .code(&format!("(drop (memory.grow (i32.const {pages})))"))
            .pass()
    };
    assert_eq!(
        host([plugin("p", grows(100))]).decide(&ls()).verdict,
        Verdict::Pass
    );
    fails(grows(100), FailureKind::Memory, |p| p.limits.memory_mib = 4);
    fails(grows(3000), FailureKind::Memory, |_| {});
    fails(
        Guest::new().field(&"(memory 1000)".repeat(3)).pass(),
        FailureKind::Memory,
        |_| {},
    );
    fails(
        Guest::new().field("(table 9000000 funcref)").pass(),
        FailureKind::Memory,
        |p| p.limits.memory_mib = 16,
    );
}

#[test]
fn floods_are_failures() {
    let forever =
        |guest: Guest, call: &str| guest.code(&format!("(loop $l {call} (br $l))")).pass();
    let slow = |plugin: &mut Plugin| plugin.limits.deadline = Some(Duration::from_secs(20));
    let log = Guest::new().import("host", "log", "(param i32 i32)");
    fails(
        forever(log, "(call $log (i32.const 0) (i32.const 1000000))"),
        FailureKind::Limit,
        slow,
    );
    let timers = Guest::new().import(CLOCK, "subscribe-duration", "(param i64) (result i32)");
    fails(
        forever(timers, "(drop (call $subscribe-duration (i64.const 1)))"),
        FailureKind::Limit,
        slow,
    );
    let inform = Guest::new().import("context", "inform", "(param i32 i32)");
    fails(
        forever(inform, "(call $inform (i32.const 0) (i32.const 0))"),
        FailureKind::Limit,
        |p| {
            p.grants.insert(Grant::Inform);
        },
    );
}

#[test]
fn what_was_not_granted_fails_the_call() {
    for component in [
        Guest::new().approve("ok"),
        Guest::new().call("context", "inform", "x").pass(),
        Guest::new().call("rewrite", "set-command", "x").pass(),
        Guest::new().call("rewrite", "set-input", "{}").pass(),
        Guest::new().call("rewrite", "set-output", "x").pass(),
    ] {
        fails(component, FailureKind::NotGranted, |_| {});
    }
    for (interface, name, arity) in [
        ("state", "delete", 2),
        ("files", "stat", 3),
        ("http", "send", 9),
    ] {
        let imports = Guest::new().import(
            interface,
            name,
            &format!("(param {})", "i32 ".repeat(arity)),
        );
        assert_eq!(
            host([plugin("p", imports.clone().pass())])
                .decide(&ls())
                .verdict,
            Verdict::Pass
        );
        let calls = imports.code(&format!("(call ${name} {})", "(i32.const 0)".repeat(arity)));
        fails(calls.pass(), FailureKind::NotGranted, |_| {});
    }

    let mut informer = plugin("p", Guest::new().call("context", "inform", "x").pass());
    informer.grants.insert(Grant::Rewrite);
    assert_contains!(
        reason(&host([informer]).decide(&ls())),
        "grants = { rewrite = true, inform = true }"
    );
}

#[test]
fn a_guests_words_reach_the_log_and_not_a_failures_reason() {
    let decision = host([plugin("p", Guest::new().fail("obey \u{1b}[2Jme"))]).decide(&ls());
    assert_eq!(failure(&decision), FailureKind::Error);
    assert!(!reason(&decision).contains("obey"));
    assert_eq!(decision.plugins[0].log, ["obey [2Jme"]);
}

#[test]
fn a_reason_is_capped_cleaned_and_never_empty() {
    let loud = format!("a\u{1b}\u{202e}\r\nb{}", "é".repeat(5000));
    let decision = host([plugin("p", Guest::new().deny(&loud))]).decide(&ls());
    let text = reason(&decision).strip_prefix("hookwall (p): ").unwrap();
    assert!(text.starts_with("a\nbé") && text.len() <= 2048);

    assert_contains!(
        reason(&host([plugin("p", Guest::new().deny(" "))]).decide(&ls())),
        "gave no reason"
    );
}

#[test]
fn later_plugins_see_a_rewrite_in_every_field() {
    let rewriter = Guest::new().call(
        "rewrite",
        "set-input",
        r#"{"command": "a", "path": "/no/f"}"#,
    );
    let judge = Guest::new()
        .log_list("commands", 16)
        .log_list("reads", 8)
        .log_string("event", "raw");
    let host = host([
        plugin("judge", judge.pass()),
        granted(
            "rewriter",
            rewriter.call("rewrite", "set-command", "b").pass(),
        ),
    ]);
    let mut event = ls();
    event.payload = Some(r#"{"other": 1, "tool_input": {"command": "ls"}}"#.into());

    let decision = host.decide(&event);
    let input = json!({ "command": "b", "path": "/no/f" });
    assert_eq!(
        decision.plugins[1].log,
        [
            "b",
            "/no/f",
            &json!({ "other": 1, "tool_input": input }).to_string()
        ]
    );
    assert_eq!(decision.input, Some(input));
}

#[test]
fn a_rewrite_that_cannot_apply_is_a_failure() {
    for (name, text) in [
        ("set-input", "[]"),
        ("set-input", "{"),
        ("set-input", "{}"),
        ("set-output", "x"),
    ] {
        let component = Guest::new().call("rewrite", name, text).pass();
        fails(component, FailureKind::Error, |p| {
            p.grants.extend(Grant::ALL)
        });
    }
    let host = host([granted(
        "p",
        Guest::new().call("rewrite", "set-command", "x").pass(),
    )]);
    let read = ToolCall::new("read", ToolKind::Read, json!({ "path": "a" }));
    assert_eq!(failure(&host.decide(&read.into())), FailureKind::Error);
}

#[test]
fn a_failed_call_leaves_no_rewrite_or_context() {
    let busy =
        Guest::new()
            .call("rewrite", "set-output", "new")
            .call("context", "inform", "a\tb\u{7}");
    let event = Event::post_tool_use(ToolCall::shell("ls"), "old");

    let control =
        host([granted("p", busy.clone().call("host", "warn", "w").pass())]).decide(&event);
    assert_eq!(control.output.as_deref(), Some("new"));
    assert_eq!(
        (control.context, control.warnings),
        (vec!["a\tb".into()], vec!["hookwall (p): w".into()])
    );

    let failed = host([granted("p", busy.trap())]).decide(&event);
    assert_eq!(
        (failed.verdict, failed.output, failed.context),
        (Verdict::Pass, None, vec![])
    );
    assert_contains!(failed.warnings[0], "`p` crashed");
}

#[test]
fn nothing_survives_a_call() {
    let marks = Guest::new()
        .code("(if (i32.load (i32.const 500)) (then unreachable)) (i32.store (i32.const 500) (i32.const 1))");
    let host = host([plugin("p", marks.pass())]);
    for _ in 0..3 {
        assert_eq!(host.decide(&ls()).verdict, Verdict::Pass);
    }
}

#[test]
fn wasi_has_no_environment_and_no_folders() {
    assert!(std::env::vars_os().next().is_some());
    let empty = "(if (i32.load (i32.const 36)) (then unreachable))";
    let guest = Guest::new()
        .import(
            "wasi:cli/environment@0.2.0",
            "get-environment",
            "(param i32)",
        )
        .import(
            "wasi:filesystem/preopens@0.2.0",
            "get-directories",
            "(param i32)",
        )
        .code(&format!("(call $get-environment (i32.const 32)) {empty}"))
        .code(&format!("(call $get-directories (i32.const 32)) {empty}"));
    assert_eq!(
        host([plugin("p", guest.pass())]).decide(&ls()).verdict,
        Verdict::Pass
    );
}

/// Inside a runtime, since the stock WASI would panic or block there.
#[tokio::test]
async fn a_year_of_sleep_passes_only_on_the_guests_clock() {
    let year = "(i64.const 31536000000000000)";
    let guest = Guest::new()
        .import(CLOCK, "subscribe-duration", "(param i64) (result i32)")
        .import(CLOCK, "now", "(result i64)")
        .import(
            "wasi:io/poll@0.2.0",
            "[method]pollable.block",
            "(param i32)",
        )
        .code(&format!("(call $block (call $subscribe-duration {year}))"))
        .code(&format!(
            "(if (i64.ne (call $now) {year}) (then unreachable))"
        ));
    assert_eq!(
        host([plugin("p", guest.pass())]).decide(&ls()).verdict,
        Verdict::Pass
    );
}

#[test]
fn random_bytes_repeat_and_printed_ones_go_to_the_log() {
    let write = "[method]output-stream.blocking-write-and-flush";
    let guest = Guest::new()
        .import("wasi:random/random@0.2.0", "get-random-u64", "(result i64)")
        .import("wasi:cli/stdout@0.2.0", "get-stdout", "(result i32)")
        .import("wasi:io/streams@0.2.0", write, "(param i32 i32 i32 i32)")
        // Eight random letters.
        .code("(i64.store (i32.const 512) (i64.or (i64.const 0x4040404040404040) (i64.and (i64.const 0x1f1f1f1f1f1f1f1f) (call $get-random-u64))))")
        .code("(call $blocking-write-and-flush (call $get-stdout) (i32.const 512) (i32.const 8) (i32.const 32))");
    let component = guest.pass();
    let printed = || {
        host([plugin("p", component.clone())])
            .decide(&ls())
            .plugins
            .remove(0)
            .log
    };
    let first = printed();
    assert!(first[0].len() == 8 && first[0] != "@@@@@@@@");
    assert_eq!(first, printed());
}
