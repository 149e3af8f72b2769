//! The file that the agent fills as the program runs.
//!
//! It is a row of 64-bit words in the machine's byte order: a header, then two windows of equal
//! size. A window is its length, a kind byte for each region (padded to a word), then a slot, a
//! value and a thread for each store. After a collection the agent reuses the shorter window.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

const WORD: u64 = 8;
const HEADER_BYTES: u64 = 6 * WORD;
const STARTING: u64 = 0;
const FINISHED: u64 = 2;
const NULL: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Free,
    Young,
    Old,
    Humongous,
    Hcont,
}

/// As `G1Heap.java` numbers them.
const KINDS: [Kind; 5] = [Kind::Free, Kind::Young, Kind::Old, Kind::Humongous, Kind::Hcont];

/// Addresses count from the start of the heap. The thread is Java's identifier for it.
pub(super) struct Store {
    pub(super) slot: u64,
    pub(super) value: Option<u64>,
    pub(super) thread: u64,
}

/// A journal's header, and the longer of its windows.
pub(crate) struct Journal {
    /// Whether the agent stopped by itself, rather than with the program.
    pub(crate) finished: bool,
    /// Stores that the program made in the chosen packages, skipped ones included.
    pub(crate) seen: u64,
    /// How often a collection ended a window.
    pub(crate) restarts: u64,
    /// Stores in the window.
    pub(crate) length: u64,
    pub(super) region_size: u64,
    pub(super) card_size: u64,
    regions: u64,
    kinds_at: u64,
    file: File,
}

impl Journal {
    /// Returns `None` until the agent has started recording.
    pub(super) fn open(path: &Path) -> Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        if file.metadata()?.len() < HEADER_BYTES {
            return Ok(None);
        }
        // The state is read first: once it says finished, all that follows is final.
        let [state] = words_at(&file, 0)?;
        if state == STARTING {
            return Ok(None);
        }
        let [region_size, card_size, regions, seen, restarts] = words_at(&file, WORD)?;
        let second_at = HEADER_BYTES + (file.metadata()?.len() - HEADER_BYTES) / 2;
        let ([first], [second]) = (words_at(&file, HEADER_BYTES)?, words_at(&file, second_at)?);
        let window_at = if first >= second { HEADER_BYTES } else { second_at };
        Ok(Some(Self {
            finished: state == FINISHED,
            seen,
            restarts,
            length: first.max(second),
            region_size,
            card_size,
            regions,
            kinds_at: window_at + WORD,
            file,
        }))
    }

    pub(super) fn kinds(&self) -> Result<Vec<Kind>> {
        let mut codes = vec![0; self.regions as usize];
        self.file.read_exact_at(&mut codes, self.kinds_at)?;
        let kind = |code: u8| KINDS.get(usize::from(code)).copied().context("unknown region kind");
        codes.into_iter().map(kind).collect()
    }

    /// Streams the window, which may be far larger than is worth holding.
    pub(super) fn for_each_store(&self, mut visit: impl FnMut(Store) -> Result<()>) -> Result<()> {
        let mut reader = BufReader::new(&self.file);
        reader.seek(SeekFrom::Start(self.kinds_at + self.regions.next_multiple_of(WORD)))?;
        for _ in 0..self.length {
            let [slot, value, thread] = words(&mut reader)?;
            visit(Store { slot, value: (value != NULL).then_some(value), thread })?;
        }
        Ok(())
    }
}

fn words_at<const N: usize>(mut file: &File, offset: u64) -> io::Result<[u64; N]> {
    file.seek(SeekFrom::Start(offset))?;
    words(&mut file)
}

fn words<const N: usize>(reader: &mut impl Read) -> io::Result<[u64; N]> {
    let mut bytes = [[0; WORD as usize]; N];
    reader.read_exact(bytes.as_flattened_mut())?;
    Ok(bytes.map(u64::from_ne_bytes))
}
