//! The records of an HPROF file, as HotSpot's `heapDumper.cpp` documents them.
//!
//! No crate fits. `jvm-hprof` wants the whole file in one slice, which rules out gzip and pipes.
//! `hprof-slurp` streams, but skips the fields and elements of objects. Both panic on a damaged tag.

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use super::bytes::{Bytes, big_endian, place};
use super::classes::{ClassDump, Field};
use super::objects::Walk;

const STRING: u64 = 0x01;
const LOAD_CLASS: u64 = 0x02;
const HEAP_DUMP: u64 = 0x0C;
const SEGMENT: u64 = 0x1C;
const END_OF_SEGMENTS: u64 = 0x2C;

const FRAME_ROOT: u64 = 0x03;
const THREAD_ROOT: u64 = 0x08;
const CLASS: u64 = 0x20;
const INSTANCE: u64 = 0x21;
const OBJECT_ARRAY: u64 = 0x22;
const PRIMITIVE_ARRAY: u64 = 0x23;

/// The longest name that a class file can hold.
const LONGEST_NAME: u64 = u16::MAX as u64;

/// Elements of an array that are read at once.
const ELEMENTS: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    BeforeHeap,
    InSegments,
    AfterHeap,
}

struct Reader<'a, R> {
    bytes: Bytes<R>,
    walk: &'a mut Walk,
    progress: Progress,
    /// Where the record or object that is being read starts.
    start: u64,
    buffer: Vec<u8>,
}

/// Shows `walk` every name, class and object. An error says where in the file it arose.
pub(super) fn read(input: impl BufRead, walk: &mut Walk) -> Result<()> {
    let (bytes, progress) = (Bytes::new(input), Progress::BeforeHeap);
    let mut reader = Reader { bytes, walk, progress, start: 0, buffer: Vec::new() };
    reader.file().with_context(|| place(reader.start))
}

