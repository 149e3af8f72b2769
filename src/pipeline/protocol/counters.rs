//! What refiners count, a batch at a time.

use crate::sync::Counter;

/// On whose time cards are refined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Worker,
    Mutator,
    Drain,
}

#[derive(Default)]
pub(crate) struct Counters {
    /// Cards refined, indexed by [`Role`].
    pub(crate) refined: [Counter; 3],
    pub(crate) noted: Counter,
    pub(crate) handshakes: Counter,
    pub(crate) handshake_wait_ns: Counter,
    pub(crate) inserts: Counter,
    pub(crate) duplicates: Counter,
    pub(crate) contended: Counter,
    pub(crate) late_drains: Counter,
    /// Steps of refinement that ended in a panic.
    pub(crate) panics: Counter,
}
