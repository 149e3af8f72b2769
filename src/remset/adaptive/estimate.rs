//! The memory that `adaptive` will take.

use super::blocks::{LANES, Line};
use super::container::{Container, INLINE_CARDS};
use super::directory::Directory;
use super::{Row, bitmap_class};
use crate::remset::estimate::{Occupancy, bins_hit, share_above};
use crate::remset::{Config, Spans};
use crate::sync::Mutex;

/// A row's allocation over its live blocks: 1.5 after it is compacted, and less as it fills.
const SLACK: f64 = 1.25;

pub(super) fn bytes(&Config { geometry, budget, .. }: &Config, occupancy: Occupancy) -> f64 {
    let spans = Spans::new(geometry);
    let containers = occupancy.containers(geometry).max(1.0);
    let source_rows = occupancy.sources as usize * (geometry.cards_per_region() >> spans.shift);
    let rows = bins_hit(source_rows as f64, containers);
    let cells = Directory::len_for((containers / rows).ceil() as usize, geometry.regions());
    // Each row and region also has its time in `RecentSpans`, and each row in use a line of its log.
    let directory = (geometry.cards() >> spans.shift) * (size_of::<Mutex<Row>>() + 8);
    let directory = (directory + geometry.regions() * 8) as f64
        + rows * (cells * size_of::<Container>() + 24) as f64;

    // Each step of growth doubles a block.
    let share = |cards| share_above(cards, occupancy.entries as f64 / containers);
    let doublings =
        (0..bitmap_class(spans)).map(|class| share(LANES << class) * (1 << class) as f64);
    let lines = containers * (share(INLINE_CARDS) + doublings.sum::<f64>());
    let blocks = lines * SLACK * size_of::<Line>() as f64;
    directory + budget.map_or(blocks, |budget| blocks.min(budget as f64))
}
