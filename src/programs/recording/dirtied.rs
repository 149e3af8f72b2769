//! The cards that G1's barrier dirties in one interval, if nothing refines them.

use rustc_hash::FxHashMap;

use super::{Ending, Header, Origin};

pub(crate) struct Dirtied {
    header: Header,
    /// The site that was first to mark each card. Young cards are among them until the end.
    cards: FxHashMap<u64, u32>,
}

impl Dirtied {
    pub fn new(header: &Header) -> Self {
        Self { header: header.clone(), cards: FxHashMap::default() }
    }

    #[inline]
    pub fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) {
        if value.is_some_and(|value| value ^ slot >= self.header.region_size) {
            self.mark(origin, slot);
        }
    }

    /// A copy dirties its whole range, whatever it copies.
    pub fn copy(&mut self, origin: Origin, first_slot: u64, len: usize) {
        let Some(last) = len.checked_sub(1) else { return };
        let (size, last) = (self.header.card_size, self.header.element(first_slot, last));
        (first_slot / size..=last / size).for_each(|card| self.mark(origin, card * size));
    }

    #[inline]
    fn mark(&mut self, origin: Origin, slot: u64) {
        if !origin.elided {
            let card = slot >> self.header.card_size.trailing_zeros();
            self.cards.entry(card).or_insert(origin.site);
        }
    }

    /// Ends the interval, and gives the site that dirtied each of its cards.
    pub fn finish(&mut self, ending: &Ending) -> impl Iterator<Item = u32> {
        let header = &self.header;
        std::mem::take(&mut self.cards).into_iter().filter_map(move |(card, site)| {
            ending.kind(header.region_of(card * header.card_size)).is_source().then_some(site)
        })
    }
}
