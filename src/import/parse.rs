//! What each line of a log says.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::address::{Radix, is_numeric, quote};
use super::columns::{Column, Columns};
use super::lines::{Fields, Line};
use crate::heap::RegionKind;

/// Lines of titles and the like that may stand above the header.
const LONGEST_PREAMBLE: usize = 100;

pub(super) enum Event<'a> {
    Store(Store<'a>),
    /// From here on, these addresses are young, or old.
    Range(Range<u64>, RegionKind),
    Collection,
}

/// An absent address is 0, and an absent name is empty.
pub(super) struct Store<'a> {
    pub slot: u64,
    pub value: u64,
    pub thread: &'a str,
    pub holder: u64,
    pub site: &'a str,
}

pub(super) struct Parser {
    radix: Radix,
    /// Known from the header or, without one, from the first store.
    columns: Option<Columns>,
    /// The lines of words above the header or the first store, with their numbers.
    preamble: Vec<(u64, String)>,
    warning: Option<String>,
}

impl Parser {
    pub fn new(radix: Radix) -> Self {
        Self { radix, columns: None, preamble: Vec::new(), warning: None }
    }

    pub fn parse<'a>(&mut self, line: &'a Line<'_>) -> Result<Option<Event<'a>>> {
        let place = || line.place();
        // Files that were joined keep their byte-order marks.
        let text = line.text.trim_start_matches('\u{feff}');
        if let Some(comment) = comment(text) {
            let names = Fields::of(comment).all;
            if Columns::are_all_known(&names) {
                self.try_header(&names).with_context(place)?;
            }
            return Ok(None);
        }
        let fields = Fields::of(text);
        let Some(&first) = fields.all.first() else { return Ok(None) };
        if !is_numeric(first) {
            if let Some(event) = self.try_keyword(&fields.all, line.number).with_context(place)? {
                return Ok(Some(event));
            }
            if self.try_header(&fields.all).with_context(place)? {
                return Ok(None);
            }
            if self.columns.is_none() && self.preamble.len() < LONGEST_PREAMBLE {
                // One field is a title, and can be neither a header nor a store that went wrong.
                if fields.all.len() > 1 {
                    self.preamble.push((line.number, text.to_owned()));
                }
                return Ok(None);
            }
        }
        if self.columns.is_none() {
            self.columns = Some(self.without_header()?);
        }
        self.store(&fields, line).map(|store| Some(Event::Store(store))).with_context(place)
    }

    /// Gives the warning, if there is one.
    pub fn finish(mut self) -> Result<Option<String>> {
        if self.columns.is_none() {
            self.without_header()?;
        }
        Ok(self.warning)
    }

    fn try_keyword(&mut self, fields: &[&str], line: u64) -> Result<Option<Event<'static>>> {
        let is = |keyword: &str| fields[0].eq_ignore_ascii_case(keyword);
        if fields.len() == 1 && (is("collection") || is("gc")) {
            return Ok(Some(Event::Collection));
        }
        let kind = match () {
            () if is("young") => RegionKind::Young,
            () if is("old") => RegionKind::Old,
            () => return Ok(None),
        };
        let ends = match *fields {
            [_, low, high] if is_numeric(low) => [low, high],
            // A title may begin with that word.
            _ if self.columns.is_none() => return Ok(None),
            _ => bail!("expected {kind},LOW,HIGH"),
        };
        self.radix.settle(&ends, line)?;
        Ok(Some(Event::Range(self.radix.read_range(ends)?, kind)))
    }

    fn try_header(&mut self, names: &[&str]) -> Result<bool> {
        let Some(columns) = Columns::named(names)? else { return Ok(false) };
        self.columns = Some(columns);
        Ok(true)
    }

    /// With no header that names the columns, one line of words can be a header in other words.
    /// More, or one with a number, may be stores that went wrong.
    fn without_header(&mut self) -> Result<Columns> {
        let Some((number, text)) = self.preamble.first() else { return Ok(Columns::IN_ORDER) };
        let names = Fields::of(text).all;
        let may_be_header = self.preamble.len() == 1 && !names.iter().any(|name| is_numeric(name));
        let columns = Columns::assumed(if may_be_header { &names } else { &[] });
        let columns = columns.with_context(|| format!("line {number}: {}", quote(text)))?;
        let order = ["slot", "value", "thread"][..columns.count].join(", ");
        self.warning = Some(format!("line {number} is taken for a header of {order}"));
        Ok(columns)
    }

    fn store<'a>(&mut self, fields: &Fields<'a>, line: &Line<'_>) -> Result<Store<'a>> {
        let columns = self.columns.as_ref().expect("they are known by now");
        let (count, most) = (fields.all.len(), columns.count);
        ensure!(count <= most, "it has {count} fields, and there are {most} columns");
        let get = |column| columns.get(column, &fields.all);
        let [slot, value, holder] = [Column::Slot, Column::Value, Column::Holder].map(get);
        ensure!(!slot.is_empty(), "it has no slot");
        self.radix.settle(&[slot, value, holder], line.number)?;
        let read = |text: &str| if text.is_empty() { Ok(0) } else { self.radix.read(text) };
        let slot = read(slot).context("the slot")?;
        // An empty field is how tables keep null. But tabs also pad, and a file may be cut off.
        let has_field = columns.place(Column::Value).is_some_and(|place| place < fields.count);
        let is_cut = line.is_open && columns.place(Column::Value) == Some(fields.count - 1);
        ensure!(
            !value.is_empty() || (has_field && fields.separator != b'\t' && !is_cut),
            "it has no value; write 0 for null, and one separator between fields"
        );
        Ok(Store {
            slot,
            value: read(value).context("the value")?,
            thread: get(Column::Thread),
            holder: read(holder).context("the holder")?,
            site: get(Column::Site),
        })
    }
}

/// A spreadsheet's `#REF!` or `#N/A` is none, but a slot that was lost.
fn comment(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix('#')?;
    let word = rest.split([',', ';', '\t']).next().unwrap_or_default();
    let is_code = |name: &str| name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'/' | b'0'));
    let is_error = word == "N/A" || word.strip_suffix(['!', '?']).is_some_and(is_code);
    (!is_error).then_some(rest)
}
