//! The objects under an interval's cards, and their classes' layouts.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::MAX_ADDRESS;
use super::coder::{Decoder, Encoder};
use crate::heap::WORD;

/// Of all layouts and their fields together.
const MOST_ENTRIES: usize = 1 << 22;
/// No object is smaller, and no reference lies in these first bytes.
const HEADER_BYTES: u64 = 8;

/// Where a class's objects have references. Sizes and offsets are in bytes.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// Without it, each object has its own.
    pub size: Option<u64>,
    /// Each is a first offset and a count of adjacent references. Ascending.
    pub fields: Vec<(u64, u64)>,
    /// Where those references begin that each object counts for itself, such as an array's.
    pub run: Option<u64>,
}

impl Layout {
    pub fn check(&self, reference_size: u64) -> Result<()> {
        let mut end = HEADER_BYTES;
        for (offset, count) in self.fields.iter().copied().chain(self.run.map(|it| (it, 0))) {
            let is_sound = (end..MAX_ADDRESS).contains(&offset) && count < MAX_ADDRESS;
            ensure!(is_sound && offset.is_multiple_of(WORD), "a misplaced reference at {offset}");
            end = offset + count * reference_size;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Object {
    pub start: u64,
    pub size: u64,
    pub layout: u32,
    /// The references in its layout's run.
    pub length: u64,
}

/// A file's layouts so far, by which its objects are written, read and checked.
pub(crate) struct Layouts {
    pub all: Vec<Layout>,
    entries: usize,
    reference_size: u64,
}

impl Layouts {
    pub(super) fn new(reference_size: u64) -> Self {
        Self { all: Vec::new(), entries: 0, reference_size }
    }

    pub(super) fn add(&mut self, layout: Layout) -> Result<u32> {
        self.entries += 1 + layout.fields.len();
        ensure!(self.entries <= MOST_ENTRIES, "the layouts and their fields are past 2^22");
        layout.check(self.reference_size).with_context(|| format!("layout {}", self.all.len()))?;
        self.all.push(layout);
        Ok(self.all.len() as u32 - 1)
    }

    /// `end` is that of the interval's last object, or 0.
    pub(super) fn write(&self, object: Object, end: u64, encoder: &mut Encoder) -> Result<()> {
        let layout = self.check(object)?;
        let gap = object.start.checked_sub(end).context("the objects are out of order")?;
        encoder.number(u64::from(object.layout) << 1 | u64::from(gap > 0));
        let gap = (gap > 0).then_some(gap / WORD);
        let size = layout.size.is_none().then_some(object.size / WORD);
        let length = layout.run.map(|_| object.length);
        [gap, size, length].into_iter().flatten().for_each(|number| encoder.number(number));
        Ok(())
    }

    pub(super) fn read(&self, end: u64, decoder: &mut Decoder<'_>) -> Result<Object> {
        let first = decoder.number(2 * self.all.len() as u64, "a layout")?;
        let layout = &self.all[first as usize / 2];
        let mut number = |is_given, what| match is_given {
            true => decoder.number(MAX_ADDRESS, what),
            false => Ok(0),
        };
        let object = Object {
            layout: (first / 2) as u32,
            start: end + WORD * number(first & 1 == 1, "a gap")?,
            size: layout.size.unwrap_or(WORD * number(layout.size.is_none(), "a size")?),
            length: number(layout.run.is_some(), "a length")?,
        };
        self.check(object).map(|_| object)
    }

    fn check(&self, Object { start, size, layout, length }: Object) -> Result<&Layout> {
        let layout = self.all.get(layout as usize).context("an object has no layout")?;
        let last = layout.run.map(|offset| (offset, length)).or(layout.fields.last().copied());
        let least = last.map_or(HEADER_BYTES, |(at, count)| at + count * self.reference_size);
        let is_sized = layout.size.is_none_or(|it| it == size) && size.is_multiple_of(WORD);
        ensure!(
            is_sized && (least..MAX_ADDRESS).contains(&size),
            "the object at {start:#x} has {size} bytes, which do not suit its layout"
        );
        Ok(layout)
    }
}
