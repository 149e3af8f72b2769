//! A dump's classes: their names, and where their instances keep references.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Layout;
use super::stacks::Part;

/// A class's number fits this many bits.
pub(super) const CLASS_BITS: u32 = 20;

/// The number that stands for the static fields of all classes.
pub(super) const STATICS: usize = (1 << CLASS_BITS) - 1;

const MOST_ANCESTORS: usize = 1024;

/// The VM's symbols, each counted with its place in the table.
const MOST_STRING_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Reference,
    /// Of so many bytes.
    Primitive(u8),
}

impl Field {
    pub fn size(self, reference: usize) -> usize {
        if let Self::Primitive(size) = self { size.into() } else { reference }
    }
}

pub(super) struct ClassDump {
    pub id: u64,
    pub parent: u64,
    /// Each one's name, type and value.
    pub statics: Vec<(u64, Field, u64)>,
    /// Those that it declares itself, with their names.
    pub fields: Vec<(u64, Field)>,
}

/// An instance's fields, with those that it inherits.
pub(super) struct Fields {
    pub bytes_in_dump: usize,
    /// With the header, and no padding.
    pub bytes_in_heap: u64,
    /// Each reference's offset in the dump, and in the heap.
    pub references: Vec<(usize, u64)>,
    /// Its part in a stack, and where in the dump the fields for that are.
    pub part: Option<(Part, Vec<Range<usize>>)>,
}

/// A class's name, and the fields that it declares.
type Declared<'a> = (&'a [u8], &'a [(u64, Field)]);

#[derive(Default)]
struct Class {
    name: Option<u64>,
    /// Its parent and its own fields, once it has been dumped.
    declared: Option<(u64, Vec<(u64, Field)>)>,
    fields: Option<Rc<Fields>>,
}

#[derive(Default)]
pub(super) struct Classes {
    pub id_size: usize,
    text: Vec<u8>,
    strings: FxHashMap<u64, Range<usize>>,
    by_id: IndexMap<u64, Class, FxBuildHasher>,
}

impl Classes {
    pub fn add_string(&mut self, id: u64, text: &[u8]) -> Result<()> {
        self.strings.insert(id, self.text.len()..self.text.len() + text.len());
        self.text.extend(text);
        let bytes = self.text.len() + self.strings.len() * size_of::<(u64, Range<usize>)>();
        ensure!(bytes <= MOST_STRING_BYTES, "its names are past the limit of 1 GiB");
        Ok(())
    }

    pub fn string(&self, id: u64) -> &[u8] {
        self.strings.get(&id).map_or(&[], |range| &self.text[range.clone()])
    }

    /// Numbers classes as they are met.
    #[inline]
    pub fn number(&mut self, id: u64) -> Result<usize> {
        let entry = self.by_id.entry(id);
        let number = entry.index();
        ensure!(number < STATICS, "its classes are past the limit of 1,048,575");
        entry.or_default();
        Ok(number)
    }

    pub fn name(&mut self, id: u64, name: u64) -> Result<()> {
        let number = self.number(id)?;
        self.by_id[number].name = Some(name);
        Ok(())
    }

    pub fn declare(&mut self, class: ClassDump) -> Result<()> {
        let number = self.number(class.id)?;
        self.by_id[number].declared.get_or_insert((class.parent, class.fields));
        Ok(())
    }

    /// The VM's layout, if `class` tells it.
    pub fn layout_from(&self, class: &ClassDump) -> Option<Layout> {
        let name = self.string(self.by_id.get(&class.id)?.name?);
        let value_of = |wanted: &[u8]| {
            class.statics.iter().find(|(name, ..)| self.string(*name) == wanted).map(|it| it.2)
        };
        Layout::TELLING_CLASSES.contains(&name).then(|| Layout::from_statics(value_of))?
    }

    /// `None` until the class and all its ancestors have been dumped.
    #[inline]
    pub fn fields(&mut self, number: usize, layout: Layout) -> Result<Option<Rc<Fields>>> {
        if self.by_id[number].fields.is_none() {
            let lineage = self.lineage(number)?;
            self.by_id[number].fields = lineage.map(|it| Rc::new(self.lay_out(&it, layout)));
        }
        Ok(self.by_id[number].fields.clone())
    }

    /// The fields that a class declares, then its parent's, and so on: the order of a dump.
    fn lineage(&self, number: usize) -> Result<Option<Vec<Declared<'_>>>> {
        let (mut lineage, mut class) = (Vec::new(), Some(&self.by_id[number]));
        while let Some(Class { name, declared: Some((parent, fields)), .. }) = class {
            lineage.push((name.map_or(&[][..], |name| self.string(name)), &fields[..]));
            if *parent == 0 {
                return Ok(Some(lineage));
            }
            ensure!(
                lineage.len() <= MOST_ANCESTORS,
                "it is damaged: a class is its own ancestor, or has over 1,024"
            );
            class = self.by_id.get(parent);
        }
        Ok(None)
    }

    /// In the heap, a parent's fields come first, and each class's primitives before its references.
    fn lay_out(&self, lineage: &[Declared<'_>], layout: Layout) -> Fields {
        let bytes = |fields: &[(u64, Field)], reference| -> usize {
            fields.iter().map(|(_, field)| field.size(reference)).sum()
        };
        let bytes_in_dump: usize = lineage.iter().map(|it| bytes(it.1, self.id_size)).sum();
        let (mut references, mut start, mut used) = (Vec::new(), bytes_in_dump, layout.header);
        let mut part = None;
        for &(class, fields) in lineage.iter().rev() {
            start -= bytes(fields, self.id_size);
            used += bytes(fields, 0) as u64;
            let mut offset = start;
            for &(_, field) in fields {
                if field == Field::Reference {
                    references.push((offset, used.next_multiple_of(layout.reference)));
                    used += layout.reference;
                }
                offset += field.size(self.id_size);
            }
            let find = |wanted: &&str| {
                let index = fields.iter().position(|it| self.string(it.0) == wanted.as_bytes())?;
                let end = |count| start + bytes(&fields[..count], self.id_size);
                Some(end(index)..end(index + 1))
            };
            if let Some((played, names)) = Part::of(class) {
                part = Some((played, names.iter().filter_map(find).collect()));
            }
        }
        Fields { bytes_in_dump, bytes_in_heap: used, references, part }
    }

    /// As Java source would spell it.
    pub fn show(&self, number: usize) -> String {
        let Some((_, class)) = self.by_id.get_index(number) else {
            return "(static fields)".to_owned();
        };
        let name =
            simd_cesu8::mutf8::decode_lossy(class.name.map_or(&[], |name| self.string(name)));
        let element = name.trim_start_matches('[');
        let dimensions = name.len() - element.len();
        let element = match element {
            "" => "(unnamed)",
            _ if dimensions == 0 => element,
            "Z" => "boolean",
            "B" => "byte",
            "C" => "char",
            "S" => "short",
            "I" => "int",
            "J" => "long",
            "F" => "float",
            "D" => "double",
            _ => element.strip_prefix('L').unwrap_or(element).trim_end_matches(';'),
        };
        element.replace('/', ".") + &"[]".repeat(dimensions)
    }
}
