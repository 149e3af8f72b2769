//! Walks the objects in a JVM's old regions, from outside, for the references that they hold.
//!
//! The JVM runs meanwhile, and a collection may rewrite anything. So nothing read is trusted: the
//! walk stops at what cannot be an object, and always ends.

use std::io;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::vm::{Internals, Memory, ObjectHeader, Vm};

const BLOCK: u64 = 1 << 18;
/// A class file has no room for more fields.
const MOST_OOP_MAPS: u64 = 1 << 16;

/// What a class says of its objects. Sizes and offsets are in bytes.
enum Shape {
    /// Each of the fields is a first offset and a count of adjacent references.
    Instance {
        size: u64,
        fields: Vec<(u64, u64)>,
    },
    Array {
        first: u64,
        element: u64,
        holds_references: bool,
    },
}

/// Addresses count from the start of the heap.
pub(super) struct Objects<'a> {
    memory: &'a Memory,
    vm: &'a Vm,
    internals: &'a Internals,
    shapes: FxHashMap<u64, Rc<Shape>>,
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
            shapes: FxHashMap::default(),
            block: Vec::new(),
            cached: 0..0,
        }
    }

    /// Gives each slot that is not null, with its value, in one old region or in all of those of
    /// one humongous object.
    pub fn walk(
        &mut self,
        regions: Range<usize>,
        is_humongous: bool,
        found: &mut impl FnMut(u64, u64),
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
    fn visit(
        &mut self,
        object: u64,
        end: u64,
        found: &mut impl FnMut(u64, u64),
    ) -> io::Result<u64> {
        let internals = self.internals;
        let narrow = |klass: u64| internals.klass_base.wrapping_add(klass << internals.klass_shift);
        let (klass, length_at) = match internals.header {
            ObjectHeader::Compact => (narrow(self.word(object)? >> internals.mark_klass_shift), 8),
            ObjectHeader::Narrow => (narrow(self.int(object + 8)?), 12),
            ObjectHeader::Wide => (self.word(object + 8)?, 16),
        };
        let shape = self.shape(klass)?;
        // The run of references whose length the object gives, rather than its class.
        let (size, fields, varying) = match &*shape {
            &Shape::Array { first, element, holds_references } => {
                let length = self.int(object + length_at)?;
                (first + length * element, &[][..], holds_references.then_some((first, length)))
            }
            Shape::Instance { fields, .. } if klass == internals.mirror_klass => {
                let statics = (internals.first_static, self.int(object + internals.static_count)?);
                (8 * self.int(object + internals.mirror_words)?, &fields[..], Some(statics))
            }
            Shape::Instance { size, fields } if klass == internals.stack_chunk_klass => {
                // The frames are followed by a bitmap with a bit for each possible reference.
                let frames = 8 * self.int(object + internals.stack_words)?;
                let bitmap = 8 * (frames / self.vm.reference_size).div_ceil(64);
                (size + frames + bitmap, &fields[..], None)
            }
            Shape::Instance { size, fields } => (*size, &fields[..], None),
        };
        let size = size.next_multiple_of(internals.alignment);
        expect(size > 0 && size <= end - object)?;
        for (offset, count) in fields.iter().copied().chain(varying) {
            expect(offset % 4 == 0 && offset + count * self.vm.reference_size <= size)?;
            for index in 0..count {
                let slot = object + offset + index * self.vm.reference_size;
                if let Some(value) = self.reference(slot)? {
                    found(slot, value);
                }
            }
        }
        Ok(size)
    }

    fn shape(&mut self, klass: u64) -> io::Result<Rc<Shape>> {
        if let Some(shape) = self.shapes.get(&klass) {
            return Ok(Rc::clone(shape));
        }
        let shape = Rc::new(self.read_shape(klass)?);
        self.shapes.insert(klass, Rc::clone(&shape));
        Ok(shape)
    }

    fn read_shape(&self, klass: u64) -> io::Result<Shape> {
        let Internals {
            layout_helper, vtable, vtable_length, itable_length, oop_map_length, ..
        } = *self.internals;
        let field = |offset| self.memory.int(klass.wrapping_add(offset));
        let count = |offset| field(offset).map(|count| u64::from(count as u32));
        let helper = field(layout_helper)?;
        if helper < 0 {
            let [tag, first, _, log_element] = helper.to_be_bytes();
            expect(log_element <= 3)?;
            let (first, element) = (first.into(), 1 << log_element);
            return Ok(Shape::Array { first, element, holds_references: tag == 0x80 });
        }
        let maps = vtable + 8 * (count(vtable_length)? + count(itable_length)?);
        let length = count(oop_map_length)?;
        expect(length <= MOST_OOP_MAPS)?;
        let map = |index| Ok((count(maps + 8 * index)?, count(maps + 8 * index + 4)?));
        // The lowest bit is a flag.
        let size = helper as u64 & !7;
        Ok(Shape::Instance { size, fields: (0..length).map(map).collect::<io::Result<_>>()? })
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
