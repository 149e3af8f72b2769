//! The store loops: all of the instrument that is compiled once for each barrier.
//!
//! Streams and recordings have three loops each. The plain one is timed. A second also keeps a
//! schedule and computes between stores. A small third one tells an observer of each store.

mod conduct;
mod pace;
mod programs;
mod sited;
mod stream;

pub(super) use conduct::{Conduct, Observer};
pub(crate) use programs::Observed;
pub(super) use programs::{Stock, stock};
pub(super) use sited::Recorded;

use super::placement::confined;
use crate::barrier::Barrier;
use crate::heap::Heap;
use crate::refine::Refinery;
use crate::remset::RemSet;
use crate::workload::stream::Share;
use crate::{Mutator, Options, Pipeline, Result};

/// All that a pipeline needs, but for its heap.
pub(super) struct Fittings {
    pub sets: Box<dyn RemSet>,
    pub options: Options,
    /// One for each refiner, or none if they are not pinned.
    pub refiner_cpus: Vec<usize>,
}

/// A pipeline, with its barrier erased.
pub(super) trait Stage {
    fn refinery(&self) -> &Refinery;

    fn player(&self) -> Box<dyn Player>;
}

/// A mutator, with its barrier erased.
pub(super) trait Player: Send {
    fn play_share(&mut self, share: Share<'_>, conduct: &mut Conduct) -> Result<()>;

    fn play_part(&mut self, part: Recorded<'_>, conduct: &mut Conduct) -> Result<()>;
}

pub(super) type Open = fn(Heap, Fittings) -> Result<Box<dyn Stage>>;

pub(super) fn open<B: Barrier>(heap: Heap, fittings: Fittings) -> Result<Box<dyn Stage>> {
    Ok(Box::new(start::<B>(heap, fittings)?))
}

fn start<B: Barrier>(heap: Heap, fittings: Fittings) -> Result<Pipeline<B>> {
    let Fittings { sets, options, refiner_cpus } = fittings;
    let unpinned = Options { refiners: options.refiners - refiner_cpus.len(), ..options };
    let mut pipeline = Pipeline::with_sets(heap, sets, &unpinned)?;
    for cpu in refiner_cpus {
        confined(&[cpu], || pipeline.add_worker())??;
    }
    Ok(pipeline)
}

impl<B: Barrier> Stage for Pipeline<B> {
    fn refinery(&self) -> &Refinery {
        &self.shared.refinery
    }

    fn player(&self) -> Box<dyn Player> {
        Box::new(self.mutator())
    }
}

impl<B: Barrier> Player for Mutator<B> {
    fn play_share(&mut self, share: Share<'_>, conduct: &mut Conduct) -> Result<()> {
        stream::play(self, share, conduct)
    }

    fn play_part(&mut self, part: Recorded<'_>, conduct: &mut Conduct) -> Result<()> {
        sited::play(self, part, conduct)
    }
}
