//! The pacer's plans, on times that are made up.

use super::*;

const GOAL: Duration = Duration::from_millis(1);

fn pacer() -> Pacer {
    Pacer::new(GOAL, Schedule::Queued, false)
}

fn limits(pacer: &Pacer) -> Limits {
    pacer.plan(Outlook::default()).limits
}

/// The units that may wait before mutators refine.
fn most_units(limits: Limits) -> usize {
    limits.ceiling / limits.units.weight
}

fn scan(pacer: &mut Pacer, pieces: usize, each: u64) {
    let time = Duration::from_nanos(each * PIECE as u64);
    (0..pieces).for_each(|_| pacer.add_step(Stepped { units: PIECE, time, ..Stepped::default() }));
}

/// Drains `count` units on `threads`, and says how long that took.
fn drain(pacer: &mut Pacer, count: usize, each: f64, threads: f64) -> Duration {
    let busy = count as f64 * each;
    let units = Phase { count, busy, wall: busy / threads };
    let time = Duration::from_nanos(units.wall as u64 + 50_000);
    pacer.add_drain(Drained { units, time, ..Drained::default() });
    time
}

#[test]
fn an_unknown_cost_is_probed_and_starts_no_notes() {
    let limits = limits(&Pacer::new(100 * GOAL, Schedule::Queued, false));
    assert_eq!((limits.units.count, limits.room), (PROBE, usize::MAX));
}

#[test]
fn full_drains_come_close_to_the_goal_on_any_number_of_threads() {
    for (each, threads) in [(40.0, 1.0), (500.0, 2.0), (100.0, 8.0)] {
        let mut pacer = pacer();
        let mut time = Duration::ZERO;
        for _ in 0..30 {
            scan(&mut pacer, 8, each as u64);
            let count = most_units(limits(&pacer));
            time = drain(&mut pacer, count, each, threads);
            assert!(time <= GOAL, "{time:?} at {each} ns on {threads} threads");
        }
        assert!(time > GOAL * 7 / 10, "{time:?} at {each} ns on {threads} threads");
    }
}

#[test]
fn a_change_of_phase_is_followed_within_an_interval() {
    let mut pacer = pacer();
    for each in [50, 1000, 50] {
        scan(&mut pacer, 256, each);
        let planned = Duration::from_nanos(most_units(limits(&pacer)) as u64 * each);
        assert!((GOAL / 2..GOAL).contains(&planned), "{planned:?} at {each} ns");
    }
}

#[test]
fn drains_alone_teach_a_change_of_phase() {
    let mut pacer = pacer();
    drain(&mut pacer, 5000, 50.0, 1.0);
    assert!(drain(&mut pacer, 5000, 1000.0, 1.0) > GOAL);
    let count = most_units(limits(&pacer));
    assert!(drain(&mut pacer, count, 1000.0, 1.0) <= GOAL);
}

#[test]
fn deferred_cards_come_out_of_the_budget() {
    let mut pacer = Pacer::new(GOAL, Schedule::Swapped, true);
    scan(&mut pacer, 8, 100);
    let [none, many] = [0, 5000]
        .map(|deferred_units| pacer.plan(Outlook { deferred_units, ..Outlook::default() }));
    assert_eq!((none.deferrals > 0, many.deferrals > 0), (true, false));
    assert!(most_units(none.limits).abs_diff(most_units(many.limits) + 5000) < 10);
}

#[test]
fn deferral_begins_once_scans_find_little_that_is_new() {
    let mut pacer = pacer();
    let time = Duration::from_micros(20);
    for (duplicates, defers) in [(10, false), (256, true)] {
        pacer.add_step(Stepped {
            units: 256,
            inserts: 256,
            duplicates,
            time,
            ..Stepped::default()
        });
        assert_eq!(pacer.plan(Outlook::default()).deferrals > 0, defers);
    }
}
