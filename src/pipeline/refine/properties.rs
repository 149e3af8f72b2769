//! A barrier's constants, without its type.

use crate::protocol::Schedule;

/// What the rest of the crate may know of a barrier.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) struct Properties {
    pub(crate) schedule: Schedule,
    /// Whether it keeps the sets complete, as all but `none` do.
    pub(crate) remembers: bool,
    /// Whether anything is refined between pauses.
    pub(crate) is_concurrent: bool,
    pub(crate) defers_young: bool,
    pub(crate) has_exact_slots: bool,
    pub(crate) uses_holder: bool,
    pub(crate) young_only: bool,
    pub(crate) reads_old_value: bool,
    pub(crate) ships_unrefined: bool,
}
