//! Guests that misbehave. Each must fail in its own way, and leave the host as it was.

use std::time::Duration;

use hookwall_host::FailureKind::{Deadline, Error, Fuel, Limit, Memory, NotGranted, Trap};
use hookwall_host::{Config, Grant, Host, Plugin, ToolCall, Verdict};
use hookwall_tests::{Guest, Scratch, Server, assert_contains};

use crate::{fails, failure, host, ls, only, plugin, reason};

const LOOP: &str = "(loop $l (br $l))";

fn as_it_is(_: &mut Plugin) {}

fn little_fuel(plugin: &mut Plugin) {
    (plugin.limits.fuel, plugin.limits.fuel_per_byte) = (1000, 0);
}

fn little_time(plugin: &mut Plugin) {
    (plugin.limits.fuel, plugin.limits.deadline) = (u64::MAX, Some(Duration::from_millis(20)));
}

/// So that only the limit under test can end it, however slow the machine is.
fn much_time(plugin: &mut Plugin) {
    plugin.limits.deadline = Some(Duration::from_secs(20));
    plugin.grants.extend([Grant::Inform, Grant::State]);
}

fn forever(guest: Guest, code: &str) -> Vec<u8> {
    guest.code(&format!("(loop $l {code} (br $l))")).pass()
}

fn logger() -> Guest {
    Guest::new().import("host", "log", "(param i32 i32)")
}

fn endless_computations() -> [Vec<u8>; 5] {
    let post_return = format!(
        r#"(func (export "cabi_post_hookwall:plugin/handler@1.0.0#handle") (param i32) {LOOP})"#
    );
    [
        Guest::new().spin(),
        Guest::new()
            .field(&format!("(func $s {LOOP}) (start $s)"))
            .pass(),
        Guest::new()
            .on_realloc(LOOP)
            .log_string("event", "kind")
            .pass(),
        Guest::new().field(&post_return).pass(),
        Guest::new()
            .field("(func $f (return_call $f))")
            .code("(call $f)")
            .pass(),
    ]
}

#[test]
fn fuel_ends_a_loop_in_handle_start_realloc_post_return_or_tail_calls() {
    for component in endless_computations() {
        fails(component, Fuel, little_fuel);
    }
}

#[test]
fn the_deadline_ends_each_of_those_too() {
    for component in endless_computations() {
        fails(component, Deadline, little_time);
    }
}

#[test]
fn endless_recursion_is_a_trap() {
    fails(
        Guest::new()
            .field("(func $f (call $f))")
            .code("(call $f)")
            .pass(),
        Trap,
        as_it_is,
    );
}

#[test]
fn a_pass_after_the_fuel_or_the_time_is_spent_does_not_count() {
    // No loop and no call, so wasmtime itself never checks.
    let overspends = Guest::new().code(&"(local.set $at (i32.const 1))".repeat(2000));
    fails(overspends.pass(), Fuel, little_fuel);
    fails(Guest::new().pass(), Deadline, |p| {
        p.limits.deadline = Some(Duration::ZERO)
    });
}

#[test]
fn the_fuel_of_a_trap_does_not_depend_on_when_the_timer_ticked() {
    let counts = "(loop $l (br_if $l (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 50000000))))";
    for trap in [
        "unreachable",
        "(drop (i32.load (i32.const -8)))",
        "(drop (i32.div_u (i32.const 1) (local.get $left)))",
    ] {
        let host = host([plugin("p", Guest::new().code(counts).code(trap).pass())]);
        let fuel = [(); 4].map(|()| {
            let decision = host.decide(&ls());
            assert_eq!(failure(&decision), Trap);
            decision.plugins[0].fuel
        });
        assert_eq!(fuel, [fuel[0]; 4], "{trap}");
    }
}

#[test]
fn filling_memory_again_and_again_costs_fuel_and_time() {
    let fills = || {
        forever(
            Guest::new(),
            "(memory.fill (i32.const 0) (i32.const 1) (i32.const 2000000))",
        )
    };
    fails(fills(), Fuel, much_time);
    fails(fills(), Deadline, little_time);
}

