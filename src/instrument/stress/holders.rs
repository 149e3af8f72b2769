//! The objects that scripts say their slots are in.

use super::rng::Rng;
use crate::heap::{Heap, Region, RegionKind, Slots};

/// Fields of an object: from one, through a few cards' worth, to a large array.
const FIELDS: [u32; 6] = [1, 2, 3, 20, 200, 5000];

/// Divides each region, and each humongous object, into objects of one size for an epoch.
#[derive(Clone, Copy)]
pub(super) struct Holders {
    /// Without any, stores name no holder.
    fields: Option<u32>,
}

impl Holders {
    pub fn draw(rng: &mut Rng) -> Self {
        Self { fields: (!rng.one_in(4)).then(|| rng.pick(&FIELDS)) }
    }

    /// The object that has all of `slots`, if one does.
    pub fn of(self, heap: &Heap, slots: Slots) -> Option<Slots> {
        let (fields, geometry) = (self.fields? as usize, heap.geometry());
        let continues = |region: u32| {
            (region as usize) < geometry.regions()
                && heap.kind(Region(region)) == RegionKind::Continuation
        };
        let region = geometry.region_at(slots.first).0;
        let first = (0..=region).rev().find(|&region| !continues(region))?;
        let last = (region..).find(|&region| !continues(region + 1))?;
        let (start, end) =
            (geometry.words_of(Region(first)).start, geometry.words_of(Region(last)).end);
        let words = slots.words();
        let first = words.start - (words.start - start) % fields;
        let len = fields.min(end - first);
        (words.end <= first + len).then_some(Slots { first: first as u32, len: len as u32 })
    }
}
