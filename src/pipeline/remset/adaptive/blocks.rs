//! The memory behind one row's arrays and bitmaps: blocks of whole cache lines, in one allocation.
//!
//! A block of class `n` has `1 << n` lines. Freed ones are used again. When none fits and the
//! allocation is full, the live blocks move to a new one, which leaves the outgrown ones behind.

use super::container::Container;

/// The class of a 2,048-card bitmap. Arrays have smaller ones.
pub(super) const LARGEST_CLASS: usize = 2;

pub(super) const LANES: usize = 32;

/// 32 cards of an array, or 512 bits of a bitmap.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Line(pub(super) [u16; LANES]);

impl Line {
    pub(super) const NO_BITS: Self = Self([0; LANES]);
    /// No card has this offset, so a search need not know where an array ends.
    pub(super) const NO_CARDS: Self = Self([u16::MAX; LANES]);

    /// Compiles to a few vector instructions and no branch.
    #[inline(always)]
    fn has(&self, offset: u16) -> bool {
        self.0.iter().fold(false, |has, &lane| has | (lane == offset))
    }
}

/// Lane `index` of the block at `place`.
#[inline(always)]
pub(super) fn lane(lines: &mut [Line], place: usize, index: usize) -> &mut u16 {
    &mut lines[place + index / LANES].0[index % LANES]
}

#[inline(always)]
pub(super) fn array_has(lines: &[Line], array: Container, offset: u16) -> bool {
    lines[array.place()].has(offset) || array.len() > LANES && lines[array.place() + 1].has(offset)
}

#[derive(Clone, Default)]
pub(super) struct Blocks {
    pub(super) lines: Box<[Line]>,
    top: u32,
    /// The first free block of each class, plus one. Each one's first two lanes hold the next.
    free: [u32; LARGEST_CLASS + 1],
}

impl Blocks {
    /// A block with any contents, if there is room.
    #[inline]
    pub(super) fn allocate(&mut self, class: usize) -> Option<usize> {
        if let Some(place) = (self.free[class] as usize).checked_sub(1) {
            let [high, low, ..] = self.lines[place].0;
            self.free[class] = u32::from(high) << 16 | u32::from(low);
            return Some(place);
        }
        let place = self.top as usize;
        (place + (1 << class) <= self.lines.len()).then(|| {
            self.top += 1 << class;
            place
        })
    }

    #[inline]
    pub(super) fn free(&mut self, place: usize, class: usize) {
        let next = std::mem::replace(&mut self.free[class], place as u32 + 1);
        self.lines[place].0[..2].copy_from_slice(&[(next >> 16) as u16, next as u16]);
    }

    /// Frees every block.
    pub(super) fn reset(&mut self) {
        (self.top, self.free) = Default::default();
    }

    /// Moves the blocks of `cells` to a new allocation. `spare` is given their lines, and says how
    /// many more to allocate.
    #[cold]
    pub(super) fn compact(
        &mut self,
        cells: &mut [Container],
        bitmap_class: usize,
        spare: impl FnOnce(usize) -> usize,
    ) {
        let live: usize = cells.iter().map(|it| it.lines(bitmap_class)).sum();
        let len = live + spare(live);
        let mut lines = Vec::with_capacity(len);
        for container in cells.iter_mut().filter(|it| it.has_block()) {
            let block = &self.lines[container.place()..][..container.lines(bitmap_class)];
            let place = lines.len();
            fault!(CompactionKeepsPlace => let place = container.place());
            *container = container.moved_to(place);
            block.iter().for_each(|&line| lines.push(line));
        }
        lines.resize(len, Line::NO_BITS);
        *self = Self { lines: lines.into(), top: live as u32, free: Default::default() };
    }
}

#[test]
fn freed_blocks_come_back_from_places_past_16_bits() {
    let mut blocks = Blocks { lines: vec![Line::NO_BITS; 70_000].into(), ..Blocks::default() };
    while blocks.allocate(0).is_some() {}
    [65_535, 3, 69_999, 65_536].into_iter().for_each(|place| blocks.free(place, 0));
    let reused = Vec::from_iter(std::iter::from_fn(|| blocks.allocate(0)).take(5));
    assert_eq!(reused, [65_536, 69_999, 3, 65_535]);
}
