//! Streams of stores that other crates write, and add to a [`Registry`](crate::cli::Registry).

use std::sync::Arc;

use super::layout::Layout;
use super::stream::{BLOCK_LEN, Block, Stream, Write};
use super::{DEFAULT_OBJECT, REFINED_STORES, Recipe, Settings, Shape};
use crate::heap::{Ref, RegionKind, Slot, Slots};
use crate::{Error, Result};

/// A stream of stores for each mutator, into a heap in which nothing moves.
pub trait StreamWorkload: Sized + Send + Sync + 'static {
    /// The name on the command line and in results.
    const NAME: &'static str;
    /// One line for `cardmark list`.
    const DESCRIPTION: &'static str;
    /// The stores of a round, unless `--stores` is given.
    const STORES: u64 = REFINED_STORES;
    /// The size of its objects, unless `--object` is given: a power of two, which is cut down to the
    /// region size. A barrier is told that the aligned block of this size holds the slot.
    const OBJECT_BYTES: u64 = DEFAULT_OBJECT;

    /// Lays the heap out.
    ///
    /// # Errors
    /// If the settings do not suit it.
    fn new(heap: &mut HeapPlan, settings: &Settings) -> Result<Self>;

    /// One mutator's stores. They must be the same on every call, since the checks go through them
    /// too. They are drawn inside the timed span, 512 at a time, and begin again if they end.
    fn stores(&self, mutator: usize) -> impl Iterator<Item = (Slot, Ref)> + Send + use<Self>;
}

/// A heap that grows a run of regions at a time.
pub struct HeapPlan(Layout);

impl HeapPlan {
    /// Adds `count` regions in which every word is a slot. Humongous ones are one target.
    ///
    /// # Errors
    /// If there are none, they are free or continuations, or the heap would be past its limits.
    pub fn add(&mut self, kind: RegionKind, count: u64) -> Result<Regions> {
        if count == 0 || matches!(kind, RegionKind::Free | RegionKind::Continuation) {
            return Err(Error::Invalid(format!("a workload cannot add {count} {kind} regions")));
        }
        let is_one_object = kind == RegionKind::Humongous;
        let mut words = self.0.regions(kind, 1)?;
        let rest = if is_one_object { RegionKind::Continuation } else { kind };
        if count > 1 {
            words.len += self.0.regions(rest, count - 1)?.len;
        }
        Ok(Regions { slots: self.0.slots(words), is_one_object })
    }
}

/// Adjacent regions of a [`HeapPlan`].
#[derive(Clone, Copy, Debug)]
pub struct Regions {
    slots: Slots,
    is_one_object: bool,
}

impl Regions {
    /// All their words.
    #[inline]
    pub fn slots(self) -> Slots {
        self.slots
    }

    /// A reference to the object at word `index`.
    ///
    /// # Panics
    /// If there is no such word.
    #[inline]
    pub fn object(self, index: usize) -> Ref {
        let word = self.slots.at(index);
        Ref(if self.is_one_object { self.slots.first } else { word.0 })
    }
}

pub(crate) fn stream_recipe<W: StreamWorkload>() -> Recipe {
    Recipe {
        name: W::NAME,
        description: W::DESCRIPTION,
        build: |shape| {
            const { assert!(W::OBJECT_BYTES.is_power_of_two()) };
            let object = shape.object.or(Some(W::OBJECT_BYTES.min(shape.region)));
            let mut heap = HeapPlan(Layout::new(&Shape { object, ..*shape })?);
            let workload = Arc::new(W::new(&mut heap, &Settings::of(shape))?);
            if let Some(idle) = (0..shape.mutators).find(|&it| workload.stores(it).next().is_none())
            {
                anyhow::bail!("it has no stores for mutator {idle}");
            }
            heap.0.finish(W::STORES, move |mutator| {
                let workload = Arc::clone(&workload);
                let stores = std::iter::repeat_with(move || workload.stores(mutator)).flatten();
                Drawn { stores, block: Vec::with_capacity(BLOCK_LEN) }
            })
        },
    }
}

struct Drawn<I> {
    stores: I,
    block: Vec<Write>,
}

impl<I: Iterator<Item = (Slot, Ref)> + Send> Stream for Drawn<I> {
    fn next_block(&mut self) -> Block<'_> {
        let stores = self.stores.by_ref().take(BLOCK_LEN);
        self.block.clear();
        self.block.extend(stores.map(|(slot, value)| Write { slot, value }));
        Block::Stores(&self.block)
    }
}
