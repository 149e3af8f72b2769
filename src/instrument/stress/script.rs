//! What each mutator does in one epoch.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::holders::Holders;
use super::rng::Rng;
use super::root_scan::draw_collection_set;
use crate::heap::{Heap, Ref, Region, Slot, Slots};
use crate::pipeline::handles::AnyPipeline;
use crate::remset::Entry;
use crate::verify::required_entry;

pub(crate) enum Step {
    Write(Operation, Write),
    Copy(ArrayCopy),
    SourceRace(SourceRace),
    CleanRace(CleanRace),
    Poll,
    /// Gives the core away without parking, as a thread that is preempted does.
    Yield,
    /// Parks, gives the core away and unparks.
    Block,
    /// Drains and verifies, wherever the other mutators are.
    Pause,
    /// Scans and checks the roots of a collection set, likewise.
    ScanRoots(Vec<Region>),
    /// Leaves the scope and enters it again.
    NewScope,
    /// Drops the handle and registers another.
    NewHandle,
    /// Drops the handle, and goes on in a thread that has just started.
    NewThread,
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Store,
    Swap,
    CompareExchange,
}

#[derive(Clone, Copy)]
pub(crate) struct Write {
    pub holder: Option<Slots>,
    pub slot: Slot,
    pub value: Ref,
}

#[derive(Clone, Copy)]
pub(crate) struct ArrayCopy {
    pub holder: Option<Slots>,
    pub from: Slots,
    pub to: Slots,
    pub polls: bool,
}

/// Copies one array of nulls several times, while another mutator stores `value` and null in turn
/// into its last slot. What a barrier learns from the source is then out of date.
pub(crate) struct SourceRace {
    pub copies: Vec<ArrayCopy>,
    pub slot: Slot,
    pub value: Ref,
}

/// Stores `values` in turn into a slot whose card is dirty, and stops once a refiner has taken the
/// card. The last store then races with the clean, and no store follows to repair a loss.
pub(crate) struct CleanRace {
    pub holder: Option<Slots>,
    pub slot: Slot,
    pub values: Vec<Ref>,
    /// Slow stores ahead of each of these.
    pub slow_stores: usize,
    pub polls: bool,
}

/// Fills scripts in.
pub(super) trait ScriptSource {
    /// May change the heap's regions, which hold only null.
    fn begin_epoch(&mut self, _pipeline: &AnyPipeline, _rng: &mut Rng) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, script: &mut Script<'_>, rng: &mut Rng) -> Result<()>;
}

pub(super) struct Script<'a> {
    pub heap: &'a Heap,
    parts: Vec<Vec<Step>>,
    /// The contract's entries for every write, overwritten or not.
    called_for: FxHashSet<Entry>,
    written: Vec<Slots>,
    holders: Holders,
    scans_roots: bool,
    rng: Rng,
    /// A write is followed by a poll once in this many, and by a larger interruption likewise.
    poll_odds: u64,
    interruption_odds: u64,
}

impl<'a> Script<'a> {
    pub fn new(heap: &'a Heap, mutators: usize, scans_roots: bool, mut rng: Rng) -> Self {
        Self {
            heap,
            parts: (0..mutators).map(|_| Vec::new()).collect(),
            called_for: FxHashSet::default(),
            written: Vec::new(),
            holders: Holders::draw(&mut rng),
            scans_roots,
            poll_odds: rng.pick(&[1, 4, 64]),
            interruption_odds: rng.pick(&[8, 64, 512]),
            rng,
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = &[Step]> {
        self.parts.iter().map(Vec::as_slice)
    }

    /// Adds a write by any of the three single operations.
    pub fn write(&mut self, mutator: usize, slot: Slot, value: Ref) {
        self.expect(slot.into(), [value]);
        let operation = match self.rng.below(8) {
            0 => Operation::Swap,
            1 => Operation::CompareExchange,
            _ => Operation::Store,
        };
        let write = Write { holder: self.holder(slot.into()), slot, value };
        self.parts[mutator].push(Step::Write(operation, write));
    }

    pub fn holder(&self, slots: Slots) -> Option<Slots> {
        self.holders.of(self.heap, slots)
    }

    /// Adds a copy of slots that will hold `values` by then.
    pub fn copy(&mut self, mutator: usize, from: Slots, to: Slots, values: Vec<Ref>) {
        self.expect(to, values);
        let copy = self.new_copy(from, to);
        self.parts[mutator].push(Step::Copy(copy));
    }

    /// Adds copies from `from`, whose last slot holds `value` or null as each reads it.
    pub fn source_race(&mut self, mutator: usize, from: Slots, to: &[Slots], value: Ref) {
        let last = from.len() - 1;
        for &slots in to.iter().chain([&from]) {
            self.expect(slots.at(last).into(), [value]);
        }
        let copies = to.iter().map(|&to| self.new_copy(from, to)).collect();
        let race = SourceRace { copies, slot: from.at(last), value };
        self.parts[mutator].push(Step::SourceRace(race));
    }

    fn new_copy(&mut self, from: Slots, to: Slots) -> ArrayCopy {
        ArrayCopy { holder: self.holder(to), from, to, polls: self.rng.one_in(4) }
    }

    pub fn clean_race(&mut self, mutator: usize, clean_race: CleanRace) {
        clean_race.values.iter().for_each(|&value| self.expect(clean_race.slot.into(), [value]));
        self.parts[mutator].push(Step::CleanRace(clean_race));
    }

    /// Perhaps adds a poll, and perhaps something that disturbs the mutator more.
    pub fn interrupt(&mut self, mutator: usize) {
        let part = &mut self.parts[mutator];
        if self.rng.one_in(self.poll_odds) {
            part.push(Step::Poll);
        }
        if self.rng.one_in(self.interruption_odds) {
            part.push(match self.rng.below(32) {
                0 => Step::Pause,
                1..3 if self.scans_roots => {
                    Step::ScanRoots(draw_collection_set(self.heap, &mut self.rng))
                }
                3 => Step::NewThread,
                4..6 => Step::Yield,
                6..9 => Step::Block,
                9..20 => Step::NewHandle,
                _ => Step::NewScope,
            });
        }
    }

    /// Whether an earlier write has the same card and target.
    pub fn would_repeat(&self, slot: Slot, value: Ref) -> bool {
        self.entry(slot, value).is_some_and(|entry| self.called_for.contains(&entry))
    }

    /// The first of the sorted entries `held` that no write calls for, or that comes twice.
    /// `names` has, for each target, the region that its set is read as.
    pub fn first_uncalled_for(&self, held: &[Entry], names: &[Region]) -> Option<Entry> {
        let named = |&entry: &Entry| Entry { target: names[entry.target.index()], ..entry };
        let called_for: FxHashSet<Entry> = self.called_for.iter().map(named).collect();
        let repeated = || held.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]);
        held.iter().copied().find(|entry| !called_for.contains(entry)).or_else(repeated)
    }

    pub fn written(&self) -> impl Iterator<Item = Slot> {
        self.written.iter().flat_map(|slots| slots.iter())
    }

    fn expect(&mut self, slots: Slots, values: impl IntoIterator<Item = Ref>) {
        self.heap.declare(slots);
        self.written.push(slots);
        for (slot, value) in slots.iter().zip(values) {
            self.called_for.extend(self.entry(slot, value));
        }
    }

    fn entry(&self, slot: Slot, value: Ref) -> Option<Entry> {
        let slot = self.heap.geometry().address_of(slot.0);
        required_entry(self.heap, slot, self.heap.address(value)?)
    }
}
