//! Scripts that are made to lose entries.
//!
//! Each scenario has cards of its own, and gives each of their targets a single slot. Whatever it
//! loses therefore stays lost until the check.

use anyhow::Result;

use super::rng::Rng;
use super::script::{CleanRace, Script, ScriptSource};
use crate::Options;
use crate::heap::RegionKind::{Continuation, Free, Humongous, Old, Young};
use crate::heap::{Geometry, Heap, Ref, Slot, Slots, WORD};

/// Scenarios in an epoch: from too few to fill a buffer, to enough for several batches.
const SCENARIOS: [u64; 4] = [16, 128, 512, 1024];

/// Steps of computation past which an epoch is cut short.
const MOST_WORK: u64 = 10_000_000;

/// The regions of the humongous object.
const HUMONGOUS: u64 = 3;

/// The bytes of young slots that copies read from.
const STAGING: u64 = 64 << 10;

/// The slots that a copy takes in its first card, and in its last.
const LONGEST_END: u64 = 24;

/// One copy in this many has its source changed under it, which takes a thread.
const SOURCE_RACE_ODDS: u64 = 32;

/// The copies that are made meanwhile.
const RACED_COPIES: usize = 8;

/// A race's values, and the most cards that it dirties to get a refiner started.
const RACE_VALUES: u64 = 64;
const LONGEST_LEAD: usize = 16;

/// A heap with every kind of region. In order: the old sources, a humongous object, a free
/// region, the targets, of which every other one is young, and young regions for staging.
#[derive(Clone, Copy)]
pub(super) struct HeapLayout {
    pub region: u64,
    pub card: u64,
    pub sources: u64,
    pub targets: u64,
}

impl HeapLayout {
    pub fn new_heap(self) -> Result<Heap> {
        Geometry::check_sizes(self.region, self.card)?;
        let regions = (self.staging() / self.region + STAGING.div_ceil(self.region)) as usize;
        let geometry = Geometry::new(self.region, self.card, regions)?;
        let mut kinds = vec![Old; self.sources as usize];
        kinds.extend([Humongous, Continuation, Continuation, Free]);
        kinds.extend([Young, Old].iter().cycle().take(self.targets as usize));
        kinds.resize(regions, Young);
        Ok(Heap::new(geometry, &kinds)?)
    }

    fn first_target(self) -> u64 {
        self.sources + HUMONGOUS + 1
    }

    fn staging(self) -> u64 {
        (self.first_target() + self.targets).saturating_mul(self.region)
    }

    fn source_cards(self) -> u64 {
        (self.sources + HUMONGOUS) * (self.region / self.card)
    }

    fn card_slots(self) -> u64 {
        self.card / WORD
    }

    /// The sets that a reference can belong in.
    fn objects(self) -> u64 {
        self.sources + 1 + self.targets
    }

    /// An address in the region, or the humongous object, that has set number `object`.
    fn address_in(self, object: u64, rng: &mut Rng) -> u64 {
        let (first, regions) = match object.checked_sub(self.sources) {
            None => (object, 1),
            Some(0) => (object, HUMONGOUS),
            Some(target) => (self.first_target() + target - 1, 1),
        };
        first * self.region + biased_to_ends(regions * self.region / WORD, rng) * WORD
    }
}

/// A number below `bound` that is often the first or the last.
fn biased_to_ends(bound: u64, rng: &mut Rng) -> u64 {
    let any = rng.below(bound);
    rng.pick(&[0, bound - 1, any, any])
}

pub(super) struct Scenarios {
    layout: HeapLayout,
    mutators: usize,
    most_scenarios: u64,
    /// The dirty cards that it takes to start a refiner, if a race can wait for that many.
    lead: Option<usize>,
}

impl Scenarios {
    /// `refining` has the options of a pipeline that refines between pauses.
    pub fn new(layout: HeapLayout, mutators: usize, work: u32, refining: Option<&Options>) -> Self {
        let lead = refining.and_then(|it| Some(it.backlog?.saturating_add(it.buffer)));
        let most_scenarios = MOST_WORK / u64::from(work).max(1);
        Self { layout, mutators, most_scenarios, lead: lead.filter(|&lead| lead <= LONGEST_LEAD) }
    }
}

impl ScriptSource for Scenarios {
    fn write(&mut self, script: &mut Script<'_>, rng: &mut Rng) -> Result<()> {
        let (layout, scenarios) = (self.layout, rng.pick(&SCENARIOS).min(self.most_scenarios));
        let (any, wide) = (rng.below(layout.source_cards()), layout.source_cards() / scenarios);
        let border = (layout.sources + 1) * (layout.region / layout.card);
        // Neighbours share words and containers of the sets. Wide steps reach every region. And
        // work is divided between regions, even those of the humongous object.
        let (first_card, stride) =
            rng.pick(&[(any, 1), (any, wide.max(1)), (border.saturating_sub(any % 8), 1)]);
        let mut builder = ScriptBuilder {
            layout,
            mutators: self.mutators,
            first_card,
            cards_passed: 0,
            stride,
            staged: 0,
            script,
            rng,
        };
        let race_odds = builder.rng.pick(&[2, 16, 128]);
        for _ in 0..scenarios {
            let mutator = builder.rng.index(self.mutators);
            match (self.lead, builder.rng.below(8)) {
                (Some(lead), _) if builder.rng.one_in(race_odds) => {
                    builder.clean_race(mutator, lead)?
                }
                (_, 0) if builder.rng.one_in(SOURCE_RACE_ODDS) => builder.source_race(mutator)?,
                (_, 0) => builder.copy(mutator)?,
                (_, 1..4) => builder.shared_card()?,
                _ => builder.lone_write(mutator)?,
            }
            builder.script.interrupt(mutator);
        }
        Ok(())
    }
}

