//! Opens the files that users bring: a path or `-`, gzipped or not, whatever its name.

mod kind;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;
use itertools::Itertools;

pub(crate) use kind::{DUMP_MAGIC, FileKind, RECORDING_MAGIC, is_dump, is_recording};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const HEAD_BYTES: u64 = 4096;
const LIVE_HEAD_BYTES: u64 = 16;
const BUFFER_BYTES: usize = 1 << 16;

/// A stream's first bytes, put back in front of its rest.
type Peeked<R> = Chain<Cursor<Vec<u8>>, R>;

/// What a read fails with once a signal has asked the command to stop.
#[derive(Debug, thiserror::Error)]
#[error("a signal stopped it")]
pub(crate) struct Stopped;

/// A file's bytes, decompressed.
pub(crate) struct Input(BufReader<Peeked<Box<dyn Read + Send>>>);

impl Input {
    /// Opens `path` and hands it to `read`, which takes the `wanted` kinds. Any error names the
    /// file and, if that is of another kind, gives this as the cause.
    pub fn with<T>(
        path: &Path,
        wanted: &[FileKind],
        read: impl FnOnce(Self) -> Result<T>,
    ) -> Result<T> {
        let attempt = || Self::new(open(path)?)?.read_as(wanted, read);
        attempt().with_context(|| format!("cannot read {}", name(path)))
    }

    pub fn new(source: impl Read + Send + 'static) -> io::Result<Self> {
        Self::with_head(source, HEAD_BYTES)
    }

    /// For a file that is still being written, whose first lines must not wait for more.
    pub fn live(source: impl Read + Send + 'static) -> io::Result<Self> {
        Self::with_head(source, LIVE_HEAD_BYTES)
    }

    fn with_head(source: impl Read + Send + 'static, head_bytes: u64) -> io::Result<Self> {
        let source = peek(source, GZIP_MAGIC.len() as u64)?;
        let bytes: Box<dyn Read + Send> = if head(&source) == GZIP_MAGIC {
            Box::new(Gunzip(MultiGzDecoder::new(source)))
        } else {
            Box::new(source)
        };
        Ok(Self(BufReader::with_capacity(BUFFER_BYTES, peek(bytes, head_bytes)?)))
    }

    /// As [`with`](Self::with), for a file that is open.
    pub fn read_as<T>(
        self,
        wanted: &[FileKind],
        read: impl FnOnce(Self) -> Result<T>,
    ) -> Result<T> {
        ensure!(!self.head().is_empty(), "it is empty");
        let other = FileKind::of(self.head()).filter(|kind| !wanted.contains(kind));
        read(self).map_err(|error| {
            let Some(kind) = other else { return error };
            let advice = kind.advice().map(|advice| format!("; {advice}")).unwrap_or_default();
            anyhow!("it is {kind}, not {}{advice}", wanted.iter().join(" or "))
        })
    }

    /// The first bytes, which looking does not consume.
    pub fn head(&self) -> &[u8] {
        head(self.0.get_ref())
    }
}

impl Read for Input {
    #[inline]
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes)
    }

    #[inline]
    fn read_exact(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        self.0.read_exact(bytes)
    }
}

impl BufRead for Input {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    #[inline]
    fn consume(&mut self, bytes: usize) {
        self.0.consume(bytes);
    }
}

/// As UTF-8 with no byte-order mark, from UTF-8 or from UTF-16 with one.
pub(crate) fn text<R: Read>(bytes: R) -> BufReader<impl Read + use<R>> {
    BufReader::with_capacity(BUFFER_BYTES, DecodeReaderBytes::new(bytes))
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    if is_stdin(path) {
        Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
    } else {
        File::open(path)
    }
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call a path.
pub(crate) fn name(path: &Path) -> String {
    if is_stdin(path) { "stdin".to_owned() } else { path.display().to_string() }
}

/// A pipe may deliver fewer bytes at a time than a buffer's first fill would need.
fn peek<R: Read>(mut source: R, bytes: u64) -> io::Result<Peeked<R>> {
    let mut head = Vec::new();
    source.by_ref().take(bytes).read_to_end(&mut head)?;
    Ok(Cursor::new(head).chain(source))
}

fn head<R>(source: &Peeked<R>) -> &[u8] {
    source.get_ref().0.get_ref()
}

/// Names the layer that an error comes from, since flate2's messages do not.
struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        // No reader above may take this for the clean end of its own format.
        let bad = |problem: &dyn std::fmt::Display| {
            io::Error::new(io::ErrorKind::InvalidData, format!("bad gzip data: {problem}"))
        };
        self.0.read(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => bad(&"it is cut off"),
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => bad(&error),
            _ => error,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;

    use super::*;

    fn gzipped(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    /// A pipe at its worst.
    struct ByteByByte(Cursor<Vec<u8>>);

    impl Read for ByteByByte {
        fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
            (&mut self.0).take(1).read(bytes)
        }
    }

    #[test]
    fn the_head_is_decompressed_and_stays_in_the_stream() {
        let whole = "0123456789".repeat(20);
        let members = [gzipped(&whole.as_bytes()[..3]), gzipped(&whole.as_bytes()[3..])].concat();
        for bytes in [whole.clone().into_bytes(), members] {
            let input = Input::live(ByteByByte(Cursor::new(bytes))).unwrap();
            assert_eq!(input.head(), &whole.as_bytes()[..16]);
            assert_eq!(io::read_to_string(input).unwrap(), whole);
        }
        assert_eq!(Input::new(io::empty()).unwrap().head(), b"");
    }

    #[test]
    fn gzip_that_is_cut_anywhere_says_so() {
        let bytes = gzipped("0123456789".repeat(20).as_bytes());
        for length in GZIP_MAGIC.len()..bytes.len() {
            let input = Input::new(Cursor::new(bytes[..length].to_vec()));
            let error = input.and_then(io::read_to_string).unwrap_err();
            assert_eq!(error.to_string(), "bad gzip data: it is cut off", "at {length}");
        }
    }
}
