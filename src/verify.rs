//! An independent check of the remembered sets against the heap.
//!
//! It shares no filter or scan code with the pipeline, and works in byte addresses where the
//! pipeline works in shifted words, so that the two do not make the same mistake.

use std::fmt;

use crate::Pause;
use crate::barrier::Protocol;
use crate::heap::{Card, CardState, Heap, Ref, Region, RegionKind, WORD};
use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;

/// A report keeps this many findings of each kind, and counts the rest.
const EXAMPLES: usize = 8;

/// What [`Pause::verify`] found. It displays as a message for the user.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The entries in the sets.
    pub entries: usize,
    /// The number of entries that the heap calls for and the sets lack.
    pub lost: usize,
    /// The first few of them.
    pub losses: Vec<Loss>,
    /// The number of cards that are still marked though nothing is pending. The barrier would
    /// pass over the next store to one, so each is a loss in waiting.
    pub stranded: usize,
    /// The first few of them.
    pub stranded_cards: Vec<Card>,
}

/// A reference whose card is not in its target's set.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Loss {
    /// The slot's address.
    pub slot: u64,
    /// The address that it points to.
    pub value: u64,
    /// The entry that is missing.
    pub entry: Entry,
    /// The state of the card: `clean`, `dirty`, `deferred` or `young`.
    pub card_state: &'static str,
}

impl Report {
    /// Whether nothing is lost or stranded.
    pub fn is_clean(&self) -> bool {
        self.lost == 0 && self.stranded == 0
    }

    fn absorb(&mut self, other: Self) {
        self.lost += other.lost;
        self.losses.extend(other.losses);
        self.losses.truncate(EXAMPLES);
        self.stranded += other.stranded;
        self.stranded_cards.extend(other.stranded_cards);
        self.stranded_cards.truncate(EXAMPLES);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { entries, lost, stranded, .. } = self;
        write!(formatter, "{entries} entries held, {lost} lost, {stranded} cards stranded")?;
        for Loss { slot, value, entry: Entry { card, target }, card_state } in &self.losses {
            write!(
                formatter,
                "\n  slot {slot} points to {value}, but card {card} ({card_state}) is not in the \
                 set of target region {target}"
            )?;
        }
        for card in &self.stranded_cards {
            write!(formatter, "\n  card {card} is marked but in no queue")?;
        }
        Ok(())
    }
}

/// The entry that the contract requires for a write of `value` into `slot`, both byte addresses.
pub(crate) fn required_entry(heap: &Heap, slot: u64, value: u64) -> Option<Entry> {
    let geometry = heap.geometry();
    let region_of = |address| Region((address / geometry.region_size()) as u32);
    let source = region_of(slot);
    let mut target = region_of(value);
    while heap.kind(target) == RegionKind::Continuation {
        target.0 -= 1;
    }
    let is_filtered = source == target || heap.kind(source) == RegionKind::Young;
    let has_set = heap.tracks_old || heap.kind(target) != RegionKind::Old;
    (has_set && !is_filtered)
        .then_some(Entry { card: Card((slot / geometry.card_size()) as u32), target })
}

impl Pause<'_> {
    /// Walks the heap in parallel, and checks that the sets hold every reference that they should.
    pub fn verify(&self) -> Report {
        self.verify_entries(&self.sorted_entries())
    }

    /// Every entry of every set, by card and then by target.
    pub(crate) fn sorted_entries(&self) -> Vec<Entry> {
        let mut keys = Vec::new();
        let regions = self.refinery.heap.geometry().all_regions();
        self.read(regions, |entry| {
            keys.push(u64::from(entry.card.0) << 32 | u64::from(entry.target.0))
        });
        self.refinery.pool.sort(&mut keys);
        keys.into_iter()
            .map(|key| Entry { card: Card((key >> 32) as u32), target: Region(key as u32) })
            .collect()
    }

    pub(crate) fn verify_entries(&self, sorted: &[Entry]) -> Report {
        let heap = &self.refinery.heap;
        let in_use = |region: &Region| {
            !matches!(heap.kind(*region), RegionKind::Free | RegionKind::Young)
                && !heap.used_words(*region).is_empty()
        };
        let sources: Vec<Region> = heap.geometry().all_regions().filter(in_use).collect();
        let reports = self.refinery.pool.map(&sources, |&source| {
            let mut report = Report::default();
            self.find_losses(source, sorted, &mut report);
            self.find_stranded(source, &mut report);
            report
        });
        let mut total = Report { entries: sorted.len(), ..Report::default() };
        reports.into_iter().for_each(|report| total.absorb(report));
        total
    }

    fn find_losses(&self, source: Region, sorted: &[Entry], report: &mut Report) {
        let heap = &self.refinery.heap;
        let mut card = None;
        let (mut held, mut lost): (&[Entry], Vec<Region>) = (&[], Vec::new());
        let mut ahead = &sorted
            [sorted.partition_point(|entry| heap.geometry().region_of(entry.card) < source)..];
        for_each_reference(heap, source, |slot, value| {
            let Some(entry) = required_entry(heap, slot, value) else { return };
            if card.replace(entry.card) != Some(entry.card) {
                ahead = &ahead[ahead.iter().take_while(|other| other.card < entry.card).count()..];
                held = &ahead[..ahead.iter().take_while(|other| other.card == entry.card).count()];
                lost.clear();
            }
            if held.binary_search(&entry).is_err() && !lost.contains(&entry.target) {
                lost.push(entry.target);
                report.lost += 1;
                if report.losses.len() < EXAMPLES {
                    let card_state = self.state_at(slot).name();
                    report.losses.push(Loss { slot, value, entry, card_state });
                }
            }
        });
    }

    fn find_stranded(&self, source: Region, report: &mut Report) {
        let geometry = self.refinery.heap.geometry();
        let first = u64::from(source.0) * geometry.region_size();
        let used = self.refinery.heap.used_words(source).len() as u64 * WORD;
        for address in (first..first + used).step_by(geometry.card_size() as usize) {
            if self.state_at(address) != CardState::CLEAN {
                report.stranded += 1;
                if report.stranded_cards.len() < EXAMPLES {
                    report.stranded_cards.push(Card((address / geometry.card_size()) as u32));
                }
            }
        }
    }

    /// The state of the card over `address`, taking a mark in either table or on any of its slots.
    fn state_at(&self, address: u64) -> CardState {
        let (marks, geometry) = (&self.refinery.marks, self.refinery.heap.geometry());
        let card_words = (geometry.card_size() / WORD) as usize;
        let index = geometry.word_at(address) as usize / card_words;
        let words = index * card_words..(index + 1) * card_words;
        if self.refinery.protocol == Protocol::SlotLog && marks.log.any_logged(words) {
            return CardState::DIRTY;
        }
        let mut states = marks.tables().iter().map(|table| table.get(index));
        states.find(|&state| state != CardState::CLEAN).unwrap_or(CardState::CLEAN)
    }
}

/// Visits the address and the value of each slot in `region` that is not null, ascending.
fn for_each_reference(heap: &Heap, region: Region, mut visit: impl FnMut(u64, u64)) {
    let words = heap.used_words(region);
    for first in (words.start / 64 * 64..words.end).step_by(64) {
        let slot_bits = heap.slot_bits()[first / 64].load(Relaxed);
        if slot_bits == 0 {
            continue;
        }
        for word in words.start.max(first)..words.end.min(first + 64) {
            if slot_bits >> (word % 64) & 1 == 1
                && let Some(value) = heap.address(Ref(heap.words()[word].load(Relaxed)))
            {
                visit(heap.geometry().address_of(word as u32), value);
            }
        }
    }
}
