//! A log's lines, and their fields.

use std::borrow::Cow;
use std::io::BufRead;

use anyhow::{Error, Result, anyhow, ensure};

use crate::support::input::Stopped;

const LONGEST_LINE: usize = 64 << 10;

pub(super) struct Lines<R> {
    text: R,
    bytes: Vec<u8>,
    number: u64,
    follows_carriage_return: bool,
}

pub(super) struct Line<'a> {
    pub text: Cow<'a, str>,
    /// From 1.
    pub number: u64,
    /// Whether the file ends before a line break does.
    pub is_open: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(text: R) -> Self {
        Self { text, bytes: Vec::new(), number: 0, follows_carriage_return: false }
    }

    /// A line ends in LF, CRLF or CR.
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        self.bytes.clear();
        self.number += 1;
        let number = self.number;
        let is_open = loop {
            let chunk =
                self.text.fill_buf().map_err(|error| match error.downcast::<Stopped>() {
                    Ok(stopped) => Error::new(stopped),
                    Err(error) => anyhow!("line {number}: {error}"),
                })?;
            if std::mem::take(&mut self.follows_carriage_return) && chunk.starts_with(b"\n") {
                self.text.consume(1);
                continue;
            }
            let end = chunk.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(chunk.len());
            self.bytes.extend_from_slice(&chunk[..length]);
            ensure!(self.bytes.len() <= LONGEST_LINE, "line {number} is past the limit of 64 KiB");
            self.follows_carriage_return = chunk.get(length) == Some(&b'\r');
            self.text.consume(length + usize::from(end.is_some()));
            if end.is_some() || length == 0 {
                break end.is_none();
            }
        };
        let is_line = !is_open || !self.bytes.is_empty();
        Ok(is_line.then(|| Line { text: String::from_utf8_lossy(&self.bytes), number, is_open }))
    }
}

impl Line<'_> {
    /// For an error to name.
    pub fn place(&self) -> String {
        let doubt = if self.is_open { ", which may be cut off" } else { "" };
        format!("line {}{doubt}", self.number)
    }
}

pub(super) struct Fields<'a> {
    /// Without their quotes and padding, and without empty ones at the end.
    pub all: Vec<&'a str>,
    /// How many there are with those.
    pub count: usize,
    pub separator: u8,
    line: &'a str,
}

impl<'a> Fields<'a> {
    /// The line's first comma, semicolon, tab or bar separates its fields. Without any, spaces do.
    pub fn of(line: &'a str) -> Self {
        let first = unquoted(line.trim()).find(|(_, byte)| b",;\t|".contains(byte));
        Self::split(line, first.map_or(b' ', |(_, byte)| byte))
    }

    pub fn split(line: &'a str, separator: u8) -> Self {
        let ends = unquoted(line).filter(|&(_, byte)| byte == separator).map(|(at, _)| at);
        let (mut all, mut start) = (Vec::with_capacity(8), 0);
        for end in ends.chain([line.len()]) {
            let field = line[start..end].trim();
            if separator != b' ' || !field.is_empty() {
                let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                let inner = inner.filter(|inner| inner.matches('"').count() % 2 == 0);
                all.push(inner.unwrap_or_else(|| field.trim_matches('"')).trim());
            }
            start = end + 1;
        }
        let count = all.len();
        while all.pop_if(|field| field.is_empty()).is_some() {}
        Self { all, count, separator, line }
    }

    /// Makes one field of that at `place` and all after it, if they are one name that has the
    /// separator in it: words between spaces, or a list in brackets, as in `map<K,V>::insert`.
    pub fn join_from(&mut self, place: usize) {
        let [first, .., last] = self.all[place.min(self.all.len())..] else { return };
        let count = |brackets: [char; 4]| first.matches(brackets).count();
        if self.separator == b' ' || count(['<', '(', '[', '{']) > count(['>', ')', ']', '}']) {
            let joined = &self.line[self.offset(first)..self.offset(last) + last.len()];
            self.all.splice(place.., [joined]);
        }
    }

    /// One of the fields as text. Between quotes, a quote is written twice.
    pub fn unescaped(&self, field: &'a str) -> Cow<'a, str> {
        match field.contains('"') && self.line[..self.offset(field)].ends_with('"') {
            true => field.replace("\"\"", "\"").into(),
            false => field.into(),
        }
    }

    fn offset(&self, field: &str) -> usize {
        field.as_ptr().addr() - self.line.as_ptr().addr()
    }
}

/// The bytes outside double quotes, and their places.
fn unquoted(line: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut is_quoted = false;
    line.bytes().enumerate().filter(move |&(_, byte)| {
        is_quoted ^= byte == b'"';
        !is_quoted
    })
}
