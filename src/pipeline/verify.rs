//! An independent check of the remembered sets, and of a root scan, against the heap.
//!
//! It shares no filter or scan code with the pipeline, and works in byte addresses where the
//! pipeline works in shifted words, so that the two do not make the same mistake.

use std::fmt;

use crate::Pause;
use crate::heap::{
    Card, CardState, Heap, Ref, References, Region, RegionKind, Slot, Tracking, WORD,
};
use crate::remset::{Entry, Group, RegionSet};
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
    /// The state that the card is in.
    pub card_state: CardState,
}

impl Report {
    /// Whether nothing is lost or stranded.
    pub fn is_clean(&self) -> bool {
        self.lost == 0 && self.stranded == 0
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
    let has_set = heap.tracking(target) == Tracking::Complete;
    (has_set && !is_filtered)
        .then_some(Entry { card: Card((slot / geometry.card_size()) as u32), target })
}

impl Pause<'_> {
    /// Walks the heap in parallel, and checks that the sets hold every reference that they should.
    /// Call it after a [drain](Pause::drain).
    pub fn verify(&self) -> Report {
        let (heap, geometry) = (&self.refinery.heap, self.refinery.heap.geometry());
        let sources = sources_in_use(heap);
        let names = self.set_names();
        self.refinery.groups.iter().for_each(|groups| check_sharing(heap, groups.group, &names));
        let mut needs = self.refinery.pool.map(&sources, |&source| Needs::of(heap, source, &names));
        let mut by_region: Vec<Option<&mut Needs>> = geometry.all_regions().map(|_| None).collect();
        for (source, needs) in sources.iter().zip(&mut needs) {
            by_region[source.index()] = Some(needs);
        }
        // The sets are only streamed, since coarse ones can stand for far more than fits in memory.
        let mut report = Report::default();
        self.read(geometry.all_regions(), |entry| {
            report.entries += 1;
            if let Some(Some(needs)) = by_region.get_mut(geometry.region_of(entry.card).index()) {
                needs.tick_off(entry);
            }
        });
        for need in needs.iter().flat_map(|needs| &needs.needs).filter(|need| !need.is_met) {
            report.lost += 1;
            if report.losses.len() < EXAMPLES {
                report.losses.push(self.describe(need));
            }
        }
        let stranded = self.refinery.pool.map(&sources, |&source| self.stranded_cards(source));
        report.stranded = stranded.iter().map(Vec::len).sum();
        report.stranded_cards = stranded.into_iter().flatten().take(EXAMPLES).collect();
        report
    }

    /// The roots of `collection_set` by a walk of the heap, ascending: what
    /// [`Pause::scan_roots`] must find.
    pub fn roots(&self, collection_set: &[Region]) -> Vec<Slot> {
        let targets = self.region_set(collection_set.iter().copied());
        let geometry = self.refinery.heap.geometry();
        let mut roots = self.slots_into(&targets);
        roots.retain(|slot| !targets.contains(geometry.region_at(slot.index())));
        roots
    }

    /// The slots of regions that are not young which point into `targets`, ascending.
    pub(crate) fn slots_into(&self, targets: &RegionSet) -> Vec<Slot> {
        let (heap, geometry) = (&self.refinery.heap, self.refinery.heap.geometry());
        let slots_of = |&source: &Region| {
            let mut slots = Vec::new();
            for_each_reference(heap, source, |slot, value| {
                if targets.contains(Region((value / geometry.region_size()) as u32)) {
                    slots.push(Slot(geometry.word_at(slot)));
                }
            });
            slots
        };
        self.refinery.pool.map(&sources_in_use(heap), slots_of).concat()
    }

    /// Every entry of every set, by card and then by target.
    #[cfg(any(feature = "cli", cardmark_loom))]
    pub(crate) fn sorted_entries(&self) -> Vec<Entry> {
        let mut keys = Vec::new();
        let regions = self.refinery.heap.geometry().all_regions();
        self.read(regions, |entry| {
            keys.push(u64::from(entry.card.0) << 32 | u64::from(entry.target.0))
        });
        keys.sort_unstable();
        keys.into_iter()
            .map(|key| Entry { card: Card((key >> 32) as u32), target: Region(key as u32) })
            .collect()
    }

    fn describe(&self, need: &Need) -> Loss {
        let heap = &self.refinery.heap;
        let slot = u64::from(need.slot) * WORD;
        let value =
            heap.address(heap.load(Slot(heap.geometry().word_at(slot)))).unwrap_or_default();
        Loss { slot, value, entry: need.entry, card_state: self.state_at(slot) }
    }

