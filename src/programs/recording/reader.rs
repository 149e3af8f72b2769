//! Reading a recording an interval at a time, and checking all of it.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use super::chunk::{ChunkReader, Tag};
use super::coder::{Decoder, Guesses, flags};
use super::objects::Layouts;
use super::usage::Usage;
use super::{
    Closing, Ending, Header, LONGEST_COPY, Layout, MAX_ADDRESS, MAX_SITE_BYTES, MAX_SITES,
    MAX_THREADS, Object, Origin,
};
use crate::heap::{RegionKind, WORD};

/// Hears an interval's records. Their addresses are aligned and within the limits, but are held
/// against the regions' kinds only when the interval ends.
pub(crate) trait Listener {
    fn held(&mut self, slot: u64, value: u64);

    fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>);

    /// A copy, which is never empty.
    fn copy(&mut self, origin: Origin, first_slot: u64, values: &[Option<u64>]);

    /// They come in ascending order.
    fn object(&mut self, _: Object) {}
}

pub(crate) struct Reader<R> {
    chunks: ChunkReader<R>,
    pub header: Header,
    /// The names of the sites so far.
    pub sites: Vec<String>,
    pub layouts: Layouts,
    /// Empty until the last interval has been passed.
    pub closing: Closing,
    guesses: Vec<Guesses>,
    thread: u32,
    usage: Usage,
    intervals: u64,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R) -> Result<Self> {
        let mut chunks = ChunkReader::new(input)?;
        let header = read_header(&mut chunks).context("in the header, at byte 12")?;
        let usage = Usage::new(&header);
        let (sites, guesses) = (Vec::new(), Vec::new());
        let (layouts, closing) = (Layouts::new(header.reference_size), Closing::default());
        Ok(Self {
            chunks,
            header,
            sites,
            layouts,
            closing,
            guesses,
            thread: 0,
            usage,
            intervals: 0,
        })
    }

    /// Tells `listener` the next interval. Do not call it again after `None` or an error.
    pub fn next_interval(&mut self, listener: &mut impl Listener) -> Result<Option<Ending>> {
        self.usage = Usage::new(&self.header);
        self.intervals += 1;
        self.read_interval(listener).with_context(|| {
            format!("in interval {}, in the chunk at byte {}", self.intervals, self.chunks.start)
        })
    }

    /// The next interval's ending alone, from a recording that has been checked.
    pub(super) fn skip_interval(&mut self) -> Result<Option<Ending>> {
        loop {
            match self.chunks.read()? {
                (Tag::Ending, json) => return Ok(Some(serde_json::from_slice(&json)?)),
                (Tag::End, _) => return Ok(None),
                _ => {}
            }
        }
    }

    /// The regions that the latest interval's addresses lie in, with the whole of each humongous
    /// object among them, ascending.
    pub fn needed(&self, ending: &Ending) -> impl Iterator<Item = usize> {
        let mut end = 0;
        let objects = ending.kinds.chunk_by(|_, &next| next == RegionKind::Continuation);
        objects
            .map(move |object| {
                end += object.len();
                end - object.len()..end
            })
            .filter(|object| object.clone().any(|region| self.usage.is_touched(region)))
            .flatten()
    }

    fn read_interval(&mut self, listener: &mut impl Listener) -> Result<Option<Ending>> {
        loop {
            match self.chunks.read()? {
                (Tag::Sites, json) => self.read_sites(&json),
                (Tag::Held, contents) => self.read_held(&contents, listener),
                (Tag::Stores, contents) => self.read_stores(&contents, listener),
                (Tag::Layouts, json) => self.read_layouts(&json),
                (Tag::Objects, contents) => self.read_objects(&contents, listener),
                (Tag::Ending, json) => {
                    return self.read_ending(&json).map(Some).context("it is damaged");
                }
                (Tag::End, json) if self.usage.is_empty() => {
                    self.read_closing(&json).context("it is damaged")?;
                    return self.chunks.expect_end().map(|()| None);
                }
                (Tag::End, _) => bail!("it is damaged: the file ends before the interval does"),
                (Tag::Header, _) => bail!("it is damaged: there is a second header"),
            }
            .context("it is damaged")?;
        }
    }

    fn read_ending(&self, json: &[u8]) -> Result<Ending> {
        let ending = serde_json::from_slice(json)?;
        self.usage.check(&ending)?;
        Ok(ending)
    }

    fn read_closing(&mut self, json: &[u8]) -> Result<()> {
        if self.chunks.version > 1 {
            self.closing = serde_json::from_slice(json)?;
        }
        self.closing.check(self.sites.len())
    }

    fn read_layouts(&mut self, json: &[u8]) -> Result<()> {
        let layouts: Vec<Layout> = serde_json::from_slice(json)?;
        layouts.into_iter().try_for_each(|layout| self.layouts.add(layout).map(drop))
    }

    fn read_objects(&mut self, contents: &[u8], listener: &mut impl Listener) -> Result<()> {
        let mut decoder = Decoder::new(contents)?;
        while !decoder.is_empty() {
            let object = self.layouts.read(self.usage.objects_end, &mut decoder)?;
            self.usage.object(object)?;
            listener.object(object);
        }
        Ok(())
    }

    fn read_sites(&mut self, json: &[u8]) -> Result<()> {
        let names: Vec<String> = serde_json::from_slice(json)?;
        ensure!(self.sites.len() + names.len() <= MAX_SITES, "the sites are past 2^20");
        ensure!(names.iter().all(|name| name.len() <= MAX_SITE_BYTES), "a site's name is too long");
        self.sites.extend(names);
        self.guesses.resize(self.sites.len(), Guesses::default());
        Ok(())
    }

    fn read_held(&mut self, contents: &[u8], listener: &mut impl Listener) -> Result<()> {
        let (mut decoder, mut slot) = (Decoder::new(contents)?, 0);
        while !decoder.is_empty() {
            slot += decoder.number(MAX_ADDRESS, "a slot")? * WORD;
            let value = decoder.address(slot)?.context("a held reference is null")?;
            self.usage.held(slot, value)?;
            listener.held(slot, value);
        }
        Ok(())
    }

    fn read_stores(&mut self, contents: &[u8], listener: &mut impl Listener) -> Result<()> {
        let (mut decoder, mut values) = (Decoder::new(contents)?, Vec::new());
        while !decoder.is_empty() {
            let first = decoder.number((self.sites.len() as u64) << flags::BITS, "a site")?;
            if first & flags::NEW_THREAD != 0 {
                self.thread = decoder.number(MAX_THREADS.into(), "a thread")? as u32;
            }
            let site = (first >> flags::BITS) as u32;
            let guesses = &mut self.guesses[site as usize];
            guesses.holder = decoder.address(guesses.holder)?.context("a holder is null")?;
            let (holder, elided) = (guesses.holder, first & flags::ELIDED != 0);
            let origin = Origin { thread: self.thread, site, holder, elided };
            let slot = holder + decoder.number(MAX_ADDRESS, "an offset")? * WORD;

            let is_copy = first & flags::COPY != 0;
            let last = if is_copy { decoder.number(LONGEST_COPY as u64, "a length")? } else { 0 };
            values.clear();
            for index in 0..=last as usize {
                let value = decoder.address(guesses.value)?;
                guesses.value = value.unwrap_or(guesses.value);
                self.usage.store(origin, self.header.element(slot, index), value)?;
                values.push(value);
            }
            if is_copy {
                listener.copy(origin, slot, &values);
            } else {
                listener.store(origin, slot, values[0]);
            }
        }
        Ok(())
    }
}

fn read_header(chunks: &mut ChunkReader<impl Read>) -> Result<Header> {
    let (tag, json) = chunks.read()?;
    ensure!(tag == Tag::Header, "it is damaged: there is no header");
    let header: Header = serde_json::from_slice(&json).context("it is damaged")?;
    header.check().context("it is damaged")?;
    Ok(header)
}
