//! No sharding at all.

use super::Strategy;
use super::sharded::Routed;

/// `global`: one lock, taken once for a batch.
pub const GLOBAL: Strategy =
    Strategy::new("global", "One lock around every set: the floor", |_| {
        Ok(Routed::boxed(1, |_| 0))
    });
