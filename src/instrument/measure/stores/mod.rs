//! The store loops: all of the instrument that is compiled once for each barrier.
//!
//! Streams and recordings have two loops each. One is plain, and the other also keeps a schedule
//! and computes between stores. A pass that is not timed runs the barrier through pointers.

mod conduct;
mod observer;
mod pace;
mod programs;
mod sited;
mod stream;

pub(super) use conduct::Conduct;
pub(super) use observer::Observer;
pub(super) use programs::Actor;
pub(super) use sited::Recorded;

use crate::Result;
use crate::barrier::{AnyBarrier, Barrier};
use crate::workload::Shape;
use crate::workload::allocating::{Allocating, AnyScope, Programs};
use crate::workload::stream::Share;

pub(super) type Player = crate::Mutator<AnyBarrier>;

#[derive(Clone, Copy)]
pub(super) struct Loops {
    pub play_share: fn(&mut Player, Share<'_>, &mut Conduct) -> Result<()>,
    pub play_part: fn(&mut Player, Recorded<'_>, &mut Conduct) -> Result<()>,
    pub start_programs: fn(&Allocating, &mut AnyScope<'_>, &Shape) -> Result<Programs>,
}

impl Loops {
    pub fn of<B: Barrier>() -> Self {
        Self {
            play_share: |player, share, conduct| stream::play::<B>(player.behind(), share, conduct),
            play_part: |player, part, conduct| sited::play::<B>(player.behind(), part, conduct),
            start_programs: Allocating::start::<B>,
        }
    }
}
