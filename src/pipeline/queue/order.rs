//! Putting work close to address order, which suits the prefetcher, the TLB and the sets.

use super::{Pair, Unit};
use crate::ground::bits;
use crate::ground::buckets;
use crate::heap::Geometry;
use crate::remset::Spans;

/// Units that fill one place in this many of their span are sorted by a bitmap.
const DENSE: usize = 8;

/// The same where the order must be exact, and so the other way is a whole sort.
const DENSE_ENOUGH: usize = 1024;

/// Repeats may be left out.
pub(crate) fn units(mut units: Vec<Unit>) -> Vec<Unit> {
    let Some(span) = span(&units, |unit| unit) else { return units };
    if span.1 as usize / DENSE > units.len() {
        return roughly(&units, units.len(), span, |unit| unit);
    }
    sort_by_bitmap(&mut units, span);
    units
}

/// Sorts `units`. Repeats may be left out.
pub(crate) fn exactly(units: &mut Vec<Unit>) {
    // One sweep of one table gives them in order.
    let Some(span) = (!units.is_sorted()).then(|| span(units, |unit| unit)).flatten() else {
        return;
    };
    if span.1 as usize / DENSE_ENOUGH > units.len() {
        return units.sort_unstable();
    }
    sort_by_bitmap(units, span);
}

fn sort_by_bitmap(units: &mut Vec<Unit>, (lowest, width): (u32, u32)) {
    let mut present = vec![0u64; width as usize / 64 + 1];
    for offset in units.drain(..).map(|unit| (unit - lowest) as usize) {
        present[offset / 64] |= 1 << (offset % 64);
    }
    for (index, word) in (0..).zip(present) {
        units.extend(bits::ones(word).map(|bit| lowest + 64 * index + bit as Unit));
    }
}

/// Pairs are mostly notes, which read no cards. They need only enough order to give the sets runs
/// from one span of cards, and a run that two spans share is no run at all.
pub(crate) fn pairs(pairs: &[Pair], geometry: Geometry) -> Vec<Pair> {
    let shift = geometry.card_shift + Spans::new(geometry).shift;
    let place = |pair: Pair| pair.first() >> shift;
    let Some(span) = span(pairs, place) else { return Vec::new() };
    roughly(pairs, 2 * pairs.len().min(span.1 as usize + 1), span, place)
}

/// The lowest place, and how far above it the highest is.
fn span<T: Copy>(items: &[T], place: impl Fn(T) -> u32) -> Option<(u32, u32)> {
    let widen = |(lowest, highest): (u32, u32), at: u32| (lowest.min(at), highest.max(at));
    let (lowest, highest) = items.iter().map(|&item| place(item)).fold((u32::MAX, 0), widen);
    Some((lowest, highest.checked_sub(lowest)?))
}

fn roughly<T: Copy>(
    items: &[T],
    buckets: usize,
    (lowest, width): (u32, u32),
    place: impl Fn(T) -> u32,
) -> Vec<T> {
    let bucket_bits = buckets.clamp(2, 1 << 16).ilog2();
    let shift = (u32::BITS - width.leading_zeros()).saturating_sub(bucket_bits);
    buckets::sorted(items, 1 << bucket_bits, |item| ((place(item) - lowest) >> shift) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_units_come_out_ascending_and_once() {
        let top = Unit::MAX;
        assert_eq!(units(vec![top, top - 9, top - 3, top - 9]), [top - 9, top - 3, top]);
        assert_eq!(units((70..300).rev().collect()), Vec::from_iter(70..300));
        assert_eq!(units(Vec::new()), [0; 0]);
    }

    #[test]
    fn sparse_units_and_pairs_are_all_kept() {
        let places = [Unit::MAX, 7, 1 << 31, 1 << 30];
        assert_eq!(units(places.to_vec()), [7, 1 << 30, 1 << 31, Unit::MAX]);
        let geometry = Geometry::new(1 << 20, 512, 1).unwrap();
        let ordered = pairs(&places.map(|place| Pair::new(place, !place)), geometry);
        let slots: Vec<_> = ordered.iter().map(|pair| pair.first()).collect();
        assert_eq!(slots, [7, 1 << 30, 1 << 31, Unit::MAX]);
        assert!(ordered.iter().all(|pair| pair.second() == !pair.first()));
    }
}
