//! The way in for the targets in `fuzz/`. It exists only under `cfg(fuzzing)`.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Options;
use crate::collect::Track;
use crate::instrument::measure::plan::{Load, Trial};
use crate::instrument::measure::replay::{self, Replay};
use crate::instrument::measure::round::Pass;
use crate::instrument::registry::Registry;
use crate::programs::recording::{self, Recording};
use crate::workload::Shape;
use crate::workload::log::WriteLog;
use crate::workload::recorded::{self, Source};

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
    barriers.retain(|barrier| barrier.properties.remembers && !barrier.properties.young_only);
    let barrier = barriers[bytes.len() % barriers.len()];
    let remset = remsets[bytes.len() / barriers.len() % remsets.len()];
    let options = Options { remset, refiners: 0, ..Options::default() };
    let replayed = replay::run(barrier, &Replay { log: &log, mutators: 1, options });
    let replayed = replayed.expect("a valid log replays");
    assert!(replayed.failure.is_none(), "{:?}", replayed.failure);
    Some(replayed.sets)
}

/// Reads `bytes` as a recording or, unless they begin like one, as its chunks with no frame. Plays
/// it if it is valid and small.
///
/// # Panics
/// If a valid recording fails to play, or its sets are outside their bounds.
pub fn play(bytes: &[u8]) -> Option<()> {
    let file = if crate::support::input::is_recording(bytes) {
        bytes.to_vec()
    } else {
        recording::frame(bytes).ok()?
    };
    recording::Survey::of(&file[..], None).ok()?;
    let recording = Recording::read(&file[..]).expect("it has just been read");
    let barriers = Registry::builtin().barriers;
    let barrier = barriers[bytes.len() % barriers.len()];
    let track = if barrier.properties.young_only { Track::Young } else { Track::All };
    let card = recording.survey.header.card_size;
    let shape = Shape { mutators: 1 + bytes.len() % 2, card, track, ..Shape::DEFAULT };
    let workload = recorded::build(&Source::new(recording), &shape).ok()?;
    if workload.geometry.cards() > MAX_CARDS || workload.geometry.heap_size() > 1 << 24 {
        return None;
    }
    let load = Arc::new(Load::new("fuzzed", Arc::new(workload), None, 0));
    let options = Options { refiners: 0, pause_threads: Some(1), ..Options::default() };
    let round = Trial::new(barrier, options, load).round(Pass::Timed);
    assert_eq!(round.expect("a valid recording plays").check.failure, None);
    Some(())
}