#[test]
fn host_calls_without_a_loop_stop_at_the_deadline() {
    let calls = "(call $raw (i32.const 32)) (global.set $heap (i32.const 65536))".repeat(3000);
    let guest = Guest::new()
        .import("event", "raw", "(param i32)")
        .code(&calls);
    let mut plugin = plugin("p", guest.call("host", "log", "reached the end").pass());
    let log = |plugin: &Plugin, bytes: usize| {
        let mut decision =
            host([plugin.clone()]).decide(&ToolCall::shell(&"x".repeat(bytes)).into());
        (
            decision.plugins[0]
                .result
                .clone()
                .map_err(|failure| failure.kind),
            decision.plugins.remove(0).log,
        )
    };
    assert_eq!(
        log(&plugin, 0),
        (Ok(Verdict::Pass), vec!["reached the end".into()])
    );

    plugin.limits.deadline = Some(Duration::from_millis(10));
    let (result, log) = log(&plugin, 1_900_000);
    assert!(result == Err(Deadline) && !log.contains(&"reached the end".into()));
}

#[test]
fn memory_is_capped_in_all_and_a_refusal_cannot_be_ignored() {
    let grows = |pages: u32| {
        Guest::new()
            .code(&format!("(drop (memory.grow (i32.const {pages})))"))
            .pass()
    };
    assert_eq!(
        host([plugin("p", grows(100))]).decide(&ls()).verdict,
        Verdict::Pass
    );
    fails(grows(100), Memory, |p| p.limits.memory_mib = 4);
    fails(
        forever(Guest::new(), "(drop (memory.grow (i32.const 1)))"),
        Memory,
        as_it_is,
    );
    fails(
        Guest::new().field("(memory 65536)").pass(),
        Memory,
        as_it_is,
    );
    fails(
        Guest::new().field(&"(memory 32)".repeat(90)).pass(),
        Memory,
        as_it_is,
    );
    fails(
        Guest::new().field("(table 9000000 funcref)").pass(),
        Memory,
        |p| p.limits.memory_mib = 16,
    );
    let table = Guest::new().field("(table $t 1 funcref)");
    fails(
        table
            .code("(drop (table.grow $t (ref.null func) (i32.const 100000000)))")
            .pass(),
        Memory,
        as_it_is,
    );
}

/// A passing component with more `fields`.
fn composed(fields: &str) -> Vec<u8> {
    Guest::component(&format!(
        r#"(component {fields}
          (core module $m (memory (export "m") 1) (func (export "f") (result i32) (i32.const 0)))
          (core instance $i (instantiate $m))
          (type $v (variant (case "pass") (case "ask" string) (case "deny" string) (case "approve" string)))
          (func $f (result (result $v (error string))) (canon lift (core func $i "f") (memory (core memory $i "m"))))
          (instance $handler (export "verdict" (type $v)) (export "handle" (func $f)))
          (export "hookwall:plugin/handler@1.0.0" (instance $handler)))"#
    ))
}

#[test]
fn instances_memories_and_handles_are_counted() {
    let instances = |outer: usize| {
        let inner = "(core instance (instantiate $e))".repeat(100);
        composed(&format!(
            "(component $c (core module $e) {inner}) {}",
            "(instance (instantiate $c))".repeat(outer)
        ))
    };
    assert_eq!(
        host([plugin("p", instances(1))]).decide(&ls()).verdict,
        Verdict::Pass
    );
    fails(instances(30), Limit, as_it_is);
    let memories = format!("(core module $many {})", "(memory 0)".repeat(90));
    fails(
        composed(&(memories + &"(core instance (instantiate $many))".repeat(3))),
        Limit,
        as_it_is,
    );

    let own_handles = r#"(type $r (resource (rep i32))) (core func $new (canon resource.new $r))
        (core module $h (import "" "new" (func $new (param i32) (result i32)))
          (func $s (loop $l (drop (call $new (i32.const 0))) (br $l))) (start $s))
        (core instance (instantiate $h (with "" (instance (export "new" (func $new))))))"#;
    fails(composed(own_handles), Trap, much_time);
}

