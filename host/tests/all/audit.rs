//! The audit log under many writers, rotation and damage.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::thread;

use hookwall_host::internal::AuditReader;
use hookwall_host::{AuditLog, Config, Decision, Event, EventKind, Report, Verdict};
use hookwall_tests::Scratch;
use serde_json::Value;

fn log(scratch: &Scratch, keep: u64) -> AuditLog {
    let mut config = Config::default();
    (config.audit_mib, config.audit_keep) = (1, keep);
    AuditLog::new(scratch.path("home/audit.jsonl")).rotated_by(&config)
}

/// A record of about 100 KB.
fn append(log: &AuditLog, number: usize) {
    let mut event = Event::new(EventKind::Stop);
    event.session_id = number.to_string();
    log.append(&event, &Decision::new(Verdict::Deny("x".repeat(100_000))));
}

fn drain(reader: &mut AuditReader) -> Vec<usize> {
    let lines = std::iter::from_fn(|| reader.next_line().unwrap());
    let records = lines.map(|line| serde_json::from_slice::<Value>(&line).unwrap());
    records
        .map(|record| record["session"].as_str().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn rotation_keeps_the_newest_in_private_files_of_the_set_size() {
    let scratch = Scratch::default();
    let log = log(&scratch, 2);
    (0..45).for_each(|number| append(&log, number));

    assert_eq!(drain(&mut AuditReader::new(log)), Vec::from_iter(20..45));
    let files = Vec::from_iter(
        fs::read_dir(scratch.path("home"))
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap()),
    );
    assert!(
        files.len() == 3
            && files
                .iter()
                .all(|file| file.len() <= 1 << 20 && file.mode() & 0o077 == 0)
    );
}

#[test]
fn a_follower_sees_each_line_of_many_writers_once_across_rotations() {
    let scratch = Scratch::default();
    let log = &log(&scratch, 100);
    let mut reader = AuditReader::new(log.clone());
    let mut seen = Vec::new();
    thread::scope(|scope| {
        let writers =
            Vec::from_iter((0..8).map(|writer| {
                scope.spawn(move || (0..20).for_each(|n| append(log, writer * 20 + n)))
            }));
        while !writers.iter().all(|writer| writer.is_finished()) {
            seen.extend(drain(&mut reader));
        }
    });
    seen.extend(drain(&mut reader));

    assert_eq!(seen, drain(&mut AuditReader::new(log.clone())));
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..160));
}

#[test]
fn what_a_killed_writer_left_is_never_read_and_is_cut_off() {
    for (before, torn) in [(0, 10), (2, 10), (2, 20_000)] {
        let scratch = Scratch::default();
        let log = log(&scratch, 1);
        (0..before).for_each(|number| append(&log, number));
        let file = File::options()
            .append(true)
            .create(true)
            .open(scratch.path("home/audit.jsonl"));
        file.unwrap().write_all(&vec![b'{'; torn]).unwrap();

        let mut reader = AuditReader::new(log.clone());
        assert_eq!(drain(&mut reader).len(), before);
        append(&log, 9);
        assert_eq!(drain(&mut reader), [9]);
    }
}

#[test]
fn a_writer_that_never_lets_go_loses_nobody_a_record() {
    let scratch = Scratch::default();
    let log = log(&scratch, 1);
    let stopped = File::open(scratch.write("home/audit.jsonl", "")).unwrap();
    stopped.lock().unwrap();
    append(&log, 1);
    assert_eq!(drain(&mut AuditReader::new(log)), [1]);
}

#[test]
fn a_log_that_an_editor_has_saved_loses_nothing() {
    let scratch = Scratch::default();
    scratch.write(
        "home/audit.jsonl",
        "\u{feff}{\"session\": \"1\"}\r\n\r\n{\"session\": \"2\"}",
    );
    let log = log(&scratch, 1);
    assert_eq!(drain(&mut AuditReader::new(log.clone())), [1, 2]);
    append(&log, 3);
    assert_eq!(drain(&mut AuditReader::new(log)), [1, 2, 3]);
}

#[test]
fn many_loud_plugins_make_no_larger_record_than_one() {
    let scratch = Scratch::default();
    let mut report = Report::new("p", Ok(Verdict::Pass));
    report.log = vec!["x".repeat(2048); 64];
    let mut decision = Decision::new(Verdict::Pass);
    decision.plugins = vec![report; 32];
    log(&scratch, 1).append(&Event::new(EventKind::Stop), &decision);

    let line = scratch.read("home/audit.jsonl");
    let record: Value = serde_json::from_str(&line).unwrap();
    assert_eq!(record["plugins"][0]["log"].as_array().unwrap().len(), 64);
    assert!(line.len() < 170 << 10 && record["plugins"][31]["log"][0] == "…");
}
