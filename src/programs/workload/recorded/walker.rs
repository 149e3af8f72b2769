//! `--scan objects`: finding a card's slots as a VM must, by an offset table and its classes' maps.
//!
//! An object's first word names its class, and its second has its size if the class leaves that open.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use itertools::Itertools;

use crate::ground::bits;
use crate::heap::{Geometry, Heap, Slot, WORD};
use crate::programs::recording::Survey;
use crate::sync::Table;

const HEADER_WORDS: u32 = 2;

/// In the offset table: a card with no slot, and one that has a slot in no recorded object, such as
/// a new humongous array's. No word of a heap has either index.
const EMPTY: u32 = 0;
const BY_BITMAP: u32 = u32::MAX;

/// A recording's layouts, in words.
pub(super) struct Classes {
    all: Vec<Class>,
    /// From one reference to the next.
    pub stride: u32,
}

struct Class {
    size: Option<u32>,
    /// A bit for each of its first 64 words that is a field, and the runs of fields that end later.
    map: u64,
    far_fields: Box<[Range<u32>]>,
    /// It is taken to reach the object's end, since the padding there is null.
    run: Option<u32>,
}

impl Classes {
    /// A layout that is too large for our words has no object in a heap that fits them.
    pub fn of(survey: &Survey) -> Self {
        let (words, stride) = (|bytes| (bytes / WORD) as u32, survey.header.reference_size);
        let all = survey.layouts.iter().map(|layout| {
            let fields = layout.fields.iter().map(|&(at, n)| words(at)..words(at + n * stride));
            let (near, far): (Vec<_>, Vec<_>) = fields.partition(|run| run.end <= u64::BITS);
            let near = near.into_iter().flat_map(|run| run.step_by(words(stride) as usize));
            Class {
                size: layout.size.map(words),
                map: near.fold(0, |map, word| map | 1 << word),
                far_fields: far.into(),
                run: layout.run.map(words),
            }
        });
        Self { all: all.collect(), stride: words(stride) }
    }

    /// Visits the slots of an object that lie among `words`.
    #[inline(always)]
    fn for_each_slot(&self, object: Placed, words: &Range<u32>, mut visit: impl FnMut(u32)) {
        let class = &self.all[object.class as usize];
        let below = |word: u32| !u64::MAX.unbounded_shl(word.saturating_sub(object.start));
        let near = class.map & below(words.end) & !below(words.start);
        bits::ones(near).for_each(|word| visit(object.start + word as u32));
        let mut visit_run = |offsets: Range<u32>| {
            let (first, end) = (object.start + offsets.start, object.start + offsets.end);
            let skipped =
                (words.start.saturating_sub(first) + self.stride - 1) & !(self.stride - 1);
            let mut slot = first + skipped;
            while slot < end.min(words.end) {
                visit(slot);
                slot += self.stride;
            }
        };
        class.far_fields.iter().cloned().for_each(&mut visit_run);
        class.run.into_iter().for_each(|first| visit_run(first..object.size));
    }
}

/// An object in our heap, in words.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub start: u32,
    pub size: u32,
    pub class: u32,
}

impl Placed {
    pub fn end(&self) -> u32 {
        self.start + self.size
    }
}

/// One interval's objects.
#[derive(Default)]
pub(super) struct Furnishing {
    /// Ascending.
    objects: Vec<Placed>,
    /// The first word of each card that has a slot, and its entry in the offset table.
    cards: Vec<(u32, u32)>,
}

