//! The program's own CPU time, for the stores that were recorded.

use std::time::Duration;

use anyhow::Result;

use super::{doubts, warn};
use crate::cli::output;
use crate::instrument::measure::machine;
use crate::programs::record::{Alone, Program, Summary};
use crate::programs::recording::Jvm;
use crate::support::text;

/// Says what it found, or why it found nothing.
pub(super) fn measure(
    program: &mut Program,
    intervals: &[Summary],
    patience: Duration,
) -> Result<Jvm> {
    let mut cpu_ns_per_store = None;
    let whole = Vec::from_iter(intervals.iter().filter(|it| it.is_whole && it.eden > 0));
    if !patience.is_zero() && !whole.is_empty() && !program.signals.have_come() {
        output::note(format_args!("progress: timing the program alone, for up to {patience:?}"));
        match program.time_alone(patience)?.map_or(Err(UNSETTLED.into()), |it| scale(it, &whole)) {
            Ok(time) => {
                let stores = whole.iter().map(|interval| interval.stores).sum::<u64>() as f64;
                let each = text::duration(time * stores / whole.len() as f64);
                output::note(format_args!(
                    "alone, the program takes {each} of CPU time an interval"
                ));
                cpu_ns_per_store = Some(time);
            }
            Err(cause) => warn(format!("the program's own CPU time is missing: {cause}")),
        }
    }
    let vm = &program.feed.vm;
    Ok(Jvm {
        release: vm.release,
        refines: vm.refines(),
        never_refines: vm.never_refines,
        pending_goal_ms: vm.pending_goal_ms,
        cpu: machine::cpu_model(),
        cpu_ns_per_store,
    })
}

const UNSETTLED: &str = "it must run on after the recording, for some collections in which the JIT \
                         is idle; let it run longer, or raise --time-alone";

/// In nanoseconds a store. Nothing counts stores without hooks, so eden is the measure of work.
fn scale(alone: Alone, whole: &[&Summary]) -> Result<f64, String> {
    let last = whole[whole.len() - 1];
    if let Some((recorded, (cards, eden))) = last.scanned.zip(alone.cards)
        && doubts::are_cards_apart((recorded, last.eden), (cards, eden))
    {
        return Err(format!(
            "it went on to other work, with {cards} cards to scan in a pause where the recording \
             has {recorded}"
        ));
    }
    let sum = |count: fn(&Summary) -> u64| whole.iter().map(|it| count(it)).sum::<u64>() as f64;
    Ok(1e9 * alone.cpu_seconds / alone.eden as f64 * sum(|it| it.eden) / sum(|it| it.stores))
}

#[test]
fn time_is_scaled_by_eden_unless_the_work_has_changed() {
    let interval = Summary {
        stores: 1_000_000,
        cards: 9000,
        vm_cards: None,
        scanned: Some(9000),
        is_whole: true,
        eden: 10,
        sites: Default::default(),
    };
    let time =
        |cards| scale(Alone { cpu_seconds: 2.0, eden: 400, cards: Some(cards) }, &[&interval]);
    assert_eq!([time((8000, 10)), time((30_000, 40))], [Ok(50.0), Ok(50.0)]);
    assert!(time((300, 10)).unwrap_err().contains("300 cards to scan"));
}
