//! Walks the objects in a JVM's old regions, from outside, for their layouts and references.
//!
//! The JVM runs meanwhile, and a collection may rewrite anything. So nothing read is trusted: the
//! walk stops at what cannot be an object, and always ends.

use std::io;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::vm::{Internals, Memory, ObjectHeader, Vm};
use crate::programs::recording::{Layout, Object};

const BLOCK: u64 = 1 << 18;
/// A class file has no room for more fields.
const MOST_OOP_MAPS: u64 = 1 << 16;

/// How a class's objects give their sizes, in bytes.
#[derive(Clone, Copy)]
enum Sizing {
    Fixed(u64),
    Array { first: u64, element: u64 },
    Mirror,
    StackChunk { fields: u64 },
}

pub(super) trait Finds {
    /// Its layout is a place among the walk's [`Objects::layouts`].
    fn object(&mut self, object: Object, layout: &Layout);

    fn reference(&mut self, slot: u64, value: u64);
}

/// Addresses count from the start of the heap.
pub(super) struct Objects<'a> {
    memory: &'a Memory,
    vm: &'a Vm,
    internals: &'a Internals,
    classes: FxHashMap<u64, (Sizing, u32)>,
    /// One for each class.
    pub layouts: Vec<Layout>,
    /// A copy of the part of the heap that is being walked.
    block: Vec<u8>,
    cached: Range<u64>,
}

impl<'a> Objects<'a> {
    pub fn new(memory: &'a Memory, vm: &'a Vm) -> Self {
        Self {
            memory,
            vm,
            internals: &vm.internals,
            classes: FxHashMap::default(),
            layouts: Vec::new(),
            block: Vec::new(),
            cached: 0..0,
        }
    }

    /// Gives each object, and each slot that is not null, in one old region or in all of those of
    /// one humongous object.
    pub fn walk(
        &mut self,
        regions: Range<usize>,
        is_humongous: bool,
        found: &mut impl Finds,
    ) -> io::Result<()> {
        let mut object = regions.start as u64 * self.vm.region_size;
        let end = regions.end as u64 * self.vm.region_size;
        if is_humongous {
            return self.visit(object, end, found).map(drop);
        }
        let region = self.memory.word(self.internals.region_table + 8 * regions.start as u64)?;
        let top = self.memory.word(region.wrapping_add(self.internals.region_top))?;
        let top = top.wrapping_sub(self.internals.heap_start).min(end);
        while object < top {
            object += self.visit(object, top, found)?;
        }
        Ok(())
    }

    /// Returns the object's size.
    fn visit(&mut self, object: u64, end: u64, found: &mut impl Finds) -> io::Result<u64> {
        let internals = self.internals;
        let narrow = |klass: u64| internals.klass_base.wrapping_add(klass << internals.klass_shift);
        let (klass, length_at) = match internals.header {
            ObjectHeader::Compact => (narrow(self.word(object)? >> internals.mark_klass_shift), 8),
            ObjectHeader::Narrow => (narrow(self.int(object + 8)?), 12),
            ObjectHeader::Wide => (self.word(object + 8)?, 16),
        };
        let (sizing, layout) = self.class(klass)?;
        let (size, length) = match sizing {
            Sizing::Fixed(size) => (size, 0),
            Sizing::Array { first, element } => {
                let length = self.int(object + length_at)?;
                (first + length * element, length)
            }
            Sizing::Mirror => {
                let statics = self.int(object + internals.static_count)?;
                (8 * self.int(object + internals.mirror_words)?, statics)
            }
            Sizing::StackChunk { fields } => {
                // The frames are followed by a bitmap with a bit for each possible reference.
                let frames = 8 * self.int(object + internals.stack_words)?;
                (fields + frames + 8 * (frames / self.vm.reference_size).div_ceil(64), 0)
            }
        };
        let size = size.next_multiple_of(internals.alignment);
        expect(size > 0 && size <= end - object)?;
        let Layout { ref fields, run, .. } = self.layouts[layout as usize];
        let (fields, run) = (fields.len(), run.map(|offset| (offset, length)));
        for place in 0..=fields {
            let fields = &self.layouts[layout as usize].fields;
            let Some((offset, count)) = fields.get(place).copied().or(run) else { break };
            expect(offset + count * self.vm.reference_size <= size)?;
            for index in 0..count {
                let slot = object + offset + index * self.vm.reference_size;
                if let Some(value) = self.reference(slot)? {
                    found.reference(slot, value);
                }
            }
        }
        let object = Object { start: object, size, layout, length: run.map_or(0, |_| length) };
        found.object(object, &self.layouts[layout as usize]);
        Ok(size)
    }

