//! What each line of a log says.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::address::{Radix, is_bare, is_numeric, quote};
use super::columns::{Column, Columns};
use super::cut::CutWatch;
use super::lines::{Fields, Line};
use crate::heap::{RegionKind, WORD};

/// Lines of titles and the like that may stand above the header.
const LONGEST_PREAMBLE: usize = 100;

pub(super) enum Event<'a> {
    Store(Store<'a>),
    /// From here on, these addresses are young, or old.
    Range {
        range: Range<u64>,
        kind: RegionKind,
        /// Whether the line also reads as a store by a thread or a site of that name.
        may_be_store: bool,
    },
    Collection,
}

/// An absent address is 0, and an absent name is empty.
pub(super) struct Store<'a> {
    pub slot: u64,
    pub value: u64,
    pub thread: &'a str,
    /// What the thread would be as an address, if it is in a column that no header names.
    pub thread_as_address: Option<u64>,
    pub holder: u64,
    pub site: Cow<'a, str>,
    /// Of the slot's object, and of the value.
    pub ages: [&'a str; 2],
}

pub(super) struct Parser {
    radix: Radix,
    /// Known from the header or, without one, from the first store.
    columns: Option<Columns>,
    /// The lines of words above the header or the first store, with their numbers.
    preamble: Vec<(u64, String)>,
    cut_watch: CutWatch,
    /// The last header's ignored columns, as they were told.
    ignored: String,
    has_doubted_comment: bool,
    /// Those that have not been passed on yet.
    pub warnings: Vec<String>,
}

impl Parser {
    pub fn new(radix: Radix) -> Self {
        Self {
            radix,
            columns: None,
            preamble: Vec::new(),
            cut_watch: CutWatch::default(),
            ignored: String::new(),
            has_doubted_comment: false,
            warnings: Vec::new(),
        }
    }

    pub fn parse<'a>(&mut self, line: &'a Line<'_>) -> Result<Option<Event<'a>>> {
        let place = || line.place();
        // Files that were joined keep their byte-order marks.
        let text = line.text.trim_start_matches('\u{feff}');
        if let Some(comment) = comment(text) {
            return self.read_comment(comment, line.number).map(|()| None).with_context(place);
        }
        let mut fields = self.fields(text);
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
        self.store(&mut fields, line).map(|store| Some(Event::Store(store))).with_context(place)
    }

    pub fn finish(mut self) -> Result<()> {
        if self.columns.is_none() {
            self.without_header()?;
        }
        Ok(())
    }

