//! Chooses a write log's window: the longest run of stores that no collection divides.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};

use super::feed::{Feed, Sink, Store};
use super::temporary_trouble;
use crate::heap::RegionKind;

/// After this many collections, the longest window so far will have to do.
const MAX_RESTARTS: u64 = 20;
const NULL: u64 = u64::MAX;

/// Consecutive stores, in a temporary file since they may be far more than is worth holding.
pub(crate) struct Window {
    pub length: u64,
    pub(super) kinds: Vec<RegionKind>,
    file: BufWriter<File>,
}

impl Window {
    fn new() -> Result<Self> {
        let file = tempfile::tempfile().with_context(temporary_trouble)?;
        Ok(Self { length: 0, kinds: Vec::new(), file: BufWriter::new(file) })
    }

    fn add(&mut self, Store { slot, value, thread, .. }: Store) -> Result<()> {
        self.length += 1;
        let words = [slot, value.unwrap_or(NULL), thread].map(u64::to_ne_bytes);
        self.file.write_all(words.as_flattened()).with_context(temporary_trouble)
    }

    /// Gives each store's slot, value and thread.
    pub(super) fn for_each_store(
        &self,
        mut visit: impl FnMut(u64, Option<u64>, u64) -> Result<()>,
    ) -> Result<()> {
        let mut reader = BufReader::new(self.file.get_ref());
        reader.rewind()?;
        for _ in 0..self.length {
            let mut words = [[0; 8]; 3];
            reader.read_exact(words.as_flattened_mut())?;
            let [slot, value, thread] = words.map(u64::from_ne_bytes);
            visit(slot, (value != NULL).then_some(value), thread)?;
        }
        Ok(())
    }
}

pub(crate) struct Windows {
    /// How often a collection ended a window.
    pub restarts: u64,
    count: u64,
    /// The first stores only stand in for a window that the program may never reach.
    stand_ins: u64,
    received: u64,
    current: Window,
    longest: Window,
}

impl Windows {
    pub fn new(count: u64, stand_ins: u64) -> Result<Self> {
        let (current, longest) = (Window::new()?, Window::new()?);
        Ok(Self { restarts: 0, count, stand_ins, received: 0, current, longest })
    }

    pub fn longest(&mut self, feed: &Feed) -> Result<&Window> {
        self.end_window(feed)?;
        Ok(&self.longest)
    }

    fn end_window(&mut self, feed: &Feed) -> Result<()> {
        let mut ended = std::mem::replace(&mut self.current, Window::new()?);
        if ended.length > self.longest.length {
            ended.file.flush().with_context(temporary_trouble)?;
            ended.kinds.clone_from(&feed.kinds);
            self.longest = ended;
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.longest.length == self.count
    }
}

impl Sink for Windows {
    fn open(&mut self, _: &Feed) -> Result<()> {
        Ok(())
    }

    fn store(&mut self, store: Store, feed: &Feed) -> Result<()> {
        if self.received == self.stand_ins {
            *self = Self { received: self.received, ..Self::new(self.count, self.stand_ins)? };
        }
        self.received += 1;
        if !self.is_full() {
            self.current.add(store)?;
        }
        if self.current.length == self.count {
            self.end_window(feed)?;
        }
        Ok(())
    }

    fn close(&mut self, feed: &Feed) -> Result<()> {
        self.restarts += u64::from(!self.is_full());
        self.end_window(feed)
    }

    fn has_enough(&self) -> bool {
        self.received > self.stand_ins && (self.is_full() || self.restarts >= MAX_RESTARTS)
    }

    fn progress(&self) -> String {
        if self.received <= self.stand_ins {
            return "waiting for the window".to_owned();
        }
        format!("{} of {} recorded", self.current.length, self.count)
    }
}
