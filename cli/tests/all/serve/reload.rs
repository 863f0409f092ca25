use std::fs;
use std::thread;

use hookwall_tests::{Guest, NO_DEFAULTS, Reply, Scratch, Served, assert_contains, eventually};
use rustix::process::Signal;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{call, listen};
use crate::signing::{keygen, sign};

const CONFIG: &str = "home/.hookwall/config.toml";

fn saying(reason: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.install(&Guest::new().deny(reason), NO_DEFAULTS);
    scratch
}

fn reason(server: &Served) -> String {
    server.decide(&call("any"))["reason"]
        .as_str()
        .unwrap()
        .into()
}

fn reloads(server: &Served, result: &str) -> u64 {
    server.metric(&format!(
        r#"hookwall_reloads_total{{of="configuration",result="{result}"}}"#
    ))
}

#[test]
fn the_log_says_what_is_wrong_with_a_component() {
    let scratch = saying("first");
    let _server = listen(&scratch, &[]);
    scratch.write("home/.hookwall/junk.wasm", "junk");
    scratch.configure(&scratch.read(CONFIG).replace("guard.wasm", "junk.wasm"));
    eventually(|| scratch.read("log").contains("`guard` cannot be loaded"));
    assert!(!scratch.read("log").contains("`hookwall list` says more"));
}

#[test]
fn a_bad_reload_keeps_the_last_good_configuration_and_says_so() {
    let scratch = saying("first");
    let (server, good) = (listen(&scratch, &[]), scratch.read(CONFIG));
    for (bad, cause) in [
        (
            format!("tpyo = 1\n{good}"),
            "config.toml:1: unknown key `tpyo`",
        ),
        (
            good.replace("guard.wasm", "next.wasm"),
            "`guard` cannot be loaded",
        ),
    ] {
        scratch.configure(&bad);
        eventually(|| scratch.read("log").contains(cause));
        assert_eq!(reason(&server), "hookwall (guard): first");
    }
    assert_contains!(scratch.read("log"), "kept the last good configuration");
    assert_eq!(
        server.send("GET /readyz", "").json(),
        json!({ "ready": true, "stale": true })
    );
    assert_eq!(server.metric(r#"hookwall_stale{of="configuration"}"#), 1);
    assert_eq!(
        (reloads(&server, "refused"), reloads(&server, "taken")),
        (2, 0)
    );

    scratch.write("home/.hookwall/next.wasm", Guest::new().deny("second"));
    eventually(|| reloads(&server, "taken") == 1);
    assert_eq!(reason(&server), "hookwall (guard): second");
    assert_eq!(server.send("GET /readyz", "").json()["stale"], false);
}

#[test]
fn a_running_plugin_stops_once_the_signing_rules_refuse_it() {
    let component = Guest::new().pass();
    let sha256 = hex::encode(Sha256::digest(&component));
    for (rules, cause) in [
        (format!("refuse-hashes = ['{sha256}']"), "refuse-hashes"),
        ("require = []".into(), "is not signed"),
    ] {
        let scratch = Scratch::default();
        scratch.install(&component, NO_DEFAULTS);
        let (server, good) = (listen(&scratch, &[]), scratch.read(CONFIG));
        let decision = || server.decide(&call("any"))["decision"].take();
        assert_eq!(decision(), "pass");

        scratch.configure(&format!("signing.{rules}\n{good}"));
        eventually(|| reloads(&server, "taken") + reloads(&server, "refused") > 0);
        assert_eq!(decision(), "deny");
        assert_contains!(reason(&server), cause);
    }
}

#[test]
fn a_new_version_takes_over_once_its_signature_has_come() {
    let scratch = saying("first");
    let (author, file) = (keygen(&scratch, "author"), "~/.hookwall/guard.wasm");
    sign(&scratch, file, "author");
    let config = scratch.read(CONFIG);
    scratch.configure(&format!("signing.require = ['{author}']\n{config}"));
    let server = listen(&scratch, &[]);

    scratch.write("home/.hookwall/guard.wasm", Guest::new().deny("second"));
    eventually(|| scratch.read("log").contains("does not match its signature"));
    assert_eq!(reason(&server), "hookwall (guard): first");
    sign(&scratch, file, "author");
    eventually(|| reason(&server) == "hookwall (guard): second");
}

#[test]
fn each_call_sees_one_whole_configuration_while_sighup_swaps_them() {
    let scratch = Scratch::default();
    scratch.write("home/.hookwall/pass.wasm", Guest::new().pass());
    let write = |name: &str| {
        let table = |number| format!("[plugins.{name}{number}]\nsource = 'pass.wasm'\n");
        let next = scratch.write("home/.hookwall/next", table(1) + &table(2) + NO_DEFAULTS);
        fs::rename(next, scratch.path(CONFIG)).unwrap();
    };
    write("a");
    let server = listen(&scratch, &[]);
    let names = || {
        let response = server.decide(&call("any"));
        assert_eq!(response["decision"], "pass");
        let reports = response["plugins"].as_array().unwrap().iter();
        String::from_iter(reports.map(|report| report["name"].as_str().unwrap()))
    };
    thread::scope(|scope| {
        let swaps = scope.spawn(|| {
            for name in ["b", "a"].repeat(5) {
                write(name);
                server.process.signal(Signal::HUP);
                eventually(|| names().starts_with(name));
            }
        });
        while !swaps.is_finished() {
            assert!(matches!(names().as_str(), "a1a2" | "b1b2"));
        }
    });
}

#[test]
fn it_is_not_ready_while_a_plugin_cannot_be_loaded() {
    let scratch = saying("there");
    let file = scratch.path("home/.hookwall/guard.wasm");
    fs::rename(&file, scratch.path("away")).unwrap();
    let server = listen(&scratch, &[]);
    let status = |path| server.send(&format!("GET {path}"), "").status;
    assert_eq!(["/healthz", "/readyz"].map(status), [200, 503]);
    assert_contains!(reason(&server), "could not be loaded");

    fs::rename(scratch.path("away"), file).unwrap();
    eventually(|| status("/readyz") == 200);
    assert_eq!(reason(&server), "hookwall (guard): there");
}

#[test]
fn a_token_is_replaced_without_a_restart() {
    const NEXT: &str = "the-token-that-comes-next";
    let scratch = saying("");
    let server = listen(&scratch, &[]);
    let works = |token| {
        let head = format!("GET /metrics\nAuthorization: bearer {token}");
        Reply::read(server.begin(&head, b"")).status == 200
    };
    assert!(!works(NEXT));
    scratch.write(
        "token",
        format!("\u{feff}{}\r\n\r\n {NEXT} \r\n", Served::TOKEN),
    );
    eventually(|| works(NEXT));
    assert!(works(Served::TOKEN));

    scratch.write("token", NEXT);
    eventually(|| !works(Served::TOKEN));
    scratch.write("token", "");
    eventually(|| scratch.read("log").contains("kept the last good tokens"));
    assert!(works(NEXT) && !works(""));
}