    fn class(&mut self, klass: u64) -> io::Result<(Sizing, u32)> {
        if let Some(&class) = self.classes.get(&klass) {
            return Ok(class);
        }
        let (sizing, layout) = self.read_class(klass)?;
        expect(layout.check(self.vm.reference_size).is_ok())?;
        self.layouts.push(layout);
        Ok(*self.classes.entry(klass).or_insert((sizing, self.layouts.len() as u32 - 1)))
    }

    fn read_class(&self, klass: u64) -> io::Result<(Sizing, Layout)> {
        let internals = self.internals;
        let field = |offset| self.memory.int(klass.wrapping_add(offset));
        let count = |offset| field(offset).map(|count| u64::from(count as u32));
        let helper = field(internals.layout_helper)?;
        if helper < 0 {
            let [tag, first, _, log_element] = helper.to_be_bytes();
            expect(log_element <= 3)?;
            let (first, element) = (first.into(), 1 << log_element);
            let run = (tag == 0x80).then_some(first);
            expect(run.is_none() || element == self.vm.reference_size)?;
            return Ok((
                Sizing::Array { first, element },
                Layout { size: None, fields: vec![], run },
            ));
        }
        let tables = count(internals.vtable_length)? + count(internals.itable_length)?;
        let (maps, length) = (internals.vtable + 8 * tables, count(internals.oop_map_length)?);
        expect(length <= MOST_OOP_MAPS)?;
        let map = |index| Ok((count(maps + 8 * index)?, count(maps + 8 * index + 4)?));
        let mut fields = (0..length).map(map).collect::<io::Result<Vec<_>>>()?;
        fields.sort_unstable();
        // The lowest bit is a flag.
        let size = helper as u64 & !7;
        let (sizing, size, run) = match klass {
            _ if klass == internals.mirror_klass => {
                (Sizing::Mirror, None, Some(internals.first_static))
            }
            _ if klass == internals.stack_chunk_klass => {
                (Sizing::StackChunk { fields: size }, None, None)
            }
            _ => (Sizing::Fixed(size), Some(size.next_multiple_of(internals.alignment)), None),
        };
        Ok((sizing, Layout { size, fields, run }))
    }

    #[inline]
    fn reference(&mut self, slot: u64) -> io::Result<Option<u64>> {
        let Internals { narrow_base, narrow_shift, heap_start, .. } = *self.internals;
        let (base, offset) = match self.vm.reference_size {
            4 => (narrow_base, self.int(slot)? << narrow_shift),
            _ => (0, self.word(slot)?),
        };
        Ok((offset != 0).then(|| (base + offset).wrapping_sub(heap_start)))
    }

    #[inline]
    fn int(&mut self, address: u64) -> io::Result<u64> {
        self.bytes(address).map(|bytes| u32::from_ne_bytes(bytes).into())
    }

    #[inline]
    fn word(&mut self, address: u64) -> io::Result<u64> {
        self.bytes(address).map(u64::from_ne_bytes)
    }

    #[inline]
    fn bytes<const N: usize>(&mut self, address: u64) -> io::Result<[u8; N]> {
        if !self.cached.contains(&address) {
            let start = address - address % BLOCK;
            self.cached = 0..0;
            self.block.resize(BLOCK as usize, 0);
            self.memory.fill(self.internals.heap_start + start, &mut self.block)?;
            self.cached = start..start + BLOCK;
        }
        let rest = &self.block[(address - self.cached.start) as usize..];
        rest.first_chunk().copied().ok_or_else(not_an_object)
    }
}

fn expect(is_plausible: bool) -> io::Result<()> {
    if is_plausible { Ok(()) } else { Err(not_an_object()) }
}

fn not_an_object() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "an object has no class or size that makes sense")
}
