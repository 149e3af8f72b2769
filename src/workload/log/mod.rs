//! Write logs: a heap's regions, and the stores made into it.

mod parse;
mod summary;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;

pub(crate) use summary::{Busy, Summary};

use super::stream::Write;
use crate::heap::{Geometry, Heap, Ref, RegionKind, Slot, WORD};

pub(crate) const MAX_WRITES: usize = 100_000_000;

/// A valid log. It takes 16 bytes for each write.
pub(crate) struct WriteLog {
    pub geometry: Geometry,
    pub kinds: Vec<RegionKind>,
    pub writes: Vec<Write>,
    /// The thread of each write.
    pub threads: Vec<u64>,
}

impl WriteLog {
    /// Reads a file, which is gzipped if its name ends in `.gz`. `-` is stdin.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::read(io::stdin().lock()).context("cannot read a write log from stdin");
        }
        let read = || match File::open(path)? {
            file if is_gzipped(path) => Self::read(Gunzip(MultiGzDecoder::new(file))),
            file => Self::read(file),
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn read(json: impl Read) -> Result<Self> {
        let text = BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(json));
        let parse::Log { region_size, card, kinds, writes } = parse::log(text)?;
        let geometry = Geometry::new(region_size, card, kinds.len())?;
        let heap = Heap::new(geometry, &kinds)?;
        let resolve = |(index, (slot, value)): (usize, (u32, u32))| {
            let (slot, value) =
                (u64::from(slot) * WORD, (value != parse::NULL).then(|| u64::from(value) * WORD));
            heap.check(slot).with_context(|| format!("write {index}: slot"))?;
            let value = value.map_or(Ok(Ref::NULL), |value| heap.reference(value));
            let value = value.with_context(|| format!("write {index}: value"))?;
            Ok(Write { slot: Slot(geometry.word_at(slot)), value })
        };
        let resolved = writes.words.into_iter().enumerate().map(resolve).collect::<Result<_>>()?;
        Ok(Self { geometry, kinds, writes: resolved, threads: writes.threads })
    }
}

/// Names the layer that an error comes from, since flate2's messages do not.
struct Gunzip(MultiGzDecoder<File>);

impl Read for Gunzip {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(bytes)
            .map_err(|error| io::Error::new(error.kind(), format!("bad gzip data: {error}")))
    }
}

pub(crate) fn is_gzipped(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}
