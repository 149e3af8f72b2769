//! Walking bitmaps.

use std::ops::Range;

/// The positions of the set bits of `word`, ascending.
#[inline(always)]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}

/// Each 64-bit word that holds part of the range `bits`: its index, and the mask of that part.
#[inline(always)]
pub(crate) fn words(bits: Range<usize>) -> impl Iterator<Item = (usize, u64)> + Clone {
    let indices = if bits.is_empty() { 0..0 } else { bits.start / 64..bits.end.div_ceil(64) };
    indices.map(move |index| {
        let below = bits.start.saturating_sub(index * 64);
        let above = (index * 64 + 64).saturating_sub(bits.end);
        (index, (u64::MAX << below) & (u64::MAX >> above))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_of_a_range_hold_exactly_its_bits() {
        for start in 0..130 {
            for end in start..200 {
                let bits = words(start..end)
                    .flat_map(|(index, mask)| ones(mask).map(move |bit| index * 64 + bit));
                assert!(bits.eq(start..end), "{start}..{end}");
            }
        }
    }
}
