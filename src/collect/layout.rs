//! How an object lies in the heap: a header of two words, its references, then its data.
//!
//! The header's first word holds the count of references above a two-bit tag, and the second the
//! count of data words. Objects start on even words, so during a collection the first can instead
//! hold the object's new place with its lowest bit set. A first word of zero heads a gap, whose
//! second counts the words that follow. An object with links has a tag of zero, and their count in
//! the upper half of its second word.

use std::ops::Range;

use crate::heap::{Geometry, Heap, Slot, WORD, WordView};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU32, prefetch, store_pairs};

/// The words in a header, and the multiple of words that every object starts on.
pub(super) const HEADER: usize = 2;

const FORWARDED: u32 = 0b01;
const OBJECT: u32 = 0b10;
const TAG_BITS: u32 = 2;

const LINK_SHIFT: u32 = 16;

pub(super) const MAX_REFERENCES: usize = (u32::MAX >> TAG_BITS) as usize;

/// What an object holds: references, which start null, and 4-byte words of data, which start zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Shape {
    references: usize,
    data_words: usize,
    links: usize,
}

impl Shape {
    /// An object with reference fields and data. The data is rounded up to whole words.
    pub const fn new(references: usize, data_bytes: usize) -> Self {
        Self { references, data_words: data_bytes.div_ceil(WORD as usize), links: 0 }
    }

    /// An array of `len` references.
    pub const fn reference_array(len: usize) -> Self {
        Self::new(len, 0)
    }

    /// An array of `len` bytes of data.
    pub const fn byte_array(len: usize) -> Self {
        Self::new(0, len)
    }

    /// This shape, with its first references made *links*: fields whose type is the shape itself.
    /// A store of any other object into one panics, so [`Scope::link`](super::Scope::link) need
    /// not check what it loads.
    ///
    /// # Panics
    /// If it has fewer references, or if there are over 65,535 links or data words.
    #[must_use]
    pub const fn linking(self, links: usize) -> Self {
        assert!(links <= self.references, "a shape has more links than references");
        let fits = links == 0 || (links | self.data_words) >> LINK_SHIFT == 0;
        assert!(fits, "a shape with links has over 65,535 of them, or of data words");
        Self { links, ..self }
    }

    /// The number of its references that are [links](Shape::linking).
    #[inline(always)]
    pub const fn links(self) -> usize {
        self.links
    }

    /// The number of references.
    #[inline(always)]
    pub const fn references(self) -> usize {
        self.references
    }

    /// The number of data words.
    #[inline(always)]
    pub const fn data_words(self) -> usize {
        self.data_words
    }

    /// The bytes that such an object takes: an 8-byte header and its contents, rounded up to a
    /// multiple of 8. It is `u64::MAX` where that would overflow.
    pub const fn size(self) -> u64 {
        (self.words() as u64).saturating_mul(WORD)
    }

    #[inline(always)]
    pub(super) const fn words(self) -> usize {
        self.references.saturating_add(self.data_words).saturating_add(HEADER + 1) & !1
    }

    /// One that does not would pass for a smaller shape, whose header it shares.
    pub(super) const fn fits_a_header(self) -> bool {
        self.references <= MAX_REFERENCES && self.data_words <= u32::MAX as usize
    }

    /// Whether such an object is larger than half a region.
    pub(super) fn is_humongous(self, geometry: Geometry) -> bool {
        self.size() > geometry.region_size() / 2
    }

    /// The regions that a humongous object takes.
    pub(super) fn regions(self, geometry: Geometry) -> usize {
        self.words().div_ceil(1 << geometry.region_shift)
    }

    /// The words that hold the references of such an object at `object`.
    #[inline(always)]
    pub(super) fn slots(self, object: usize) -> Range<usize> {
        object + HEADER..object + HEADER + self.references
    }

    #[inline(always)]
    pub(super) fn header(self) -> [u32; HEADER] {
        let tag = if self.links == 0 { OBJECT } else { 0 };
        [
            (self.references as u32) << TAG_BITS | tag,
            (self.links << LINK_SHIFT | self.data_words) as u32,
        ]
    }
}

