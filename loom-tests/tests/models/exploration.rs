//! Checks on the checker.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use libtest_mimic::{Failed, Trial};

/// Whether any execution lets a load see the write of a thread that loads first.
macro_rules! sees_the_write {
    ($atomic:ty) => {{
        let was_seen = Arc::new(AtomicBool::new(false));
        let witness = Arc::clone(&was_seen);
        loom::model(move || {
            let card = Arc::new(<$atomic>::new(0));
            let shared = Arc::clone(&card);
            let writer =
                loom::thread::spawn(move || shared.store(shared.load(Relaxed) + 1, Relaxed));
            witness.fetch_or(card.load(Relaxed) == 1, Relaxed);
            writer.join().expect("the writer does not panic");
        });
        was_seen.load(Relaxed)
    }};
}

pub fn trial() -> Trial {
    Trial::test("exploration/a_load_races_a_checked_write", a_load_races_a_checked_write)
}

fn a_load_races_a_checked_write() -> Result<(), Failed> {
    if !sees_the_write!(cardmark_loom::sync::AtomicU8) {
        return Err("the write is never run before the load".into());
    }
    if sees_the_write!(loom::sync::atomic::AtomicU8) {
        return Err("loom now explores this race, so its atomics need no wrapping".into());
    }
    Ok(())
}
