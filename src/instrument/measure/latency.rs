//! `--latency`: histograms of operations, of refinement's lag, and of pauses.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::heap::{Card, Geometry, Slot, Slots};
use crate::remset::{Entry, RegionSet, RemSet, Tally};

/// Longer times are recorded as this.
const LONGEST_NS: u64 = 24 * 3600 * 1_000_000_000;

/// Lag is sampled on one card in this many, or on every card of a small heap.
const SAMPLE_EVERY: u32 = 16;
const SMALL_HEAP_CARDS: usize = 1 << 14;

/// Nanoseconds, to within 1%. Recording never allocates.
pub(crate) struct Histogram(hdrhistogram::Histogram<u64>);

impl Default for Histogram {
    fn default() -> Self {
        Self(hdrhistogram::Histogram::new_with_max(LONGEST_NS, 2).expect("the bounds are valid"))
    }
}

impl Histogram {
    #[inline]
    pub fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_nanos() as u64);
    }

    pub fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("all histograms have the same bounds");
    }

    #[cfg(test)]
    pub fn count_from(&self, time: Duration) -> u64 {
        self.0.count_between(time.as_nanos() as u64, LONGEST_NS)
    }

    pub fn summary(&self) -> Value {
        let at = |quantile| (!self.0.is_empty()).then(|| self.0.value_at_quantile(quantile));
        json!({
            "p50": at(0.5),
            "p99": at(0.99),
            "p999": at(0.999),
            "max": at(1.0),
            "count": self.0.len(),
            "intervals": {
                "p50": self.interval(0.5),
                "p99": self.interval(0.99),
                "p999": self.interval(0.999),
            },
        })
    }

    /// The samples between whose ranks a quantile lies 95% of the time, if they are independent.
    fn interval(&self, quantile: f64) -> Option<[u64; 2]> {
        let count = self.0.len() as f64;
        let radius = 1.96 * (quantile * (1.0 - quantile) / count).sqrt() + 0.5 / count;
        let ends = [quantile - radius, quantile + radius];
        (ends[0] > 0.0 && ends[1] < 1.0).then(|| ends.map(|end| self.0.value_at_quantile(end)))
    }
}

#[derive(Default)]
pub(crate) struct Latency {
    pub operation: Histogram,
    pub lag: Histogram,
    pub pause: Histogram,
}

impl Latency {
    pub fn add(&mut self, other: &Self) {
        self.operation.add(&other.operation);
        self.lag.add(&other.lag);
        self.pause.add(&other.pause);
    }

    pub fn summary(&self) -> Value {
        json!({
            "operation_ns": self.operation.summary(),
            "lag_ns": self.lag.summary(),
            "pause_ns": self.pause.summary(),
        })
    }
}

/// Times sampled cards from the store that dirties them to their next insert or root scan.
pub(super) struct LagProbe {
    geometry: Geometry,
    /// A card is sampled if this many of its number's low bits are 0.
    shift: u32,
    epoch: Instant,
    /// When each sampled card was dirtied, in nanoseconds from the epoch, or 0.
    stamps: Box<[AtomicU64]>,
    pub lags: Mutex<Histogram>,
}

impl LagProbe {
    pub fn new(geometry: Geometry) -> Arc<Self> {
        let shift = if geometry.cards() <= SMALL_HEAP_CARDS { 0 } else { SAMPLE_EVERY.ilog2() };
        let stamps = (0..=geometry.cards() >> shift).map(|_| AtomicU64::new(0)).collect();
        Arc::new(Self { geometry, shift, epoch: Instant::now(), stamps, lags: Mutex::default() })
    }

    /// `sets`, with their inserts reported here.
    pub fn watch(self: &Arc<Self>, sets: Box<dyn RemSet>) -> Box<dyn RemSet> {
        Box::new(Watched { sets, probe: Arc::clone(self) })
    }

    #[inline]
    fn stamp_of(&self, card: Card) -> Option<&AtomicU64> {
        (card.0.trailing_zeros() >= self.shift).then(|| &self.stamps[card.0 as usize >> self.shift])
    }

    /// The first stamp stands, since some barriers mark a card that is dirty already.
    pub fn marked(&self, slots: Slots) {
        let card = |index| self.geometry.card_at(slots.at(index).0).0;
        let stamps = (card(0)..=card(slots.len() - 1)).filter_map(|card| self.stamp_of(Card(card)));
        for stamp in stamps.filter(|stamp| stamp.load(Relaxed) == 0) {
            stamp.store(self.epoch.elapsed().as_nanos() as u64, Relaxed);
        }
    }

    /// Ends the lag of the cards in which a root scan had found `roots` by `end`, and forgets those
    /// in which no scan found anything.
    pub fn end_span(&self, roots: &[Slot], end: Instant) {
        let stamps = self.take_stamps(roots.iter().map(|root| self.geometry.card_at(root.0)));
        self.record(stamps, end);
        self.stamps.iter().for_each(|stamp| stamp.store(0, Relaxed));
    }

    fn record(&self, stamps: Vec<Duration>, end: Instant) {
        let (end, mut lags) = (end - self.epoch, self.lags.lock());
        stamps.into_iter().for_each(|stamp| lags.record(end.saturating_sub(stamp)));
    }

    fn take_stamps(&self, cards: impl Iterator<Item = Card>) -> Vec<Duration> {
        let stamps = cards.filter_map(|card| self.stamp_of(card));
        let taken = stamps.filter(|stamp| stamp.load(Relaxed) != 0).map(|set| set.swap(0, Relaxed));
        taken.filter(|&stamp| stamp != 0).map(Duration::from_nanos).collect()
    }
}

struct Watched {
    sets: Box<dyn RemSet>,
    probe: Arc<LagProbe>,
}

impl RemSet for Watched {
    fn insert(&self, entries: &[Entry]) -> Tally {
        // A card that is dirtied during the insert belongs to a later one.
        let stamps = self.probe.take_stamps(entries.iter().map(|entry| entry.card));
        let tally = self.sets.insert(entries);
        if !stamps.is_empty() {
            self.probe.record(stamps, Instant::now());
        }
        tally
    }

    fn settle(&mut self) {
        self.sets.settle();
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        self.sets.read(targets, visit);
    }

    fn clear(&mut self, targets: &RegionSet) {
        self.sets.clear(targets);
    }

    fn bytes(&self) -> usize {
        self.sets.bytes()
    }

    fn shard_loads(&self) -> Vec<u64> {
        self.sets.shard_loads()
    }
}
