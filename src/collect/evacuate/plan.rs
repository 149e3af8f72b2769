//! What the threads of one evacuation share.

use std::sync::atomic::AtomicBool;

use crate::collect::space::Space;
use crate::heap::{Region, RegionKind};
use crate::pipeline::refine::{Refinery, RootScan};
use crate::sync::Mutex;

/// What becomes of a region's objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Stay,
    /// They stay, and eager reclaim wants to hear of references to them.
    Humongous,
    Survive,
    Promote,
}

impl Fate {
    #[inline(always)]
    pub(super) fn moves(self) -> bool {
        matches!(self, Self::Survive | Self::Promote)
    }
}

pub(super) struct Plan<'a> {
    pub(super) refinery: &'a Refinery,
    /// By a reference shifted right, so that null has a fate too.
    pub(super) fates: Vec<Fate>,
    /// By the same index, humongous objects that a root or a copied object refers to.
    pub(super) reached: Vec<AtomicBool>,
    pub(super) scan: &'a RootScan<'a>,
    pub(super) supply: Mutex<Supply<'a>>,
    pub(super) has_failed: AtomicBool,
}

/// Where PLABs come from.
pub(super) struct Supply<'a> {
    pub(super) space: &'a mut Space,
    /// How many more survivor regions may be taken.
    pub(super) survivor_regions: usize,
}

impl Supply<'_> {
    /// A region of `kind` with room for `words`.
    pub(super) fn open(
        &mut self,
        refinery: &Refinery,
        kind: RegionKind,
        words: usize,
    ) -> Option<Region> {
        let space = &mut *self.space;
        let is_of_kind = |&region: &Region| refinery.heap.kind(region) == kind;
        while let Some(position) = space.unfilled.iter().position(is_of_kind) {
            let region = space.unfilled.swap_remove(position);
            if space.unused(region).len() >= words {
                return Some(region);
            }
        }
        if kind == RegionKind::Old {
            return space.take(refinery, kind);
        }
        self.survivor_regions = self.survivor_regions.checked_sub(1)?;
        space.take(refinery, kind).inspect(|&region| space.survivors.push(region))
    }
}
