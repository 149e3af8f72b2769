//! The measuring code that is compiled once for each barrier.

use super::stores::{self, Observed, Open, Stock};
use crate::barrier::{Barrier, Properties};

/// A barrier with its type erased, and the store loops compiled for it.
#[derive(Clone, Copy)]
pub(crate) struct BarrierEntry {
    pub name: &'static str,
    pub description: &'static str,
    pub properties: Properties,
    pub(super) open: Open,
    pub(super) stock: Stock,
    /// For the passes that watch each store.
    pub(super) stock_observed: Stock,
}

impl BarrierEntry {
    pub fn of<B: Barrier>() -> Self {
        Self {
            name: B::NAME,
            description: B::DESCRIPTION,
            properties: Properties::of::<B>(),
            open: stores::open::<B>,
            stock: stores::stock::<B>,
            stock_observed: stores::stock::<Observed<B>>,
        }
    }
}
