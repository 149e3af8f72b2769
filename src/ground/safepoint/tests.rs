//! Who is woken, and when. The loom models have too few threads for a queue of sleepers.

use super::*;

const SLEEPERS: usize = 16;

fn wait_until(safepoint: &Safepoint, holds: impl Fn(&State) -> bool) {
    while !holds(&safepoint.state.lock()) {
        thread::yield_now();
    }
}

/// Runs `wake` as a mutator, once that many threads sleep on tickets that it has not answered.
fn with_sleepers(wake: impl FnOnce(&Safepoint, &HandshakeSlot)) {
    let safepoint = &Safepoint::default();
    let slot = safepoint.register();
    safepoint.unpark(&slot).unwrap();
    thread::scope(|scope| {
        for _ in 0..SLEEPERS {
            let ticket = safepoint.take_ticket();
            scope.spawn(move || safepoint.wait_for(ticket));
        }
        wait_until(safepoint, |state| state.sleepers.len() == SLEEPERS);
        wake(safepoint, &slot);
    });
    assert!(safepoint.signal.load(Relaxed).is_multiple_of(2), "polls still go to the lock");
}

#[test]
fn every_sleeper_wakes_after_an_answer_a_park_or_a_close() {
    with_sleepers(|safepoint, slot| _ = safepoint.answer(slot));
    with_sleepers(|safepoint, slot| safepoint.park(slot));
    with_sleepers(|safepoint, _| safepoint.close());
}

#[test]
fn an_answer_wakes_one_sleeper_and_leaves_the_rest_to_it() {
    with_sleepers(|safepoint, slot| {
        let mut state = safepoint.state.lock();
        slot.answer().store(safepoint.signal.load(Relaxed), Relaxed);
        state.wake_oldest_sleeper();
        let still_asleep = state.sleepers.values().filter(|sleeper| sleeper.notify_one()).count();
        assert_eq!(still_asleep, SLEEPERS - 1);
    });
}

#[test]
fn threads_that_a_pause_held_up_go_first_and_then_every_other_pauser() {
    let safepoint = &Safepoint::default();
    let resumed = &std::sync::atomic::AtomicUsize::new(0);
    thread::scope(|scope| {
        let pause = safepoint.stop_the_world().unwrap();
        for _ in 0..SLEEPERS {
            scope.spawn(|| {
                let _unpaused = safepoint.hold_off_pauses().unwrap();
                resumed.fetch_add(1, Relaxed);
            });
            scope.spawn(|| {
                let _pause = safepoint.stop_the_world().unwrap();
                assert_eq!(resumed.load(Relaxed), SLEEPERS);
            });
        }
        wait_until(safepoint, |state| state.held_up == SLEEPERS);
        drop(pause);
    });
}
