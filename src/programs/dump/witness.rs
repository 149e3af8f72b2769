//! What each region's set must hold, derived a second time from a dump's references.
//!
//! It shares no filter, arithmetic or table with the derivation that feeds the sets.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::heap::{Card, Region};
use crate::remset::Entry;

pub(super) struct Builder {
    region: u64,
    card: u64,
    sources: IndexSet<u64, FxBuildHasher>,
    /// By target. Until the end, a card is numbered as if regions lay in the order of `sources`.
    cards: FxHashMap<u64, Vec<u32>>,
}

impl Builder {
    pub fn new(region: u64, card: u64) -> Self {
        Self { region, card, sources: IndexSet::default(), cards: FxHashMap::default() }
    }

    #[inline]
    pub fn add(&mut self, slot: u64, value: u64) {
        let Self { region, card, .. } = *self;
        let (source, target) = (slot / region, value / region);
        if source == target {
            return;
        }
        let place = self.sources.insert_full(source).0 as u64;
        let card = (place * (region / card) + slot % region / card) as u32;
        let cards = self.cards.entry(target).or_default();
        if cards.last() != Some(&card) {
            if cards.len() == cards.capacity() {
                cards.sort_unstable();
                cards.dedup();
                cards.reserve_exact(cards.len() / 2);
            }
            cards.push(card);
        }
    }

    /// `regions` has the address of each region in use over `size`, ascending. That is a multiple
    /// of the size that the references were added under.
    pub fn finish(self, size: u64, regions: &[u64]) -> Witness {
        let Self { region, card, sources, cards } = self;
        let index = |address: u64| {
            regions
                .binary_search(&(address / size))
                .expect("the derivations agree on the regions in use")
        };
        let place = |source: &u64| (index(source * region), source * region % size / card);
        let places: Vec<(usize, u64)> = sources.iter().map(place).collect();
        let mut sets = vec![Vec::new(); regions.len()];
        for (target, cards) in cards {
            let target = index(target * region);
            let renumber = |number: u32| {
                let (source, first) = places[(u64::from(number) / (region / card)) as usize];
                let offset = first + u64::from(number) % (region / card);
                (source != target).then_some((source as u64 * (size / card) + offset) as u32)
            };
            sets[target].extend(cards.into_iter().filter_map(renumber));
        }
        Witness::distinct(sets)
    }
}

/// The cards in each region's set, ascending.
pub(crate) struct Witness {
    sets: Vec<Box<[u32]>>,
}

/// Entries of some kind: how many, and one of them.
#[derive(Default)]
pub(crate) struct Differences {
    pub count: u64,
    pub example: Option<Entry>,
}

impl Differences {
    fn add(&mut self, entry: Entry) {
        self.count += 1;
        self.example.get_or_insert(entry);
    }
}

impl Witness {
    /// The number of entries in each region's set.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        self.sets.iter().map(|cards| cards.len() as u64)
    }

    /// The same, with each region's cards in the set of the region that `names` has for it.
    pub fn merged(&self, names: &[Region]) -> Self {
        let mut sets = vec![Vec::new(); self.sets.len()];
        for (cards, name) in self.sets.iter().zip(names) {
            sets[name.index()].extend_from_slice(cards);
        }
        Self::distinct(sets)
    }

    fn distinct(sets: Vec<Vec<u32>>) -> Self {
        let distinct = |mut cards: Vec<u32>| {
            cards.sort_unstable();
            cards.dedup();
            cards.into()
        };
        Self { sets: sets.into_iter().map(distinct).collect() }
    }

    /// The entries that `read` leaves out, and those that it adds or repeats.
    pub fn compare(&self, read: impl FnOnce(&mut dyn FnMut(Entry))) -> [Differences; 2] {
        let mut seen: Vec<_> = self.sets.iter().map(|cards| vec![false; cards.len()]).collect();
        let [mut lost, mut added] = [(); 2].map(|()| Differences::default());
        // Sets are read in runs, so the last entry's place mostly spares a search.
        let mut at = 0;
        read(&mut |entry| {
            let Some(cards) = self.sets.get(entry.target.index()) else { return added.add(entry) };
            let card = entry.card.0;
            let fits = |at: usize| {
                at <= cards.len()
                    && cards[..at].last().is_none_or(|&before| before < card)
                    && cards.get(at).is_none_or(|&after| card <= after)
            };
            if !fits(at) {
                at = if fits(at + 1) { at + 1 } else { cards.partition_point(|&it| it < card) };
            }
            let is_wanted = cards.get(at) == Some(&card);
            if !is_wanted || std::mem::replace(&mut seen[entry.target.index()][at], true) {
                added.add(entry);
            }
        });
        for (target, (cards, seen)) in (0..).zip(self.sets.iter().zip(seen)) {
            for (&card, _) in cards.iter().zip(seen).filter(|(_, is_seen)| !is_seen) {
                lost.add(Entry { card: Card(card), target: Region(target) });
            }
        }
        [lost, added]
    }
}
