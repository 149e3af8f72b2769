//! The file's frame: a signature and a version, then deflated chunks under a running checksum.

use std::io::{self, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

use crate::support::input::RECORDING_MAGIC;

const VERSION: u32 = 2;

/// A chunk's limit, both deflated and not.
const LARGEST: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Tag {
    Header = b'H' as isize,
    Sites = b'N' as isize,
    Held = b'R' as isize,
    Stores = b'S' as isize,
    Ending = b'C' as isize,
    End = b'E' as isize,
    Layouts = b'L' as isize,
    Objects = b'O' as isize,
}

impl Tag {
    pub const ALL: [Self; 8] = [
        Self::Header,
        Self::Sites,
        Self::Held,
        Self::Stores,
        Self::Ending,
        Self::End,
        Self::Layouts,
        Self::Objects,
    ];
}

pub(super) struct ChunkWriter<W> {
    pub out: W,
    checksum: Crc,
}

impl<W: Write> ChunkWriter<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(RECORDING_MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        Ok(Self { out, checksum: Crc::new() })
    }

    /// Writes `parts` end to end, as one chunk.
    pub fn write(&mut self, tag: Tag, parts: &[&[u8]]) -> io::Result<()> {
        self.write_any(tag as u8, parts)
    }

    pub fn write_any(&mut self, letter: u8, parts: &[&[u8]]) -> io::Result<()> {
        let mut deflater = DeflateEncoder::new(Vec::new(), Compression::default());
        for part in parts {
            deflater.write_all(part)?;
            // Each part has statistics of its own, so it gets its own Huffman codes.
            deflater.flush()?;
        }
        let deflated = deflater.finish()?;
        for bytes in [&[letter][..], &(deflated.len() as u32).to_le_bytes(), &deflated] {
            self.checksum.update(bytes);
            self.out.write_all(bytes)?;
        }
        self.out.write_all(&self.checksum.sum().to_le_bytes())
    }
}

pub(super) struct ChunkReader<R> {
    input: R,
    checksum: Crc,
    position: u64,
    /// Where the latest chunk starts.
    pub start: u64,
    pub version: u32,
}

impl<R: Read> ChunkReader<R> {
    pub fn new(input: R) -> Result<Self> {
        let mut reader = Self { input, checksum: Crc::new(), position: 0, start: 0, version: 0 };
        ensure!(
            reader.take(RECORDING_MAGIC.len() as u64)? == RECORDING_MAGIC,
            "it is damaged: its signature, at byte 0, is wrong, as after a transfer as text"
        );
        match reader.number()? {
            version @ 1..=VERSION => Ok(Self { version, ..reader }),
            0 => bail!("it is damaged: its version, at byte 8, is 0"),
            newer => bail!(
                "its version, at byte 8, is {newer}, and this cardmark reads up to version \
                 {VERSION}; use a newer cardmark"
            ),
        }
    }

    /// The next chunk, inflated. A small letter marks one that a later release may add.
    pub fn read(&mut self) -> Result<(Tag, Vec<u8>)> {
        loop {
            let (letter, contents) = self.read_any()?;
            if !letter.is_ascii_lowercase() {
                let tag = Tag::ALL.into_iter().find(|known| *known as u8 == letter);
                return Ok((tag.context("it is damaged: a chunk of an unknown kind")?, contents));
            }
        }
    }

    fn read_any(&mut self) -> Result<(u8, Vec<u8>)> {
        self.start = self.position;
        let (tag, length) = (self.take(1)?[0], self.number()?);
        ensure!(u64::from(length) <= LARGEST, "it is damaged: a chunk of {length} bytes");
        let deflated = self.take(length.into())?;
        for bytes in [&[tag][..], &length.to_le_bytes(), &deflated] {
            self.checksum.update(bytes);
        }
        ensure!(self.number()? == self.checksum.sum(), "it is damaged: the checksum is wrong");
        let mut contents = Vec::new();
        DeflateDecoder::new(&deflated[..])
            .take(LARGEST + 1)
            .read_to_end(&mut contents)
            .context("it is damaged")?;
        ensure!(contents.len() as u64 <= LARGEST, "it is damaged: a chunk is past 64 MiB");
        Ok((tag, contents))
    }

    pub fn expect_end(&mut self) -> Result<()> {
        let end = self.position;
        ensure!(
            self.input.read(&mut [0])? == 0,
            "it is damaged: more follows its end at byte {end}"
        );
        Ok(())
    }

    fn number(&mut self) -> Result<u32> {
        Ok(u32::from_le_bytes(self.take(4)?[..].try_into()?))
    }

    fn take(&mut self, length: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.position += self.input.by_ref().take(length).read_to_end(&mut bytes)? as u64;
        ensure!(bytes.len() as u64 == length, "it is cut off after {} bytes", self.position);
        Ok(bytes)
    }
}

/// A sound frame around the chunks in `bytes`, each a kind, a length and its contents. A fuzzer
/// would never get past the checksum and the compression by itself.
#[cfg(fuzzing)]
pub(crate) fn frame(mut bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut writer = ChunkWriter::new(Vec::new())?;
    while let [kind, length, rest @ ..] = bytes {
        let contents;
        (contents, bytes) = rest.split_at(rest.len().min(usize::from(*length)));
        writer.write(Tag::ALL[usize::from(*kind) % Tag::ALL.len()], &[contents])?;
    }
    Ok(writer.out)
}