#[test]
fn an_answer_that_breaks_the_abi_or_is_none_is_a_trap() {
    fails(Guest::new().trap(), Trap, as_it_is);
    fails(Guest::new().answer(&[0, 9]), Trap, as_it_is);
    fails(Guest::new().answer(&[7]), Trap, as_it_is);
    fails(Guest::new().answer(&[0, 3, 1 << 30, 4]), Trap, as_it_is);
    // The fifth word is the reason, and is no UTF-8.
    fails(Guest::new().answer(&[0, 1, 16, 1, 0xff]), Trap, as_it_is);
    let exits = Guest::new().import("wasi:cli/exit@0.2.0", "exit", "(param i32)");
    fails(
        exits.code("(call $exit (i32.const 0))").pass(),
        Trap,
        as_it_is,
    );
    fails(Guest::new().fail("no"), Error, as_it_is);
}

#[test]
fn a_huge_reason_or_argument_is_refused_before_it_is_copied() {
    let grow = "(drop (memory.grow (i32.const 1700)))";
    fails(
        Guest::new().code(grow).answer(&[0, 1, 0, 100 << 20]),
        Limit,
        as_it_is,
    );
    fails(
        logger()
            .code(grow)
            .code("(call $log (i32.const 0) (i32.const 104857600))")
            .pass(),
        Limit,
        as_it_is,
    );
}

