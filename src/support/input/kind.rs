//! The kinds of file that cardmark reads and writes, told apart by how they begin.

use std::fmt;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytes;

/// As in PNG, a transfer as text changes these.
pub(crate) const RECORDING_MAGIC: &[u8; 8] = b"\x89CMR\r\n\x1a\n";
pub(crate) const DUMP_MAGIC: &[u8] = b"JAVA PROFILE ";

/// Whether a file begins as a recording does, even if it is cut short or its line ends were changed.
pub(crate) fn is_recording(head: &[u8]) -> bool {
    agree(head, &RECORDING_MAGIC[..4])
}

pub(crate) fn is_dump(head: &[u8]) -> bool {
    agree(head, DUMP_MAGIC)
}

fn agree(head: &[u8], magic: &[u8]) -> bool {
    !head.is_empty() && head.iter().zip(magic).all(|(found, wanted)| found == wanted)
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum FileKind {
    Recording,
    Dump,
    WriteLog,
    ImportLog,
    Results,
    Comparison,
    Page,
    Svg,
    Pdf,
    Csv,
    Markdown,
}

impl FileKind {
    /// What `--trace` and `inspect` take.
    pub const TRACES: &[Self] = &[Self::Recording, Self::Dump, Self::WriteLog];

    /// From a file's first bytes, decompressed. For text this is only a likeness, so it may spare
    /// a file or explain a failure, but never decides how one is read.
    pub fn of(head: &[u8]) -> Option<Self> {
        let mut text = Vec::new();
        DecodeReaderBytes::new(head).read_to_end(&mut text).ok()?;
        let text = String::from_utf8_lossy(&text).trim_start().to_ascii_lowercase();
        let has_key = |key: &str| text.starts_with('{') && text.contains(&format!("\"{key}\""));
        let first_line = text.lines().next().unwrap_or_default();
        let heads_rows = ["workload", "wall"].iter().all(|title| first_line.contains(title));
        Some(match () {
            () if is_recording(head) => Self::Recording,
            () if is_dump(head) => Self::Dump,
            () if has_key("kinds") || has_key("writes") => Self::WriteLog,
            () if has_key("regressed") || has_key("matched") => Self::Comparison,
            () if has_key("format") && (has_key("machine") || has_key("results")) => Self::Results,
            () if text.starts_with(['{', '[']) => return None,
            () if text.starts_with("<!doctype html") => Self::Page,
            () if text.starts_with("<svg") => Self::Svg,
            () if text.starts_with("%pdf") => Self::Pdf,
            () if heads_rows && text.starts_with('|') => Self::Markdown,
            () if heads_rows && first_line.contains("wall_ns_per_store") => Self::Csv,
            // JSON after a comment has long numbers too.
            () if !text.contains("\":") && text.lines().any(is_of_import_log) => Self::ImportLog,
            () => return None,
        })
    }

    /// What to do with one, for a user who gave it to another command.
    pub fn advice(self) -> Option<&'static str> {
        match self {
            Self::Recording | Self::Dump | Self::WriteLog => {
                Some("`run --trace` and `inspect` take those")
            }
            Self::ImportLog => Some("`cardmark import` makes a recording of it"),
            Self::Results => Some("`report` and `diff` take those"),
            _ => None,
        }
    }
}

/// Whether it is like an import log's header, or one of its stores.
fn is_of_import_log(line: &str) -> bool {
    let words = || line.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let is_address = |word: &&str| {
        word.starts_with("0x") || (word.len() >= 8 && u64::from_str_radix(word, 16).is_ok())
    };
    ["slot", "value"].iter().all(|name| words().take(5).any(|word| word == *name))
        || words().filter(is_address).count() >= 2
}

impl fmt::Display for FileKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Recording => "a recording",
            Self::Dump => "a heap dump",
            Self::WriteLog => "a write log",
            Self::ImportLog => "an import log",
            Self::Results => "a result file",
            Self::Comparison => "a comparison",
            Self::Page => "a page",
            Self::Svg => "an SVG figure",
            Self::Pdf => "a PDF",
            Self::Csv => "a CSV table of results",
            Self::Markdown => "a Markdown table of results",
        })
    }
}
