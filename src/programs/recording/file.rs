//! A recording that has been checked whole, and that can be read again and again.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::{Header, Reader, RootCensus, Roots, Survey, roots};

pub(crate) struct Recording {
    bytes: Bytes,
    pub survey: Survey,
}

enum Bytes {
    Embedded(&'static [u8]),
    /// A copy, since the original may be a pipe, or be replaced during a run.
    Spooled(File),
}

impl Recording {
    pub fn embedded(bytes: &'static [u8]) -> Result<Self> {
        Self::new(Bytes::Embedded(bytes), None)
    }

    pub fn read(input: impl Read) -> Result<Self> {
        Self::with_cards(input, None)
    }

    /// Its survey counts cards of `card_size`, or of the recording's own size.
    pub fn with_cards(mut input: impl Read, card_size: Option<u64>) -> Result<Self> {
        let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
        io::copy(&mut input, &mut copy).context("while copying it to the temporary directory")?;
        Self::new(Bytes::Spooled(copy), card_size)
    }

    fn new(bytes: Bytes, card_size: Option<u64>) -> Result<Self> {
        Ok(Self { survey: Survey::of(bytes.open(), card_size)?, bytes })
    }

    /// It takes another pass.
    pub fn roots(&self) -> Result<RootCensus> {
        let mut firsts = FxHashMap::default();
        let sites = (0..).zip(&self.survey.sites);
        let namesakes =
            Vec::from_iter(sites.map(|(number, it)| *firsts.entry(&it.site).or_insert(number)));
        self.bytes.roots(&self.survey.header, &namesakes)
    }

    pub fn reader(&self) -> Result<Reader<Box<dyn Read + '_>>> {
        Reader::new(self.bytes.open())
    }
}

/// Each interval's, in a file that has just been written.
pub(crate) fn roots_in(file: File) -> Result<Vec<Roots>> {
    let bytes = Bytes::Spooled(file);
    let header = Reader::new(bytes.open())?.header;
    Ok(bytes.roots(&header, &[])?.intervals)
}

impl Bytes {
    fn roots(&self, header: &Header, namesakes: &[u32]) -> Result<RootCensus> {
        roots::count(Reader::new(self.open())?, Reader::new(self.open())?, header, namesakes)
    }

    fn open(&self) -> Box<dyn Read + '_> {
        match self {
            Self::Embedded(bytes) => Box::new(*bytes),
            Self::Spooled(file) => Box::new(BufReader::new(Cursor { file, position: 0 })),
        }
    }
}

/// A position of its own in a shared file.
struct Cursor<'a> {
    file: &'a File,
    position: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(bytes, self.position).inspect(|&read| self.position += read as u64)
    }
}
