//! What the sets cost the collection that uses them: reading some, and scanning their cards.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::heap::{Card, Geometry, Region, RegionKind};
use crate::refine::PIECE;
use crate::remset::{Entry, RegionSet, RemSet};
use crate::{Pause, ScanPath, Scanner, bits};

/// With no young regions, a collection takes one region in so many.
const OLD_STRIDE: usize = 10;

/// The memory that stands in for a dump's heap, in words: 64 MiB, so that it is not all in cache.
const STAND_IN_WORDS: usize = 16 << 20;

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub time: Duration,
    /// The distinct cards that were scanned.
    pub cards: u64,
}

pub(super) fn in_heap(pause: &Pause<'_>) -> Use {
    let heap = &pause.refinery.heap;
    let geometry = heap.geometry();
    let in_use = geometry.all_regions().filter(|&region| heap.kind(region) != RegionKind::Free);
    let (young, old): (Vec<Region>, _) = in_use.partition(|&it| heap.kind(it) == RegionKind::Young);
    let targets =
        if young.is_empty() { old.into_iter().step_by(OLD_STRIDE).collect() } else { young };
    let mut scanner = Scanner::new(ScanPath::fastest());
    let scan = |cards: &[Card]| {
        black_box(scanner.scan(heap, cards));
    };
    time(geometry, |visit| pause.read(targets, visit), scan)
}

/// A dump leaves no heap, so a card is scanned at its own offset in a stand-in: each word is loaded
/// and tested against a region.
pub(super) fn without_heap(geometry: Geometry, sets: &dyn RemSet) -> Use {
    static STAND_IN: LazyLock<Vec<u32>> = LazyLock::new(|| (0..STAND_IN_WORDS as u32).collect());
    let (words, card_words) = (&STAND_IN[..], (1 << geometry.card_shift).min(STAND_IN_WORDS));
    let scan = |cards: &[Card]| {
        for card in cards {
            let words = &words[card.0 as usize * card_words % STAND_IN_WORDS..][..card_words];
            black_box(words.iter().fold(0, |hits, word| hits + u32::from(word >> 18 == card.0)));
        }
    };
    let targets = RegionSet::new(geometry, geometry.all_regions().step_by(OLD_STRIDE));
    time(geometry, |visit| sets.read(&targets, visit), scan)
}

/// Merges the sets into one bitmap, as G1 does, so that each card is scanned once and in order.
fn time(
    geometry: Geometry,
    read: impl FnOnce(&mut dyn FnMut(Entry)),
    mut scan: impl FnMut(&[Card]),
) -> Use {
    let per_region = geometry.cards_per_region();
    let mut merged: Vec<Vec<u64>> = vec![Vec::new(); geometry.regions()];
    let start = Instant::now();
    read(&mut |Entry { card, .. }| {
        // A card outside the heap is for the check to report.
        if let Some(words) = merged.get_mut(geometry.region_of(card).index()) {
            if words.is_empty() {
                words.resize(per_region.div_ceil(64), 0);
            }
            let offset = card.0 as usize & (per_region - 1);
            words[offset / 64] |= 1 << (offset % 64);
        }
    });
    let (mut cards, mut piece) = (0, Vec::with_capacity(PIECE + 64));
    for (region, words) in merged.iter().enumerate() {
        for (first, &word) in (region * per_region..).step_by(64).zip(words) {
            piece.extend(bits::ones(word).map(|bit| Card((first + bit) as u32)));
            cards += u64::from(word.count_ones());
            if piece.len() >= PIECE {
                scan(&piece);
                piece.clear();
            }
        }
    }
    scan(&piece);
    Use { time: start.elapsed(), cards }
}
