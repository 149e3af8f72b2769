//! What the instrument needs of a collector, beyond its public API.

use super::totals::PauseTimes;
use super::{Collector, Totals};
use crate::Result;
use crate::barrier::Barrier;
use crate::pipeline::handles::AnyPipeline;
use crate::sync::Ordering::Relaxed;
use crate::sync::page_size;

impl<B: Barrier> Collector<B> {
    pub(crate) fn pipeline(&self) -> &AnyPipeline {
        &self.0.pipeline
    }

    /// Touches every page, zeroes the counts, and keeps each pause's length from now on. No
    /// mutator may be running.
    pub(crate) fn begin_measuring(&self, checks_roots: bool) {
        let heap = self.0.engine.heap();
        // Adding zero is a write, which a load is not, and it leaves the objects as they are.
        for word in heap.words().iter().step_by(page_size() / size_of::<u32>()) {
            word.fetch_add(std::hint::black_box(0), Relaxed);
        }
        for bits in heap.slot_bits().iter().step_by(page_size() / size_of::<u64>()) {
            bits.fetch_add(std::hint::black_box(0), Relaxed);
        }
        let mut space = self.0.engine.space.lock();
        (space.totals, space.pauses) = (Totals::default(), Some(Vec::new()));
        space.checks_roots = checks_roots;
    }

    pub(crate) fn take_pauses(&self) -> Vec<PauseTimes> {
        self.0.engine.space.lock().pauses.take().unwrap_or_default()
    }

    /// [`Collector::verify`] without the sets, which a round has checked and emptied by now.
    pub(crate) fn verify_objects(&self) -> Result<()> {
        self.0.engine.stop()?.check_objects()
    }
}