    fn stranded_cards(&self, source: Region) -> Vec<Card> {
        let geometry = self.refinery.heap.geometry();
        let first = u64::from(source.0) * geometry.region_size();
        let used = self.refinery.heap.used_words(source).len() as u64 * WORD;
        let cards = (first..first + used).step_by(geometry.card_size() as usize);
        let marked = cards.filter(|&address| self.state_at(address) != CardState::CLEAN);
        marked.map(|address| Card((address / geometry.card_size()) as u32)).collect()
    }

    /// The state of the card over `address`, taking any mark on it or on any of its slots.
    fn state_at(&self, address: u64) -> CardState {
        let geometry = self.refinery.heap.geometry();
        let card_words = (geometry.card_size() / WORD) as usize;
        let first = geometry.word_at(address) as usize / card_words * card_words;
        self.refinery.protocol.state(first..first + card_words)
    }
}

fn sources_in_use(heap: &Heap) -> Vec<Region> {
    let in_use = |region: &Region| {
        !matches!(heap.kind(*region), RegionKind::Free | RegionKind::Young)
            && !heap.used_words(*region).is_empty()
    };
    heap.geometry().all_regions().filter(in_use).collect()
}

/// Holds `names`, which come from the sets themselves, to what `group` allows. A region that is free
/// for a while may keep its set.
fn check_sharing(heap: &Heap, group: Group, names: &[Region]) {
    let mut firsts = vec![None; names.len()];
    for region in heap.geometry().all_regions().filter(|&it| heap.kind(it) != RegionKind::Free) {
        let first = *firsts[names[region.index()].index()].get_or_insert(region);
        let may_share = match (heap.kind(first), heap.kind(region), group) {
            (RegionKind::Young, RegionKind::Young, _) => true,
            (RegionKind::Old, RegionKind::Old, Group::Old(len)) => first.0 / len == region.0 / len,
            _ => first == region,
        };
        assert!(may_share, "regions {first} and {region} share a set, but no group");
    }
}

/// An entry that the heap calls for.
struct Need {
    entry: Entry,
    /// The address, divided by 4, of the first slot that calls for it.
    slot: u32,
    is_met: bool,
}

/// All that one source region calls for.
struct Needs {
    /// By card and then by target, each once.
    needs: Vec<Need>,
    first_card: u32,
    /// Where each card's needs start, from the first card that has any, and where the last's end.
    starts: Vec<u32>,
}

impl Needs {
    /// `names` has, for each target, the region that its set is read as.
    fn of(heap: &Heap, source: Region, names: &[Region]) -> Self {
        let mut needs: Vec<Need> = Vec::new();
        for_each_reference(heap, source, |slot, value| {
            if let Some(Entry { card, target }) = required_entry(heap, slot, value)
                && let entry = (Entry { card, target: names[target.index()] })
                && needs.last().is_none_or(|last| last.entry != entry)
            {
                needs.push(Need { entry, slot: (slot / WORD) as u32, is_met: false });
            }
        });
        for card in needs.chunk_by_mut(|a, b| a.entry.card == b.entry.card) {
            card.sort_unstable_by_key(|need| (need.entry.target, need.slot));
        }
        needs.dedup_by_key(|need| need.entry);
        needs.shrink_to_fit();
        let first_card = needs.first().map_or(0, |need| need.entry.card.0);
        let mut starts = Vec::new();
        for (index, need) in (0..).zip(&needs) {
            starts.resize((need.entry.card.0 - first_card) as usize + 1, index);
        }
        starts.push(needs.len() as u32);
        Self { needs, first_card, starts }
    }

    fn tick_off(&mut self, entry: Entry) {
        let card = entry.card.0.wrapping_sub(self.first_card) as usize;
        let Some(&[start, end]) = self.starts.get(card..card + 2) else { return };
        let needs = &mut self.needs[start as usize..end as usize];
        if let Ok(index) = needs.binary_search_by_key(&entry, |need| need.entry) {
            needs[index].is_met = true;
        }
    }
}

/// Visits the address and the value of each slot in `region` that is not null, ascending.
fn for_each_reference(heap: &Heap, region: Region, mut visit: impl FnMut(u64, u64)) {
    let words = heap.used_words(region);
    if let Some(outside) = heap.outside() {
        let mut found = References::default();
        outside.read_words(heap, [words], &mut found);
        let mut found = Vec::from_iter(found.iter());
        found.sort_unstable_by_key(|&(slot, _)| slot);
        for (slot, value) in found {
            let slot = heap.geometry().address_of(outside.addresses.word(slot));
            heap.address(value).inspect(|&value| visit(slot, value));
        }
        return;
    }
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
