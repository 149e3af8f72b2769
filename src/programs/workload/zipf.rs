//! Hot cards: a few are dirtied again as soon as they are refined.

use std::sync::Arc;

use anyhow::Result;

use super::layout::Layout;
use super::stream::{Hashed, Random, Write};
use super::{REFINED_STORES, Recipe, Shape, Workload, scatter};
use crate::heap::Slot;

pub(super) const RECIPE: Recipe =
    Recipe { name: "zipf", description: "scatter with Zipf(0.99) slots: hot cards", build };

/// Ranks are drawn by interpolating between this many quantiles, since an exact draw would cost
/// more than the store and its refinement together.
const QUANTILE_BITS: u32 = 11;
const FRACTION_BITS: u32 = 32 - QUANTILE_BITS;

/// Ranks whose weights are summed one by one. Later ones go in runs of a 1,024th of their rank.
const EXACT_RANKS: u32 = 1024;

fn build(shape @ &Shape { seed, .. }: &Shape) -> Result<Workload> {
    let mut layout = Layout::new(shape)?;
    let slots = layout.shared_slots(scatter::SLOTS)?;
    let objects = layout.young_objects()?;
    let ranks = Zipf::new(slots.len, layout.skew(0.99));
    layout.finish(2 * REFINED_STORES, move |mutator| {
        let (ranks, objects) = (ranks.clone(), objects.clone());
        Hashed::new(Random::new(seed, mutator), move |random| Write {
            slot: Slot(slots.first + ranks.draw((random >> 32) as u32)),
            value: objects.pick(random),
        })
    })
}

/// The inverse of Zipf's distribution function, with 8 bits below the point.
#[derive(Clone)]
pub(super) struct Zipf(Arc<[u64]>);

impl Zipf {
    pub(super) fn new(ranks: u32, exponent: f64) -> Self {
        // Each run's first rank, length and weight.
        let mut runs = Vec::new();
        let mut first = 0;
        while first < ranks {
            let len = (first / EXACT_RANKS).clamp(1, ranks - first);
            let middle = f64::from(first) + (f64::from(len) + 1.0) / 2.0;
            runs.push((first, len, f64::from(len) * middle.powf(-exponent)));
            first += len;
        }
        let step = runs.iter().map(|run| run.2).sum::<f64>() / f64::from(1 << QUANTILE_BITS);
        let (mut quantiles, mut below) = (Vec::new(), 0.0);
        for (first, len, weight) in runs {
            while quantiles.len() < 1 << QUANTILE_BITS
                && quantiles.len() as f64 * step < below + weight
            {
                let within = (quantiles.len() as f64 * step - below) / weight;
                quantiles.push(((f64::from(first) + within * f64::from(len)) * 256.0) as u64);
            }
            below += weight;
        }
        quantiles.resize((1 << QUANTILE_BITS) + 1, u64::from(ranks) * 256);
        Self(quantiles.into())
    }

    /// A rank, from 0.
    #[inline]
    pub(super) fn draw(&self, random: u32) -> u32 {
        let index = (random >> FRACTION_BITS) as usize;
        let (low, high) = (self.0[index], self.0[index + 1]);
        let within = ((high - low) * u64::from(random % (1 << FRACTION_BITS))) >> FRACTION_BITS;
        ((low + within) / 256) as u32
    }
}
