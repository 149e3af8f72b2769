//! Whether a last line with no line break is whole. What is left of a number is a number too, so
//! only the lines before it can tell.

use anyhow::{Result, ensure};

use super::address::{is_numeric, quote};
use super::columns::{Column, Columns};
use super::lines::Line;

/// Addresses of this many characters are a machine's own, and do not vary as offsets do.
const LONG_ADDRESS: usize = 9;

#[derive(Default)]
pub(super) struct CutWatch {
    /// The characters in the shortest address so far that is not null.
    shortest: Option<usize>,
    /// The place of the last store's last field, and the characters in it.
    previous: (usize, usize),
}

impl CutWatch {
    /// Takes each store's fields, of which there is one at least. Fails if they are plainly cut
    /// off, and gives a warning if they may be.
    #[inline]
    pub fn check(
        &mut self,
        columns: &Columns,
        fields: &[&str],
        line: &Line<'_>,
    ) -> Result<Option<String>> {
        let is_address =
            |text: &&str| is_numeric(text) && !text.trim_matches(['0', 'x', 'X']).is_empty();
        let (place, last) = (fields.len() - 1, fields[fields.len() - 1]);
        let previous = std::mem::replace(&mut self.previous, (place, last.len()));
        if !line.is_open {
            for column in [Column::Slot, Column::Value, Column::Holder] {
                let text = columns.get(column, fields);
                if self.shortest.is_none_or(|shortest| text.len() < shortest) && is_address(&text) {
                    self.shortest = Some(text.len());
                }
            }
            return Ok(None);
        }
        let is_too_short = |shortest| shortest >= LONG_ADDRESS && last.len() < shortest;
        ensure!(
            !(columns.at(place).is_some_and(Column::is_address)
                && is_address(&last)
                && self.shortest.is_some_and(is_too_short)),
            "{} is shorter than every address before it; remove the line, or if it is whole, end it \
             with a line break",
            quote(last)
        );
        Ok((self.previous < previous).then(|| {
            let number = line.number;
            format!(
                "line {number} ends early, in {}, with no line break; it may be cut off",
                quote(last)
            )
        }))
    }
}
