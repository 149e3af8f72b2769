//! Moves the regions that a log touches, wherever they lie in 64 bits, into one small heap.
//!
//! An address keeps its offset in its region, and so its card and its neighbours. A region that
//! is partly young, by ranges or by its objects' ages, becomes two.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use crate::heap::{Geometry, RegionKind};
use crate::programs::recording::Header;

pub(super) struct Packing {
    region_size: u64,
    card_size: u64,
    /// The addresses at which the kind changes, and whether it becomes young. It starts as old.
    boundaries: BTreeMap<u64, bool>,
    /// The packed region of each raw one's young part, and of its old part.
    regions: FxHashMap<(u64, bool), u32>,
    kinds: Vec<RegionKind>,
    lowest: u64,
    highest: u64,
}

impl Packing {
    pub fn new(header: &Header) -> Self {
        Self {
            region_size: header.region_size,
            card_size: header.card_size,
            boundaries: BTreeMap::new(),
            regions: FxHashMap::default(),
            kinds: Vec::new(),
            lowest: u64::MAX,
            highest: 0,
        }
    }

    /// Makes a range young or old, for the addresses that are placed from now on.
    pub fn assign(&mut self, range: Range<u64>, kind: RegionKind) {
        let is_young_after = self.is_young(range.end);
        self.boundaries.extract_if(range.clone(), |_, _| true).for_each(drop);
        self.boundaries.insert(range.start, kind == RegionKind::Young);
        self.boundaries.insert(range.end, is_young_after);
    }

    /// Regions are numbered as they first appear, so that one pass is enough. The ranges say
    /// whether the address is young, unless the caller does.
    #[inline]
    pub fn place(&mut self, address: u64, is_young: Option<bool>) -> Result<u64> {
        (self.lowest, self.highest) = (self.lowest.min(address), self.highest.max(address));
        let is_young = is_young.unwrap_or_else(|| self.is_young(address));
        let key = (address >> self.region_size.trailing_zeros(), is_young);
        let region = match self.regions.get(&key) {
            Some(&region) => region,
            None => self.add_region(key)?,
        };
        Ok(u64::from(region) * self.region_size + self.offset(address))
    }

    /// Places an object and its slot. An object that reaches over regions is one in each of them.
    #[inline]
    pub fn place_field(
        &mut self,
        holder: u64,
        slot: u64,
        is_young: Option<bool>,
    ) -> Result<(u64, u64)> {
        let placed = self.place(slot, is_young)?;
        Ok((placed - (slot - holder).min(self.offset(slot)), placed))
    }

    pub fn kinds(&self) -> &[RegionKind] {
        &self.kinds
    }

    /// The raw addresses that have been placed lie in this.
    pub fn span(&self) -> Range<u64> {
        self.lowest..self.highest.saturating_add(1)
    }

    pub fn is_young(&self, address: u64) -> bool {
        self.boundaries.range(..=address).next_back().is_some_and(|(_, &is_young)| is_young)
    }

    fn offset(&self, address: u64) -> u64 {
        address & (self.region_size - 1)
    }

    #[cold]
    fn add_region(&mut self, key @ (_, is_young): (u64, bool)) -> Result<u32> {
        let region = self.kinds.len();
        Geometry::new(self.region_size, self.card_size, region + 1).with_context(|| {
            let remedy = match region {
                Geometry::MAX_REGIONS => "a larger --region may need fewer",
                _ => "a smaller --region packs tighter",
            };
            format!("the regions so far would fit no heap ({remedy})")
        })?;
        self.kinds.push(if is_young { RegionKind::Young } else { RegionKind::Old });
        self.regions.insert(key, region as u32);
        Ok(region as u32)
    }
}