impl Furnishing {
    /// `slots` are all that the interval has outside young regions, ascending.
    pub fn new(
        mut objects: Vec<Placed>,
        slots: &[u32],
        classes: &Classes,
        geometry: Geometry,
    ) -> Self {
        // A store into a header would derail the walk.
        let mut later = slots.iter().peekable();
        objects.retain(|object| {
            later.peeking_take_while(|&&slot| slot < object.start).for_each(drop);
            later.peek().is_none_or(|&&slot| slot >= object.start + HEADER_WORDS)
        });
        let (shift, mut first, mut found) = (geometry.card_shift, 0, Vec::new());
        let cards = slots.chunk_by(|a, b| a >> shift == b >> shift).map(|slots| {
            let card = slots[0] >> shift << shift;
            let words = card..card.saturating_add(1 << shift);
            first += objects[first..].iter().take_while(|object| object.end() <= card).count();
            let mut next = objects.get(first).map_or(0, |object| object.start);
            let entry = next;
            found.clear();
            for &object in &objects[first..] {
                if object.start != next || next >= words.end {
                    break;
                }
                classes.for_each_slot(object, &words, |slot| found.push(slot));
                next = object.end();
            }
            let is_walkable = slots.iter().all(|slot| found.binary_search(slot).is_ok());
            (card, if is_walkable { entry } else { BY_BITMAP })
        });
        Self { cards: cards.collect(), objects }
    }

    /// The recorded object that starts at this word.
    pub fn object_at(&self, start: u32) -> Option<Placed> {
        let place = self.objects.binary_search_by_key(&start, |object| object.start);
        place.ok().map(|place| self.objects[place])
    }

    /// The cards whose slots the objects do not explain.
    pub fn unwalked_cards(&self) -> u64 {
        self.cards.iter().filter(|(_, entry)| *entry == BY_BITMAP).count() as u64
    }
}

/// The runtime of one round's heap.
pub(crate) struct Walker {
    classes: Arc<Classes>,
    /// For each card, where the first object under it starts. It changes only in pauses.
    offsets: Table<AtomicU32>,
}

impl Walker {
    /// Returns `heap` with its cards walked.
    pub(super) fn install(classes: Arc<Classes>, heap: Heap) -> Result<(Heap, Arc<Self>)> {
        let walker = Arc::new(Self { classes, offsets: Table::new(heap.geometry().cards())? });
        if heap.has_huge_pages() {
            walker.offsets.prefer_huge_pages(0..walker.offsets.len());
        }
        let own = Arc::clone(&walker);
        let heap = heap.with_cards_walked_by(move |heap, card, slots| {
            own.walk(heap, card, slots);
            true
        });
        Ok((heap, walker))
    }

    /// In a pause, gives the heap these objects, with every slot null.
    pub(super) fn furnish(&self, heap: &Heap, furnishing: &Furnishing) {
        let geometry = heap.geometry();
        for &(first, entry) in &furnishing.cards {
            heap.zero(first as usize..first as usize + (1 << geometry.card_shift));
            self.offsets[geometry.card_at(first).0 as usize].store(entry, Relaxed);
        }
        for object in &furnishing.objects {
            heap.view().word(Slot(object.start)).store(object.class + 1, Relaxed);
            heap.view().word(Slot(object.start + 1)).store(object.size, Relaxed);
        }
    }

    /// Takes them out of the offset table again.
    pub(super) fn clear(&self, geometry: Geometry, furnishing: &Furnishing) {
        for &(first, _) in &furnishing.cards {
            self.offsets[geometry.card_at(first).0 as usize].store(EMPTY, Relaxed);
        }
    }

    #[inline]
    fn walk(&self, heap: &Heap, card: Range<usize>, slots: &mut Vec<usize>) {
        let geometry = heap.geometry();
        let first = geometry.word_at(card.start as u64);
        let words = first..first.saturating_add(1 << geometry.card_shift);
        let address = |word: u32| card.start + WORD as usize * (word - first) as usize;
        let load = |word| heap.view().word(Slot(word)).load(Relaxed);
        let mut start = match self.offsets[geometry.card_at(first).0 as usize].load(Relaxed) {
            EMPTY => return,
            BY_BITMAP => {
                let declared = heap.declared(words.start as usize..words.end as usize);
                return slots.extend(declared.map(|word| address(word as u32)));
            }
            start => start,
        };
        while start < words.end {
            // Past the region's last object there are only zeros.
            let Some(class) = load(start).checked_sub(1) else { return };
            let size = self.classes.all[class as usize].size.unwrap_or_else(|| load(start + 1));
            let object = Placed { start, size, class };
            self.classes.for_each_slot(object, &words, |slot| slots.push(address(slot)));
            start = object.end();
        }
    }
}
