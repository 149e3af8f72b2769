//! What a round is for, and what it shows.

use std::time::Duration;

use serde::Serialize;

use super::check::Check;
use super::latency::Latency;

/// What a round is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pass {
    /// Warms the machine up, and counts where stores leave the barrier. Its times are dropped.
    Counting,
    Timed,
    /// The same loops, with each of a collector's root scans checked before it is trusted.
    Checking,
    /// Times each operation, and the pauses.
    Operations,
    /// Times sampled cards from store to insert, and the pauses. That would slow operations.
    Lag,
}

/// Stores by [`Exit`](crate::barrier::Exit).
pub(crate) type Exits = [u64; 5];

#[derive(Default)]
pub(crate) struct Round {
    pub times: Times,
    pub counts: Counts,
    pub exits: Exits,
    /// Each one's time, the collector's own included.
    pub root_scans: Vec<Duration>,
    /// From the two passes that record it.
    pub latency: Option<Latency>,
    pub check: Check,
}

#[derive(Default, Serialize)]
pub(crate) struct Times {
    pub stores_per_sec: f64,
    pub wall_ns_per_store: f64,
    pub cpu_ns_per_store: f64,
    pub mutator_ns_per_store: f64,
    pub cpu_ms_per_collection: f64,
    /// The longest.
    pub root_scan_ms: f64,
    pub mean_root_scan_ms: f64,
    /// The one that ends the round.
    pub last_root_scan_ms: f64,
    pub handshake_wait_ms: f64,
    pub iterate_ms: f64,
    pub clear_ms: f64,
    #[serde(flatten)]
    pub pauses: Option<Pauses>,
}

#[derive(Default, Serialize)]
pub(crate) struct Counts {
    pub root_scans: u64,
    pub roots: u64,
    pub root_scan_cards: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unwalked_cards: Option<u64>,
    pub cards_enqueued: u64,
    pub cards_refined: u64,
    pub cards_noted: u64,
    pub cards_pending: u64,
    pub mutator_refined_share: f64,
    pub handshakes: u64,
    pub inserts: u64,
    pub duplicate_inserts: u64,
    pub contended_inserts: u64,
    pub busiest_shard_share: Option<f64>,
    pub remset_entries: u64,
    pub remset_bytes: u64,
    pub barrier_bytes: u64,
    pub core_share: Option<f64>,
    #[serde(flatten)]
    pub collections: Option<Collections>,
}

/// A round's pauses for collection, which its last is not among.
#[derive(Serialize)]
pub(crate) struct Pauses {
    /// The mean.
    pub pause_ms: f64,
    pub longest_pause_ms: f64,
    pub total_pause_ms: f64,
}

#[derive(Serialize)]
pub(crate) struct Collections {
    pub collections: u64,
    pub young_collections: u64,
    pub mixed_collections: u64,
    pub markings: u64,
    pub full_collections: u64,
    /// A program finishes its operation, so it can make more than it was asked for.
    pub stores_made: u64,
}
