//! Big-endian fields from a stream, within the bounds of a record.

use std::io::{self, BufRead, ErrorKind};

use anyhow::{Error, Result, anyhow, ensure};

pub(super) struct Bytes<R> {
    input: R,
    /// Counted after any decompression.
    pub position: u64,
    /// Where the current record ends.
    pub end: u64,
    pub id_size: usize,
}

impl<R: BufRead> Bytes<R> {
    pub fn new(input: R) -> Self {
        Self { input, position: 0, end: u64::MAX, id_size: 0 }
    }

    pub fn is_at_end_of_file(&mut self) -> Result<bool> {
        Ok(self.input.fill_buf()?.is_empty())
    }

    /// Fails unless the record has `count` more bytes.
    #[inline]
    pub fn expect(&self, count: u64) -> Result<()> {
        ensure!(count <= self.end - self.position, "it is damaged: a length runs past its record");
        Ok(())
    }

    #[inline]
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.expect(buffer.len() as u64)?;
        self.position += buffer.len() as u64;
        self.input.read_exact(buffer).map_err(explain)
    }

    /// Replaces what `buffer` holds. The caller has bounded `count`.
    #[inline]
    pub fn take<'a>(&mut self, count: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        buffer.resize(count, 0);
        self.fill(buffer)?;
        Ok(buffer)
    }

    pub fn skip(&mut self, mut count: u64) -> Result<()> {
        self.expect(count)?;
        self.position += count;
        while count > 0 {
            let step = count.min(self.input.fill_buf()?.len() as u64);
            if step == 0 {
                return Err(explain(ErrorKind::UnexpectedEof.into()));
            }
            self.input.consume(step as usize);
            count -= step;
        }
        Ok(())
    }

    /// An unsigned number of `SIZE` bytes.
    #[inline]
    pub fn number<const SIZE: usize>(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes[8 - SIZE..])?;
        Ok(u64::from_be_bytes(bytes))
    }

    #[inline]
    pub fn id(&mut self) -> Result<u64> {
        if self.id_size == 4 { self.number::<4>() } else { self.number::<8>() }
    }
}

/// The number that up to eight bytes spell.
#[inline]
pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    match bytes.try_into() {
        Ok(all_eight) => u64::from_be_bytes(all_eight),
        Err(_) => bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

fn explain(error: io::Error) -> Error {
    if error.kind() == ErrorKind::UnexpectedEof { anyhow!("it is cut off") } else { error.into() }
}

pub(super) fn place(byte: u64) -> String {
    format!("at byte {byte} of the heap dump")
}