/// The first word of a header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tag(pub(super) u32);

impl Tag {
    #[inline(always)]
    pub(super) fn forwarding_to(place: usize) -> Self {
        Self(place as u32 | FORWARDED)
    }

    /// Where the object has moved to, if it has.
    #[inline(always)]
    pub(super) fn forwarded(self) -> Option<usize> {
        (self.0 & FORWARDED != 0).then_some((self.0 & !FORWARDED) as usize)
    }

    pub(super) fn is_object(self) -> bool {
        self.0 != 0 && self.0 & FORWARDED == 0
    }

    /// The shape of the object, or the gap, that has this and `second` for its header.
    #[inline(always)]
    pub(super) fn shape(self, second: u32) -> Shape {
        let links = if self.is_plain() || self.0 == 0 { 0 } else { second >> LINK_SHIFT };
        let data_words = (second ^ links << LINK_SHIFT) as usize;
        Shape { references: self.references(), data_words, links: links as usize }
    }

    /// Whether it heads an object with no links.
    #[inline(always)]
    pub(super) fn is_plain(self) -> bool {
        self.0 & OBJECT != 0
    }

    #[inline(always)]
    pub(super) fn references(self) -> usize {
        (self.0 >> TAG_BITS) as usize
    }
}

/// The heap's words, read as objects. The collector names an object by the index of its header.
pub(super) struct Memory<'a>(WordView<'a>);

impl<'a> Memory<'a> {
    #[inline(always)]
    pub(super) fn new(heap: &'a Heap) -> Self {
        Self(heap.view())
    }

    #[inline(always)]
    pub(super) fn word(&self, index: usize) -> &'a AtomicU32 {
        self.0.word(Slot(index as u32))
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> usize {
        self.word(index).load(Relaxed) as usize
    }

    #[inline(always)]
    pub(super) fn set(&self, index: usize, value: usize) {
        self.word(index).store(value as u32, Relaxed);
    }

    #[inline(always)]
    pub(super) fn tag(&self, object: usize) -> Tag {
        Tag(self.word(object).load(Relaxed))
    }

    #[inline(always)]
    pub(super) fn set_tag(&self, object: usize, tag: Tag) {
        self.word(object).store(tag.0, Relaxed);
    }

    /// The shape of an object whose tag is, or was before it was forwarded, `tag`.
    #[inline(always)]
    pub(super) fn shape_with(&self, object: usize, tag: Tag) -> Shape {
        tag.shape(self.get(object + 1) as u32)
    }

    #[inline(always)]
    pub(super) fn shape(&self, object: usize) -> Shape {
        self.shape_with(object, self.tag(object))
    }

    /// Lets a walk step over `words`, which hold no object.
    #[inline(always)]
    pub(super) fn leave_gap(&self, words: Range<usize>) {
        self.set(words.start, 0);
        self.set(words.start + 1, words.len() - HEADER);
    }

    #[inline(always)]
    pub(super) fn set_header(&self, object: usize, shape: Shape) {
        store_pairs(self.pair(object), |_| shape.header());
    }

    /// Copies an object, ascending, so `to` may overlap it from below.
    #[inline(always)]
    pub(super) fn copy(&self, from: usize, to: usize, shape: Shape) {
        self.set_header(to, shape);
        for offset in (1..shape.words() / 2).map(|pair| 2 * pair) {
            let values = self.pair(from + offset)[0].each_ref().map(|word| word.load(Relaxed));
            store_pairs(self.pair(to + offset), |_| values);
        }
    }

    #[inline(always)]
    fn pair(&self, index: usize) -> &'a [[AtomicU32; 2]] {
        self.0.run(index as u32, 2).as_chunks().0
    }

    /// Fetches an object's header and, in case it straddles a cache line, its first few fields.
    #[inline(always)]
    pub(super) fn prefetch(&self, object: usize) {
        let header = std::ptr::from_ref(self.word(object));
        prefetch(header);
        prefetch(header.wrapping_add(5));
    }
}
