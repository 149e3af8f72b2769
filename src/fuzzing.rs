//! The way in for the targets in `fuzz/`. It exists only under `cfg(fuzzing)`.

use std::collections::BTreeMap;

use crate::Options;
use crate::cli::Registry;
use crate::measure::replay::Replay;
use crate::workload::log::WriteLog;

/// A heap with more cards than this is too slow to set up for each input.
const MAX_CARDS: usize = 1 << 16;

/// Reads a write log, and returns its sets if it is valid and small. The input's length chooses
/// the barrier and the strategy.
///
/// # Panics
/// If a valid log fails to replay, or loses an entry.
pub fn replay(bytes: &[u8]) -> Option<BTreeMap<u32, Vec<u32>>> {
    let log = WriteLog::read(bytes).ok().filter(|log| log.geometry.cards() <= MAX_CARDS)?;
    let Registry { mut barriers, remsets, .. } = Registry::builtin();
    barriers.retain(|barrier| barrier.properties.remembers);
    let barrier = barriers[bytes.len() % barriers.len()];
    let remset = remsets[bytes.len() / barriers.len() % remsets.len()];
    let options = Options { remset, refiners: 0, ..Options::default() };
    let replayed = (barrier.replay)(&Replay { log: &log, mutators: 1, options });
    let replayed = replayed.expect("a valid log replays");
    assert!(replayed.failure.is_none(), "{:?}", replayed.failure);
    Some(replayed.sets)
}
