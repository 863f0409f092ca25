//! More calls than there is room for.

use std::net::TcpListener;

use hookwall_tests::{Guest, Reply, Scratch, assert_contains, eventually};
use serde_json::json;

use super::{ENDLESS_FUEL, GATE, call, denial, install, listen, payload};

const LONG: &str = "event-deadline-ms = 200_000";
const PATIENT: &str = "limits.deadline-ms = 200_000";

/// A plugin that waits for as long as the listener is there, and its keys.
fn waiting_for(listener: &TcpListener) -> (Vec<u8>, String) {
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let keys = format!("grants.http = ['{origin}']\n{PATIENT}");
    (Guest::new().fetch_url(&origin).pass(), keys)
}

#[test]
fn plugins_that_loop_or_wait_leave_room_for_the_others() {
    let (scratch, silent) = (
        Scratch::default(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let (wait, wait_keys) = waiting_for(&silent);
    let spin_keys = format!("{ENDLESS_FUEL}\n{PATIENT}");
    let plugins = [
        ("spin", Guest::new().spin(), spin_keys.as_str()),
        ("wait", wait, &wait_keys),
        (
            "count",
            Guest::new().count("n").pass(),
            "grants.state = true",
        ),
        ("pass", Guest::new().pass(), ""),
    ];
    install(&scratch, LONG, &plugins);
    let server = listen(&scratch, &["--concurrency", "16"]);

    let mut stuck = Vec::new();
    for (tool, seats) in [("spin", 8), ("wait", 4)] {
        stuck.extend((0..20).map(|_| server.begin_authorized(GATE, payload(tool))));
        let failed =
            format!(r#"hookwall_plugin_calls_total{{plugin="{tool}",outcome="deadline"}}"#);
        eventually(|| server.metric(&failed) == 20 - seats);
        assert_eq!(
            server.metric(&format!(r#"hookwall_slow_calls{{plugin="{tool}"}}"#)),
            seats
        );
        assert_contains!(
            denial(&server.send(GATE, payload(tool))),
            "too many slow calls"
        );
    }
    for tool in ["pass", "count"] {
        let response = server.decide(&call(tool));
        assert_eq!(response["plugins"][0]["verdict"], "pass", "{response}");
    }
    assert_eq!(server.metric("hookwall_calls"), 12);
}

#[test]
fn past_the_queue_a_gate_is_denied_and_a_stop_is_not() {
    let (scratch, silent) = (
        Scratch::default(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let (wait, keys) = waiting_for(&silent);
    install(&scratch, LONG, &[("wait", wait, &keys)]);
    let server = listen(&scratch, &["--queue", "2"]);
    let waiting = [(); 2].map(|()| server.begin_authorized(GATE, payload("wait")));
    eventually(|| server.metric("hookwall_calls") == 2);

    assert_contains!(
        denial(&server.send(GATE, payload("other"))),
        "2 calls under way"
    );
    let stop = json!({ "id": "stop", "version": 1, "event": "stop" });
    for (request, decision) in [(call("other"), "deny"), (stop, "pass")] {
        let response = server.decide(&request);
        assert_eq!(response["id"], request["id"]);
        assert_eq!(
            [&response["decision"], &response["failure"]],
            [decision, "overload"]
        );
    }

    drop(silent);
    waiting
        .map(Reply::read)
        .iter()
        .for_each(|reply| _ = reply.json());
    assert_eq!(server.send(GATE, payload("other")).json(), json!({}));
}

#[test]
fn a_pooled_instance_keeps_nothing_and_spends_the_fuel_that_a_hook_would() {
    // It traps if its mark is there, and then counts down through several slices of fuel.
    let guest = Guest::new()
        .field("(global $left (mut i32) (i32.const 3000000))")
        .code(
            "(if (i32.load (i32.const 60000)) (then unreachable))
             (i32.store (i32.const 60000) (i32.const 1))
             (loop $again
               (global.set $left (i32.sub (global.get $left) (i32.const 1)))
               (br_if $again (global.get $left)))",
        );
    let scratch = Scratch::default();
    install(&scratch, "", &[("mark", guest.pass(), "")]);
    scratch.write("project/payload.json", payload("mark").to_string());
    let alone = crate::hookwall(&scratch, &["run", "--json", "payload.json"]).json();
    assert!(alone["plugins"][0]["fuel"].as_u64().unwrap() > 10_000_000);

    let server = listen(&scratch, &[]);
    for _ in 0..10 {
        let report = &server.decide(&call("mark"))["plugins"][0];
        assert_eq!(
            (&report["verdict"], &report["fuel"]),
            (&json!("pass"), &alone["plugins"][0]["fuel"])
        );
    }
}
