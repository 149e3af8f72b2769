//! The memory that `adaptive` will take.

use super::container::INLINE_CARDS;
use super::{LONGEST_RUN, Row, SMALLEST_TABLE};
use crate::remset::estimate::{Occupancy, bins_hit};
use crate::remset::recent::RecentSpans;
use crate::remset::{Config, Spans};

pub(super) fn bytes(&Config { geometry, budget, .. }: &Config, occupancy: Occupancy) -> f64 {
    let spans = Spans::new(geometry);
    let containers = occupancy.containers(geometry);
    let source_rows = occupancy.sources as usize * (geometry.cards_per_region() >> spans.shift);
    let rows = bins_hit(source_rows as f64, containers);
    let largest = geometry.regions().next_power_of_two();
    let cells = ((2.0 * containers / rows) as usize).next_power_of_two().min(largest);
    // The tables that a row has outgrown are kept, and together are as large as its last.
    let table_words = rows * (2 * cells.max(SMALLEST_TABLE) - SMALLEST_TABLE) as f64;
    let directory =
        (geometry.cards() >> spans.shift) * size_of::<Row>() + RecentSpans::empty_bytes(geometry);
    let directory = directory as f64 + table_words * size_of::<u64>() as f64;

    let bitmaps = containers * share_of_bitmaps(occupancy.entries as f64 / containers);
    let spare = (bitmaps / 3.0).min(rows * LONGEST_RUN as f64 / 2.0);
    let bitmaps = (bitmaps + spare) * (spans.bitmap_words() * size_of::<u64>()) as f64;
    directory + budget.map_or(bitmaps, |budget| bitmaps.min(budget as f64))
}

/// The share of containers that outgrow their word, if those after each one's first card are
/// Poisson-distributed.
fn share_of_bitmaps(mean_cards: f64) -> f64 {
    let rate = (mean_cards - 1.0).max(0.0);
    let (mut inline, mut chance) = (0.0, (-rate).exp());
    for cards in 1..=INLINE_CARDS {
        inline += chance;
        chance *= rate / cards as f64;
    }
    1.0 - inline
}
