//! A barrier, and the timed loops that are compiled for it.

use std::ops::Deref;

use super::stores::Loops;
use crate::barrier::{Barrier, Design};

#[derive(Clone, Copy)]
pub(crate) struct BarrierEntry {
    pub design: Design,
    pub description: &'static str,
    pub(super) loops: Loops,
}

impl BarrierEntry {
    pub fn of<B: Barrier>() -> Self {
        Self { design: Design::of::<B>(), description: B::DESCRIPTION, loops: Loops::of::<B>() }
    }
}

impl Deref for BarrierEntry {
    type Target = Design;

    fn deref(&self) -> &Design {
        &self.design
    }
}