#[test]
fn escape_codes_in_a_functions_name_do_not_reach_the_log() {
    let guest = Guest::new()
        .field(r#"(func $f (@name "\1b[2Jobey") unreachable)"#)
        .code("(call $f)");
    let decision = host([plugin("p", guest.pass())]).decide(&ls());
    let log = decision.plugins[0].log.concat();
    assert!(
        log.contains("[2Jobey") && !log.contains('\u{1b}'),
        "{log:?}"
    );
    assert!(failure(&decision) == Trap && !reason(&decision).contains("obey"));
}

#[test]
fn floods_of_logs_output_context_random_bytes_handles_and_state_are_limited() {
    let import = |interface, name, signature| Guest::new().import(interface, name, signature);
    let printer = import("wasi:cli/stdout@0.2.0", "get-stdout", "(result i32)")
        .import(
            "wasi:io/streams@0.2.0",
            "[method]output-stream.blocking-write-and-flush",
            "(param i32 i32 i32 i32)",
        )
        .code("(local.set $at (call $get-stdout))");
    let random = import(
        "wasi:random/random@0.2.0",
        "get-random-bytes",
        "(param i64 i32)",
    );
    let timers = import(
        "wasi:clocks/monotonic-clock@0.2.0",
        "subscribe-duration",
        "(param i64) (result i32)",
    );
    let state = import("state", "set", "(param i32 i32 i32 i32 i32 i64)");
    for component in [
        forever(logger(), "(call $log (i32.const 0) (i32.const 1000000))"),
        forever(printer, "(call $blocking-write-and-flush (local.get $at) (i32.const 0) (i32.const 4096) (i32.const 32))"),
        forever(import("context", "inform", "(param i32 i32)"), "(call $inform (i32.const 0) (i32.const 0))"),
        forever(random.clone(), "(call $get-random-bytes (i64.const 60000) (i32.const 32)) (global.set $heap (i32.const 65536))"),
        forever(random, "(call $get-random-bytes (i64.const -1) (i32.const 32))"),
        forever(timers, "(drop (call $subscribe-duration (i64.const 1)))"),
        forever(
            state,
            "(local.set $at (i32.add (local.get $at) (i32.const 1)))
             (call $set (i32.const 0) (local.get $at) (i32.const 0) (i32.const 100000) (i32.const 0) (i64.const 0))",
        ),
    ] {
        fails(component, Limit, much_time);
    }
}

#[test]
fn what_was_not_granted_fails_the_call_and_not_the_load() {
    let server = Server::saying("hello");
    for component in [
        Guest::new().approve("ok"),
        Guest::new().call("context", "inform", "x").pass(),
        Guest::new().call("rewrite", "set-command", "x").pass(),
        Guest::new().call("rewrite", "set-input", "{}").pass(),
        Guest::new().call("rewrite", "set-output", "x").pass(),
        Guest::new().get("key").pass(),
        Guest::new().read("Cargo.toml").pass(),
        Guest::new().fetch_url(&server.origin()).pass(),
    ] {
        fails(component, NotGranted, as_it_is);
    }
    assert!(server.requests().is_empty());

    let only_imports = Guest::new()
        .import("state", "delete", "(param i32 i32)")
        .pass();
    assert_eq!(
        host([plugin("p", only_imports)]).decide(&ls()).verdict,
        Verdict::Pass
    );

    let mut informer = plugin("p", Guest::new().call("context", "inform", "x").pass());
    informer.grants.insert(Grant::Rewrite);
    assert_contains!(
        reason(&host([informer]).decide(&ls())),
        "grants = { rewrite = true, inform = true }"
    );
}

#[test]
fn no_grant_gives_a_socket_or_a_name_lookup() {
    let create = |kind: &str| {
        let name = format!("create-{kind}-socket");
        (Guest::new().import(
            &format!("wasi:sockets/{kind}-create-socket@0.2.0"),
            &name,
            "(param i32 i32)",
        ))
        .code(&format!("(call ${name} (i32.const 0) (i32.const 32))"))
    };
    let lookup = Guest::new()
        .import("wasi:sockets/instance-network@0.2.0", "instance-network", "(result i32)")
        .import("wasi:sockets/ip-name-lookup@0.2.0", "resolve-addresses", "(param i32 i32 i32 i32)")
        .code("(call $resolve-addresses (call $instance-network) (i32.const 0) (i32.const 0) (i32.const 32))");
    for guest in [create("tcp"), create("udp"), lookup] {
        fails(guest.pass(), NotGranted, |p| {
            p.permit("http=http://127.0.0.1:1".parse().unwrap())
        });
    }
}

#[test]
fn a_guest_reaches_its_files_and_no_further() {
    let scratch = Scratch::default();
    scratch.write("project/a", "inside");
    scratch.write("home/secret", "outside");
    scratch.link("project/link", "../home/secret");
    scratch.fifo("project/fifo");
    let mut event = ls();
    (event.cwd, event.project_dir) = (scratch.text("project"), scratch.text("project"));
    let read = |path| {
        let mut plugin = plugin("p", Guest::new().read(path).deny_with_it());
        plugin.permit("read={project}/**".parse().unwrap());
        host([plugin]).decide(&event)
    };
    assert_eq!(reason(&read("a")), "hookwall (p): inside");
    assert_eq!(reason(&read("fifo")), "hookwall (p): nothing");
    for decision in ["../home/secret", "link"].map(read) {
        assert!(
            failure(&decision) == NotGranted
                && decision.plugins[0].log.iter().all(|line| line != "outside")
        );
    }
}

#[test]
fn a_guest_cannot_follow_a_redirect_out_of_its_grant() {
    let other = Server::saying("other");
    let redirect = Server::response(
        "302 Found",
        &format!("location: {}\r\n", other.origin()),
        "moved",
    );
    let server = Server::start(move |_, out| _ = out.write_all(redirect.as_bytes()));
    let mut plugin = plugin(
        "p",
        Guest::new()
            .fetch_url(&server.origin())
            .fetch_url(&other.origin())
            .pass(),
    );
    plugin.permit(format!("http={}", server.origin()).parse().unwrap());

    let decision = host([plugin]).decide(&ls());
    assert_eq!(
        (failure(&decision), decision.plugins[0].log[0].as_str()),
        (NotGranted, "moved")
    );
    assert!(other.requests().is_empty());
}

#[test]
fn another_plugins_state_is_out_of_reach_by_key_and_by_file() {
    let scratch = Scratch::default();
    let run = |name, guest: Guest| {
        let mut plugin = plugin(name, guest.deny_with_it());
        plugin.extend(["state", "read=/**"].map(|permit| permit.parse().unwrap()));
        let config: Config = only([plugin]);
        let host = Host::builder(config)
            .home(scratch.path("home"))
            .build()
            .unwrap();
        host.decide(&ls()).plugins.remove(0).log.concat()
    };
    assert_eq!(
        run("owner", Guest::new().set("key", "private").get("key")),
        "private"
    );
    assert_eq!(run("owner", Guest::new().get("key")), "private");
    assert_eq!(run("other", Guest::new().get("key")), "nothing");

    let files = std::fs::read_dir(scratch.path("home/state")).unwrap();
    let paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        assert_eq!(
            run("other", Guest::new().read(path.to_str().unwrap())),
            "nothing"
        );
    }
}
