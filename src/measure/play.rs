//! The store loop. Every barrier gets this same one, compiled around its fast path.

use std::hint::black_box;

use crate::barrier::{Barrier, Exit};
use crate::heap::Slots;
use crate::workload::stream::{Block, OPERATION, Share, Tiling, Write};
use crate::{Mutator, Result, Running};

/// Stores in the loop's body. Left to itself, the compiler would unroll only the smallest barriers.
const UNROLL: usize = 8;

/// Makes a mutator's stores, with `work` steps of computation after each.
pub(super) fn play<B: Barrier>(
    mutator: &mut Mutator<B>,
    share: Share<'_>,
    work: u32,
) -> Result<()> {
    if work > 0 {
        return play_with(mutator, share, Thinking::new(work)).map(drop);
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") {
        // SAFETY: this CPU has BMI2.
        return unsafe { play_with_bmi2(mutator, share) };
    }
    play_with(mutator, share, ())
}

/// A JIT shifts by a constant. Our card size is a setting, and only with BMI2 is a shift by a
/// register as cheap.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "bmi2")]
fn play_with_bmi2<B: Barrier>(mutator: &mut Mutator<B>, share: Share<'_>) -> Result<()> {
    play_with(mutator, share, ())
}

/// What happens around the stores.
pub(super) trait Accompaniment {
    fn after_store(&mut self, _write: Write, _exit: Exit) {}

    fn after_copy(&mut self, _to: Slots) {}

    /// Follows stores whose barrier was dropped.
    fn after_elided(&mut self, _stores: usize) {}
}

impl Accompaniment for () {}

#[inline(always)]
pub(super) fn play_with<B: Barrier, A: Accompaniment>(
    mutator: &mut Mutator<B>,
    mut share: Share<'_>,
    mut accompaniment: A,
) -> Result<A> {
    let tiling = share.tiling;
    mutator.enter(
        #[inline(always)]
        |m| {
            while let Some(block) = share.next_block() {
                match block {
                    Block::Stores(writes) => store_all(m, writes, tiling, &mut accompaniment),
                    Block::Copy { holder, from, to } => {
                        copy(m, holder, from, to, &mut accompaniment)
                    }
                }
            }
            accompaniment
        },
    )
}

#[inline(always)]
pub(super) fn store_all<B: Barrier>(
    m: &mut Running<'_, B>,
    writes: &[Write],
    tiling: Tiling,
    accompaniment: &mut impl Accompaniment,
) {
    let (operations, rest) = writes.as_chunks::<OPERATION>();
    for operation in operations {
        for body in operation.as_chunks::<UNROLL>().0 {
            macro_rules! unrolled {
                ($($index:literal)+) => { $(store(m, body[$index], tiling, accompaniment);)+ };
            }
            unrolled!(0 1 2 3 4 5 6 7);
        }
        m.poll();
    }
    if !rest.is_empty() {
        for &write in rest {
            store(m, write, tiling, accompaniment);
        }
        m.poll();
    }
}

#[inline(always)]
pub(super) fn copy<B: Barrier>(
    m: &mut Running<'_, B>,
    holder: Slots,
    from: Slots,
    to: Slots,
    accompaniment: &mut impl Accompaniment,
) {
    m.copy_in(holder, from, to);
    accompaniment.after_copy(to);
    m.poll();
}

#[inline(always)]
fn store<B: Barrier>(
    m: &mut Running<'_, B>,
    write: Write,
    tiling: Tiling,
    accompaniment: &mut impl Accompaniment,
) {
    let exit = m.store_with_exit_in(tiling.holder(write.slot), write.slot, write.value);
    accompaniment.after_store(write, exit);
}

/// `--work`: a serial chain of a shift, an XOR and a multiply, about five cycles a step.
pub(super) struct Thinking {
    steps: u32,
    state: u64,
}

impl Thinking {
    pub(super) fn new(steps: u32) -> Self {
        Self { steps, state: black_box(1) }
    }

    #[inline(always)]
    pub(super) fn think(&mut self) {
        for _ in 0..self.steps {
            self.state = (self.state ^ self.state >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        }
    }
}

impl Accompaniment for Thinking {
    #[inline(always)]
    fn after_store(&mut self, _: Write, _: Exit) {
        self.think();
    }

    #[inline(always)]
    fn after_copy(&mut self, to: Slots) {
        self.after_elided(to.len());
    }

    #[inline(always)]
    fn after_elided(&mut self, stores: usize) {
        (0..stores).for_each(|_| self.think());
    }
}

impl Drop for Thinking {
    #[inline(always)]
    fn drop(&mut self) {
        black_box(self.state);
    }
}

/// Counts where stores leave the barrier, in a pass that is not timed.
pub(super) struct ExitCounter {
    /// Indexed by [`Exit`].
    pub counts: [u64; 5],
    thinking: Thinking,
}

impl ExitCounter {
    pub(super) fn new(work: u32) -> Self {
        Self { counts: [0; 5], thinking: Thinking::new(work) }
    }
}

impl Accompaniment for ExitCounter {
    #[inline(always)]
    fn after_store(&mut self, _: Write, exit: Exit) {
        self.counts[exit as usize] += 1;
        self.thinking.think();
    }

    fn after_elided(&mut self, stores: usize) {
        self.thinking.after_elided(stores);
    }
}
