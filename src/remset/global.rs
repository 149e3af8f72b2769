//! No sharding at all.

use super::sharded::Routed;
use super::{Strategy, hashed};

/// `global`: one lock, taken once for a batch.
pub const GLOBAL: Strategy =
    Strategy::new("global", "One lock around every set: the floor", |_| {
        Ok(Routed::boxed(1, |_| 0))
    })
    .estimated(hashed::estimate);