impl<R: BufRead> Reader<'_, R> {
    fn file(&mut self) -> Result<()> {
        self.header()?;
        loop {
            (self.start, self.bytes.end) = (self.bytes.position, u64::MAX);
            if self.bytes.is_at_end_of_file()? {
                break;
            }
            self.record()?;
        }
        match self.progress {
            Progress::BeforeHeap => bail!("it is cut off before the heap begins"),
            Progress::InSegments => bail!("it is cut off: no record ends its segments"),
            Progress::AfterHeap => Ok(()),
        }
    }

    fn header(&mut self) -> Result<()> {
        self.bytes.skip(crate::support::input::DUMP_MAGIC.len() as u64)?;
        let version = self.bytes.take(6, &mut self.buffer)?;
        ensure!(
            matches!(version, b"1.0.1\0" | b"1.0.2\0"),
            "its version is not 1.0.1 or 1.0.2, which JDKs write"
        );
        let id_size = self.bytes.number::<4>()?;
        ensure!(matches!(id_size, 4 | 8), "it is damaged: its ids are not of 4 or 8 bytes");
        self.bytes.id_size = id_size as usize;
        self.walk.classes.id_size = id_size as usize;
        let _time = self.bytes.number::<8>()?;
        Ok(())
    }

    fn record(&mut self) -> Result<()> {
        let tag = self.bytes.number::<1>()?;
        ensure!(
            matches!(tag, 0x01..=0x0E | SEGMENT | END_OF_SEGMENTS),
            "it is damaged: a record is of no known kind"
        );
        let (_time, length) = (self.bytes.number::<4>()?, self.bytes.number::<4>()?);
        self.bytes.end = self.bytes.position + length;
        match tag {
            STRING if length <= LONGEST_NAME => {
                let id = self.bytes.id()?;
                let length = (self.bytes.end - self.bytes.position) as usize;
                self.walk.classes.add_string(id, self.bytes.take(length, &mut self.buffer)?)?;
            }
            LOAD_CLASS => {
                let (_serial, class) = (self.bytes.number::<4>()?, self.bytes.id()?);
                let (_trace, name) = (self.bytes.number::<4>()?, self.bytes.id()?);
                self.walk.classes.name(class, name)?;
            }
            HEAP_DUMP | SEGMENT => {
                ensure!(self.progress != Progress::AfterHeap, "it holds a second heap");
                while self.bytes.position < self.bytes.end {
                    self.start = self.bytes.position;
                    self.heap_record()?;
                }
                self.progress =
                    if tag == SEGMENT { Progress::InSegments } else { Progress::AfterHeap };
            }
            END_OF_SEGMENTS => self.progress = Progress::AfterHeap,
            _ => {}
        }
        self.bytes.skip(self.bytes.end - self.bytes.position)
    }

    fn heap_record(&mut self) -> Result<()> {
        let id = self.bytes.id_size as u64;
        match self.bytes.number::<1>()? {
            CLASS => self.class(),
            INSTANCE => self.instance(),
            OBJECT_ARRAY => self.object_array(),
            PRIMITIVE_ARRAY => self.primitive_array(),
            tag @ (FRAME_ROOT | THREAD_ROOT) => self.stack_root(tag),
            // Other roots, which are outside the heap.
            0xFF | 0x05 | 0x07 => self.bytes.skip(id),
            0x01 => self.bytes.skip(2 * id),
            0x04 | 0x06 => self.bytes.skip(id + 4),
            0x02 => self.bytes.skip(id + 8),
            _ => bail!("it is damaged: an object is of no known kind"),
        }
    }

    fn stack_root(&mut self, tag: u64) -> Result<()> {
        let (object, thread) = (self.bytes.id()?, self.bytes.number::<4>()? as u32);
        match (tag, self.bytes.number::<4>()? as u32) {
            (THREAD_ROOT, _trace) => self.walk.stacks.thread(thread, object),
            // The format's word for an unknown frame.
            (_, u32::MAX) => {}
            (_, depth) => self.walk.stacks.root(thread, depth, object),
        }
        Ok(())
    }

    /// Reads an object's id, and the stack trace that follows it.
    fn address(&mut self) -> Result<u64> {
        let address = self.bytes.id()?;
        self.bytes.number::<4>()?;
        Ok(address)
    }

    fn field(&mut self) -> Result<Field> {
        Ok(match self.bytes.number::<1>()? {
            2 => Field::Reference,
            4 | 8 => Field::Primitive(1),
            5 | 9 => Field::Primitive(2),
            6 | 10 => Field::Primitive(4),
            7 | 11 => Field::Primitive(8),
            _ => bail!("it is damaged: a value is of no known type"),
        })
    }

    fn value(&mut self) -> Result<(Field, u64)> {
        let field = self.field()?;
        let size = field.size(self.bytes.id_size);
        Ok((field, big_endian(self.bytes.take(size, &mut self.buffer)?)))
    }

    fn class(&mut self) -> Result<()> {
        let (id, parent) = (self.address()?, self.bytes.id()?);
        // Its loader, signers and domain, two spare ids, and the size of an instance in the dump.
        self.bytes.skip(5 * self.bytes.id_size as u64 + 4)?;
        for _constant in 0..self.bytes.number::<2>()? {
            self.bytes.skip(2)?;
            self.value()?;
        }
        let mut class = ClassDump { id, parent, statics: Vec::new(), fields: Vec::new() };
        for _ in 0..self.bytes.number::<2>()? {
            let (name, (field, value)) = (self.bytes.id()?, self.value()?);
            class.statics.push((name, field, value));
        }
        for _ in 0..self.bytes.number::<2>()? {
            class.fields.push((self.bytes.id()?, self.field()?));
        }
        self.walk.class(class, self.start)
    }

    fn instance(&mut self) -> Result<()> {
        let (address, class, size) = (self.address()?, self.bytes.id()?, self.bytes.number::<4>()?);
        ensure!(size <= Walk::LARGEST_INSTANCE, "it is damaged: an instance is over 16 MiB");
        let fields = self.bytes.take(size as usize, &mut self.buffer)?;
        self.walk.instance(address, class, fields, self.start)
    }

    fn object_array(&mut self) -> Result<()> {
        let (address, length, class) =
            (self.address()?, self.bytes.number::<4>()?, self.bytes.id()?);
        let id_size = self.bytes.id_size;
        self.bytes.expect(length * id_size as u64)?;
        self.walk.array(address, length, Field::Reference, self.start)?;
        for first in (0..length).step_by(ELEMENTS as usize) {
            let size = ELEMENTS.min(length - first) as usize * id_size;
            let elements = self.bytes.take(size, &mut self.buffer)?.chunks_exact(id_size);
            self.walk.elements(address, class, first, elements.map(big_endian))?;
        }
        Ok(())
    }

    fn primitive_array(&mut self) -> Result<()> {
        let (address, length, element) =
            (self.address()?, self.bytes.number::<4>()?, self.field()?);
        ensure!(element != Field::Reference, "it is damaged: a primitive array holds references");
        self.bytes.skip(length * element.size(0) as u64)?;
        self.walk.array(address, length, element, self.start)
    }
}
