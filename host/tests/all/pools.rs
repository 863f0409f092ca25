//! A pool is only a short cut: it changes no verdict, however full it is.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use super::*;

/// More calls than all pools hold, which is 384 for the first core and 64 for each other.
fn crowd() -> usize {
    64 * thread::available_parallelism().unwrap().get().min(16) + 328
}

fn at_once(host: &Host) -> Vec<Decision> {
    let start = Barrier::new(crowd());
    let call = || {
        start.wait();
        host.decide(&ls())
    };
    thread::scope(|scope| {
        let calls = Vec::from_iter((0..crowd()).map(|_| scope.spawn(call)));
        calls.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

#[test]
fn a_component_that_fits_no_pool_runs_without_one() {
    let guest = Guest::new().field("(memory $second 1)");
    let guest = (0..8).fold(guest, |guest, _| guest.field("(table 1 funcref)"));
    let host = host([plugin("p", guest.ask("it ran"))]);
    assert_contains!(reason(&host.decide(&ls())), "it ran");
}

#[test]
fn a_table_grows_in_a_pool_as_it_does_elsewhere() {
    let grow = "(drop (table.grow $table (ref.null func) (i32.const 1000000)))";
    let guest = Guest::new().field("(table $table 1 funcref)").code(grow);
    let host = host([plugin("p", guest.pass())]);
    assert_eq!(host.decide(&ls()).verdict, Verdict::Pass);
}

#[test]
fn the_deadline_holds_in_every_pool_and_beyond() {
    let mut spinner = plugin("p", Guest::new().spin());
    spinner.limits.fuel = u64::MAX;
    spinner.limits.deadline = Some(Duration::from_secs(2));
    for decision in at_once(&host([spinner])) {
        assert_eq!(failure(&decision), FailureKind::Deadline);
    }
}
