//! Write logs: a heap's regions, and the stores made into it.

mod parse;
mod summary;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

pub(crate) use summary::{Busy, Summary};

use super::stream::Write;
use crate::heap::{Geometry, Heap, Ref, RegionKind, Slot, WORD};
use crate::support::input::FileKind;
use crate::support::input::Input;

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
    pub fn open(path: &Path) -> Result<Self> {
        Input::with(path, &[FileKind::WriteLog], Self::read)
    }

    pub fn read(json: impl Read) -> Result<Self> {
        let parse::Log { region_size, card, kinds, writes } = parse::log(json)?;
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
