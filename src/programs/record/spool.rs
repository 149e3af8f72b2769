//! Records that wait in a temporary file, so that memory does not follow the heap.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};

use super::temporary_trouble;

const BUFFER: usize = 1 << 18;

/// Each record is a pair of numbers under 2^48.
pub(super) struct Spool {
    out: BufWriter<File>,
    /// How many there are, or why one is missing.
    count: io::Result<u64>,
}

const BITS: u32 = 48;
const BYTES: usize = 2 * BITS as usize / 8;

impl Spool {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().with_context(temporary_trouble)?;
        Ok(Self { out: BufWriter::with_capacity(BUFFER, file), count: Ok(0) })
    }

    #[inline]
    pub fn push(&mut self, first: u64, second: u64) {
        let Ok(count) = self.count else { return };
        let pair = u128::from(second) << BITS | u128::from(first);
        self.count = self.out.write_all(&pair.to_le_bytes()[..BYTES]).map(|()| count + 1);
    }

    /// Fails if any record could not be written.
    pub fn flush(&mut self) -> Result<()> {
        let count = std::mem::replace(&mut self.count, Ok(0));
        self.count = Ok(count.with_context(temporary_trouble)?);
        self.out.flush().with_context(temporary_trouble)
    }

    /// The records that have been flushed.
    pub fn records(&self) -> io::Result<impl Iterator<Item = io::Result<(u64, u64)>>> {
        let mut file = self.out.get_ref();
        file.rewind()?;
        let mut reader = BufReader::with_capacity(BUFFER, file);
        Ok((0..*self.count.as_ref().unwrap_or(&0)).map(move |_| {
            let mut pair = [0; 16];
            reader.read_exact(&mut pair[..BYTES])?;
            let pair = u128::from_le_bytes(pair);
            Ok((pair as u64 % (1 << BITS), (pair >> BITS) as u64))
        }))
    }
}