    /// A line whose fields are between spaces may have any other separator in a name.
    fn fields<'a>(&self, text: &'a str) -> Fields<'a> {
        let columns = self.columns.as_ref().unwrap_or(&Columns::IN_ORDER);
        let is_number = |text: &str| is_numeric(text) && !text.contains([' ', ',', ';', '\t', '|']);
        let is_store = |fields: &Fields<'_>| is_number(columns.get(Column::Slot, &fields.all));
        let fields = Fields::of(text);
        if is_store(&fields) {
            return fields;
        }
        let spaced = Fields::split(text, b' ');
        // Spaces may also part the thousands of one number.
        let is_thousands = |text: &str| text.len() <= 3 && is_bare(text);
        let is_better = is_store(&spaced) && !is_thousands(columns.get(Column::Slot, &spaced.all));
        if is_better { spaced } else { fields }
    }

    /// A comment may be a header, as NumPy writes one.
    fn read_comment(&mut self, comment: &str, line: u64) -> Result<()> {
        let Fields { all: names, separator, .. } = Fields::of(comment);
        let is_list = separator != b' ' && !names.iter().any(|name| name.contains(' '));
        let is_reordered = |columns: Columns| {
            [columns.at(0), columns.at(1)] != [Some(Column::Slot), Some(Column::Value)]
        };
        if Columns::are_all_known(&names)
            || (is_list
                && self.columns.is_none()
                && Columns::named(&names)?.is_some_and(is_reordered))
        {
            self.try_header(&names)?;
        }
        let is_like_store = |columns: &Columns| {
            columns.start_with_name() && is_numeric(columns.get(Column::Slot, &names))
        };
        if !self.has_doubted_comment && is_list && self.columns.as_ref().is_some_and(is_like_store)
        {
            self.has_doubted_comment = true;
            self.warnings.push(format!(
                "line {line} is skipped as a comment, as are any like it; quote a name that begins with #"
            ));
        }
        Ok(())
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
        let starts_with_name = self.columns.as_ref().filter(|columns| columns.start_with_name());
        let may_be_store = starts_with_name.is_some_and(|columns| {
            [Column::Slot, Column::Value].iter().all(|&it| columns.place(it) < Some(fields.len()))
        });
        let ends = match *fields {
            [_, low, high] if is_numeric(low) => [low, high],
            [_, both] if is_numeric(both) && self.columns.is_some() && both.contains('-') => {
                both.split_once('-').unwrap_or_default().into()
            }
            // A title may begin with that word, and so may a store.
            _ if self.columns.is_none() || may_be_store => return Ok(None),
            _ => bail!("expected {kind},LOW,HIGH"),
        };
        self.radix.settle(&ends, line)?;
        let range = match self.radix.read_range(ends) {
            Err(_) if may_be_store => return Ok(None),
            range => range?,
        };
        let may_be_store = may_be_store && range.start != 0 && range.start.is_multiple_of(WORD);
        Ok(Some(Event::Range { range, kind, may_be_store }))
    }

    fn try_header(&mut self, names: &[&str]) -> Result<bool> {
        let Some(columns) = Columns::named(names)? else { return Ok(false) };
        let ignored = names.iter().enumerate().filter(|&(place, _)| columns.at(place).is_none());
        let ignored =
            ignored.map(|(place, name)| format!("{} ({})", place + 1, quote(name))).join(", ");
        if !ignored.is_empty() && ignored != self.ignored {
            self.warnings.push(format!(
                "columns that are not slot, value, thread, holder, site or both ages are ignored: {ignored}"
            ));
        }
        (self.columns, self.ignored) = (Some(columns), ignored);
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
        self.warnings
            .push(format!("line {number}, {}, is taken for a header of {order}", quote(text)));
        Ok(columns)
    }

    fn store<'a>(&mut self, fields: &mut Fields<'a>, line: &Line<'_>) -> Result<Store<'a>> {
        let columns = self.columns.as_ref().expect("they are known by now");
        if columns.place(Column::Site) == Some(columns.count - 1) {
            fields.join_from(columns.count - 1);
        }
        let (count, most) = (fields.all.len(), columns.count);
        ensure!(count <= most, "it has {count} fields, and there are {most} columns");
        let get = |column| columns.get(column, &fields.all);
        let [slot, value, holder] = [Column::Slot, Column::Value, Column::Holder].map(get);
        ensure!(!slot.is_empty(), "it has no slot");
        self.radix.settle(&[slot, value, holder], line.number)?;
        self.warnings.extend(self.cut_watch.check(columns, &fields.all, line)?);
        let read = |text: &str| if text.is_empty() { Ok(0) } else { self.radix.read(text) };
        let slot = read(slot).context("the slot")?;
        // An empty field is how tables keep null. But tabs also pad, and a file may be cut off.
        let has_field = columns.place(Column::Value).is_some_and(|place| place < fields.count);
        let is_cut = line.is_open && columns.place(Column::Value) == Some(fields.count - 1);
        ensure!(
            !value.is_empty() || (has_field && fields.separator != b'\t' && !is_cut),
            "it has no value; write 0 for null, and one separator between fields"
        );
        let thread = get(Column::Thread);
        // A shorter number may well be a thread's id.
        let is_like_address = columns.assumes_thread
            && (thread.starts_with("0x") || (thread.len() > 8 && is_bare(thread)));
        Ok(Store {
            slot,
            value: read(value).context("the value")?,
            thread,
            thread_as_address: is_like_address.then(|| self.radix.read(thread).ok()).flatten(),
            holder: read(holder).context("the holder")?,
            ages: [Column::SlotAge, Column::ValueAge].map(get),
            site: fields.unescaped(get(Column::Site)),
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
