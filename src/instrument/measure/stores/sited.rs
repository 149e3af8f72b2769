//! The store loop for recordings, in which each busy site has a copy of the barrier to itself.
//!
//! In compiled code a site that always stores null, or always into a young object, has branches
//! that always go one way. One copy for all sites would mispredict where no real program does.

use std::arch::asm;

use super::conduct::{Accompaniment, Conduct, Thinking};
use super::pace::Pace;
use crate::barrier::Barrier;
use crate::heap::{Heap, Slots};
use crate::sync::Ordering::Relaxed;
use crate::workload::recorded::{ELIDED, Operation, Part, SITE_COPIES};
use crate::workload::stream::Write;
use crate::{Mutator, Result, Running};

/// One mutator's part of an interval.
pub(in crate::instrument::measure) struct Recorded<'a> {
    pub heap: &'a Heap,
    pub part: &'a Part,
    /// One for each of the part's writes, if the barrier uses them.
    pub holders: &'a [Slots],
}

/// Plays `part`, in the plainest loop that `conduct` allows.
pub(super) fn play<B: Barrier>(
    mutator: &mut Mutator<B>,
    part: Recorded<'_>,
    conduct: &mut Conduct,
) -> Result<()> {
    if !B::IS_ERASED && conduct.is_plain() {
        // SAFETY: on x86-64, `is_plain` has found that this CPU has BMI2.
        return unsafe { play_plainly(mutator, part) };
    }
    play_with(mutator, part, Some(&mut conduct.pace), Thinking::new(conduct.work))
}

/// With no clock and no work to keep, the loop has registers for all that a barrier reads.
///
/// # Safety
/// On x86-64, the CPU has BMI2.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "bmi2"))]
#[inline(never)]
unsafe fn play_plainly<B: Barrier>(mutator: &mut Mutator<B>, part: Recorded<'_>) -> Result<()> {
    play_with(mutator, part, None, ())
}

#[inline(always)]
fn play_with<B: Barrier, A: Accompaniment>(
    mutator: &mut Mutator<B>,
    Recorded { heap, part, holders }: Recorded<'_>,
    mut pace: Option<&mut Pace>,
    mut accompaniment: A,
) -> Result<()> {
    let holder = |index| holders.get(index).filter(|_| B::USES_HOLDER || B::IS_ERASED).copied();
    mutator.enter(
        #[inline(always)]
        |m| {
            for operation in &part.operations {
                if let Some(pace) = &mut pace {
                    pace.wait(m);
                }
                let stores = match *operation {
                    Operation::Stores(ref run) => {
                        let run = run.start as usize..run.end as usize;
                        let writes = part.writes[run.clone()].iter().zip(&part.copies[run.clone()]);
                        for (index, (&write, &copy)) in (run.start..).zip(writes) {
                            store(m, copy, holder(index), write, &mut accompaniment);
                        }
                        run.len()
                    }
                    Operation::Copy { index, from, to, stores, elided } => {
                        if elided {
                            heap.copy(from, to);
                            accompaniment.after(stores as usize);
                        } else {
                            m.copy_in(holder(index as usize).unwrap_or(to), from, to);
                            accompaniment.after(to.len());
                        }
                        stores as usize
                    }
                };
                m.poll();
                if let Some(pace) = &mut pace {
                    pace.finish(stores);
                }
            }
        },
    )
}

#[inline(always)]
fn store<B: Barrier, A: Accompaniment>(
    m: &mut Running<'_, B>,
    copy: u8,
    holder: Option<Slots>,
    write: Write,
    accompaniment: &mut A,
) {
    macro_rules! copies {
        ($($copy:literal)+) => {{
            const { assert!([$($copy),+].len() == SITE_COPIES) };
            match copy {
                ELIDED => {
                    keep_apart::<ELIDED>();
                    m.words().word(write.slot).store(write.value.0, Relaxed);
                }
                $($copy if !B::IS_ERASED => store_at::<B, $copy>(m, holder, write),)+
                _ => store_at::<B, 1>(m, holder, write),
            }
        }};
    }
    copies!(
        2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33
        34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
        64 65
    );
    accompaniment.after(1);
}

/// A debug build would take minutes to compile all the copies, so it calls them.
#[cfg_attr(not(debug_assertions), inline(always))]
fn store_at<B: Barrier, const COPY: u8>(
    m: &mut Running<'_, B>,
    holder: Option<Slots>,
    write: Write,
) {
    keep_apart::<COPY>();
    store_once(m, holder, write);
    keep_apart::<COPY>();
}

#[cfg_attr(debug_assertions, inline(never))]
#[cfg_attr(not(debug_assertions), inline(always))]
fn store_once<B: Barrier>(m: &mut Running<'_, B>, holder: Option<Slots>, write: Write) {
    m.write(holder, write.slot, write.value, Relaxed);
}

/// Emits no instruction, but keeps the compiler from merging the code around it with its twins.
/// So every barrier, `none` included, pays for the same jump to its site.
#[inline(always)]
fn keep_apart<const COPY: u8>() {
    // SAFETY: it is only a comment.
    unsafe { asm!("/* site {} */", const COPY, options(nomem, nostack, preserves_flags)) }
}