/// Builds one script. A scenario that finds no cards left adds nothing.
struct ScriptBuilder<'a, 'heap> {
    layout: HeapLayout,
    mutators: usize,
    first_card: u64,
    cards_passed: u64,
    stride: u64,
    /// The bytes of staging that are taken.
    staged: u64,
    script: &'a mut Script<'heap>,
    rng: &'a mut Rng,
}

impl ScriptBuilder<'_, '_> {
    /// One write, which the contract may filter.
    fn lone_write(&mut self, mutator: usize) -> Result<()> {
        let Some(card) = self.take_cards(1) else { return Ok(()) };
        let slot = self.slot_in(card)?;
        let value = match self.rng.below(16) {
            0 => Ref::NULL,
            1 => self.script.heap.reference(card)?,
            _ => self.values(1)?[0],
        };
        self.script.write(mutator, slot, value);
        Ok(())
    }

    /// Several writes to one card from any mutators, each with its own slot and target.
    fn shared_card(&mut self) -> Result<()> {
        let Some(card) = self.take_cards(1) else { return Ok(()) };
        let slots = self.layout.card_slots();
        let (first, count) = (self.rng.below(slots), self.rng.pick(&[2, 2, 2, 3, 4, 20]));
        for (index, value) in (first..).zip(self.values(slots.min(count))?) {
            let slot = self.script.heap.slot(card + index % slots * WORD)?;
            self.script.write(self.rng.index(self.mutators), slot, value);
        }
        Ok(())
    }

    /// Fills a young array, and copies it across a card boundary. Only its ends are not null.
    fn copy(&mut self, mutator: usize) -> Result<()> {
        let longest = self.layout.card_slots().min(LONGEST_END);
        let (head, tail) =
            (1 + biased_to_ends(longest, self.rng), 1 + biased_to_ends(longest, self.rng));
        let len = (head + tail) as usize;
        let Some((card, from)) = self.take_cards(2).zip(self.take_staging(len)?) else {
            return Ok(());
        };
        let to = self.script.heap.slots(card + self.layout.card - head * WORD, len)?;
        let mut values = vec![Ref::NULL; len];
        for (end, value) in [0, len - 1].into_iter().zip(self.values(2)?) {
            values[end] = value;
            self.script.write(mutator, from.at(end), value);
        }
        self.script.copy(mutator, from, to, values);
        Ok(())
    }

    /// Copies a young array of nulls into several cards, as its last slot changes.
    fn source_race(&mut self, mutator: usize) -> Result<()> {
        let len = 1 + biased_to_ends(self.layout.card_slots().min(LONGEST_END), self.rng) as usize;
        let Some(from) = self.take_staging(len)? else { return Ok(()) };
        let cards: Vec<_> = (0..RACED_COPIES).filter_map(|_| self.take_cards(1)).collect();
        let to = cards.into_iter().map(|card| self.script.heap.slots(card, len));
        let (to, value) = (to.collect::<Result<Vec<_>, _>>()?, self.values(1)?[0]);
        self.script.source_race(mutator, from, &to, value);
        Ok(())
    }

    /// Young slots that no other scenario has.
    fn take_staging(&mut self, len: usize) -> Result<Option<Slots>> {
        let start = self.layout.staging() + self.staged;
        self.staged += len as u64 * WORD;
        Ok((self.staged <= STAGING).then(|| self.script.heap.slots(start, len)).transpose()?)
    }

    /// Dirties a card, then enough others to start a refiner, then races the clean of the first.
    fn clean_race(&mut self, mutator: usize, lead: usize) -> Result<()> {
        let Some(card) = self.take_cards(1) else { return Ok(()) };
        let (slot, values) = (self.slot_in(card)?, self.values(RACE_VALUES)?);
        self.mark(mutator, slot, values[0]);
        for _ in 1..lead {
            let Some(card) = self.take_cards(1) else { break };
            let other = self.slot_in(card)?;
            self.mark(mutator, other, values[0]);
        }
        let (slow_stores, polls) = (self.rng.pick(&[4, 16, 48]), self.rng.one_in(4));
        self.script.clean_race(
            mutator,
            CleanRace { holder: self.script.holder(slot.into()), slot, values, slow_stores, polls },
        );
        Ok(())
    }

    /// Two stores, since the first may be queued as a note. The second then marks the card.
    fn mark(&mut self, mutator: usize, slot: Slot, value: Ref) {
        (0..2).for_each(|_| self.script.write(mutator, slot, value));
    }

    /// The address of `count` adjacent cards that no other scenario has.
    fn take_cards(&mut self, count: u64) -> Option<u64> {
        let (all, passed) = (self.layout.source_cards(), self.cards_passed);
        let card = (self.first_card + passed) % all;
        self.cards_passed += count + self.rng.below(self.stride);
        (passed.max(card) + count <= all).then_some(card * self.layout.card)
    }

    fn slot_in(&mut self, card: u64) -> Result<Slot> {
        Ok(self
            .script
            .heap
            .slot(card + biased_to_ends(self.layout.card_slots(), self.rng) * WORD)?)
    }

    /// Up to `count` references, each of which belongs in a different set.
    fn values(&mut self, count: u64) -> Result<Vec<Ref>> {
        let (layout, heap) = (self.layout, self.script.heap);
        let first = self.rng.below(layout.objects());
        let objects =
            (first..first + count.min(layout.objects())).map(|next| next % layout.objects());
        objects.map(|object| Ok(heap.reference(layout.address_in(object, self.rng))?)).collect()
    }
}
