//! Writing a recording as it happens. It refuses whatever the reader would.

use std::io::Write;
use std::mem;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::chunk::{ChunkWriter, Tag};
use super::coder::{Encoder, Guesses, flags};
use super::objects::Layouts;
use super::usage::Usage;
use super::{
    Closing, Counts, Dirtied, Ending, Header, LONGEST_COPY, Layout, MAX_SITES, MAX_THREADS, Object,
    Origin, short_name,
};
use crate::heap::WORD;

/// What fills a chunk.
const STORE_BYTES: usize = 1 << 21;
const HELD_REFERENCES: usize = 1 << 20;
const SITE_NAMES: usize = 1 << 12;

/// Takes 30 MiB or so, and about 30 bytes for each card of the current interval. After an error
/// it is of no more use.
pub(crate) struct Writer<W> {
    chunks: ChunkWriter<W>,
    header: Header,
    guesses: Vec<Guesses>,
    thread: u32,
    usage: Usage,
    dirtied: Dirtied,
    layouts: Layouts,
    // Not yet written:
    new_layouts: Vec<Layout>,
    objects: Encoder,
    names: Vec<String>,
    held: Vec<(u64, u64)>,
    stores: Encoder,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, header: &Header) -> Result<Self> {
        header.check()?;
        let mut writer = Self {
            chunks: ChunkWriter::new(out)?,
            header: header.clone(),
            guesses: Vec::new(),
            thread: 0,
            usage: Usage::new(header),
            dirtied: Dirtied::new(header),
            layouts: Layouts::new(header.reference_size),
            new_layouts: Vec::new(),
            objects: Encoder::default(),
            names: Vec::new(),
            held: Vec::new(),
            stores: Encoder::default(),
        };
        writer.write_json(Tag::Header, header)?;
        Ok(writer)
    }

    /// Adds a site, and returns its number. A name is cut at 1,024 bytes.
    pub fn site(&mut self, name: &str) -> Result<u32> {
        ensure!(self.guesses.len() < MAX_SITES, "the sites are past the limit of 2^20");
        self.names.push(short_name(name));
        self.guesses.push(Guesses::default());
        Ok(self.guesses.len() as u32 - 1)
    }

    /// Adds a layout, and returns its number.
    pub fn layout(&mut self, layout: &Layout) -> Result<u32> {
        self.new_layouts.push(layout.clone());
        self.layouts.add(layout.clone())
    }

    /// An interval's objects come in ascending order, at any time in it.
    pub fn object(&mut self, object: Object) -> Result<()> {
        self.layouts.write(object, self.usage.objects_end, &mut self.objects)?;
        self.usage.object(object)?;
        if self.objects.len() >= STORE_BYTES {
            self.write_objects()?;
        }
        Ok(())
    }

    /// Says what `slot` held when the interval began. It may come at any time in the interval.
    pub fn held(&mut self, slot: u64, value: u64) -> Result<()> {
        self.usage.held(slot, value)?;
        self.held.push((slot, value));
        if self.held.len() >= HELD_REFERENCES {
            self.write_held()?;
        }
        Ok(())
    }

    pub fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) -> Result<()> {
        self.usage.store(origin, slot, value)?;
        self.dirtied.store(origin, slot, value);
        self.begin_record(origin, 0, slot)?;
        self.add_value(origin, value);
        Ok(())
    }

    /// Adds a copy of `values` into adjacent slots.
    pub fn copy(&mut self, origin: Origin, first_slot: u64, values: &[Option<u64>]) -> Result<()> {
        for (piece, values) in values.chunks(LONGEST_COPY).enumerate() {
            let first_slot = self.header.element(first_slot, piece * LONGEST_COPY);
            for (index, &value) in values.iter().enumerate() {
                self.usage.store(origin, self.header.element(first_slot, index), value)?;
            }
            self.dirtied.copy(origin, first_slot, values.len());
            self.begin_record(origin, flags::COPY, first_slot)?;
            self.stores.number(values.len() as u64 - 1);
            values.iter().for_each(|&value| self.add_value(origin, value));
        }
        Ok(())
    }

    pub fn end_interval(&mut self, ending: &Ending) -> Result<Counts> {
        let usage = mem::replace(&mut self.usage, Usage::new(&self.header));
        usage.check(ending)?;
        self.write_held()?;
        self.write_objects()?;
        self.write_stores()?;
        self.write_json(Tag::Ending, ending)?;
        Ok(Counts { stores: usage.stores, cards: self.dirtied.finish(ending).count() as u64 })
    }

    /// Ends the file, whose last interval must have ended.
    pub fn finish(self) -> Result<W> {
        self.finish_with(&Closing::default())
    }

    pub fn finish_with(mut self, closing: &Closing) -> Result<W> {
        ensure!(self.usage.is_empty(), "the last interval has not ended");
        closing.check(self.guesses.len())?;
        self.write_json(Tag::End, closing)?;
        self.chunks.out.flush()?;
        Ok(self.chunks.out)
    }

    fn begin_record(&mut self, origin: Origin, kind: u64, slot: u64) -> Result<()> {
        let Origin { thread, site, holder, elided } = origin;
        ensure!((site as usize) < self.guesses.len(), "site {site} has no name");
        ensure!(thread < MAX_THREADS, "the threads are past the limit of 2^24");
        if self.stores.len() >= STORE_BYTES {
            self.write_stores()?;
        }
        let is_new_thread = mem::replace(&mut self.thread, thread) != thread;
        let low_bits = kind
            | (u64::from(elided) * flags::ELIDED)
            | (u64::from(is_new_thread) * flags::NEW_THREAD);
        self.stores.number(u64::from(site) << flags::BITS | low_bits);
        if is_new_thread {
            self.stores.number(thread.into());
        }
        let guess = mem::replace(&mut self.guesses[site as usize].holder, holder);
        self.stores.address(Some(holder), guess);
        self.stores.number((slot - holder) / WORD);
        Ok(())
    }

    fn add_value(&mut self, origin: Origin, value: Option<u64>) {
        let guess = &mut self.guesses[origin.site as usize].value;
        self.stores.address(value, *guess);
        *guess = value.unwrap_or(*guess);
    }

    fn write_held(&mut self) -> Result<()> {
        if self.held.is_empty() {
            return Ok(());
        }
        self.held.sort_unstable();
        let (mut encoder, mut previous) = (Encoder::default(), 0);
        for (slot, value) in self.held.drain(..) {
            encoder.number((slot - mem::replace(&mut previous, slot)) / WORD);
            encoder.address(Some(value), slot);
        }
        Ok(encoder.finish(|parts| self.chunks.write(Tag::Held, parts))?)
    }

    fn write_objects(&mut self) -> Result<()> {
        for layouts in mem::take(&mut self.new_layouts).chunks(SITE_NAMES) {
            self.write_json(Tag::Layouts, &layouts)?;
        }
        if self.objects.len() > 0 {
            mem::take(&mut self.objects).finish(|parts| self.chunks.write(Tag::Objects, parts))?;
        }
        Ok(())
    }

    fn write_stores(&mut self) -> Result<()> {
        for names in mem::take(&mut self.names).chunks(SITE_NAMES) {
            self.write_json(Tag::Sites, &names)?;
        }
        if self.stores.len() > 0 {
            mem::take(&mut self.stores).finish(|parts| self.chunks.write(Tag::Stores, parts))?;
        }
        Ok(())
    }

    fn write_json(&mut self, tag: Tag, value: &impl Serialize) -> Result<()> {
        Ok(self.chunks.write(tag, &[&serde_json::to_vec(value)?])?)
    }
}
