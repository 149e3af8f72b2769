//! Which field of a line is which.

use anyhow::{Result, bail, ensure};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    Slot,
    Value,
    Thread,
    Holder,
    Site,
}

/// In their order where there is no header.
const ALL: [Column; 5] =
    [Column::Slot, Column::Value, Column::Thread, Column::Holder, Column::Site];

impl Column {
    /// `Slot`, `slot_address` and `Thread ID` are all known.
    fn named(name: &str) -> Option<Self> {
        let mut name = name.to_ascii_lowercase();
        name.retain(|letter| letter.is_ascii_alphanumeric());
        let stem = ["address", "addr", "id"].into_iter().find_map(|end| name.strip_suffix(end));
        match stem.filter(|_| name != "tid").unwrap_or(&name) {
            "slot" => Some(Self::Slot),
            "value" => Some(Self::Value),
            "thread" | "tid" => Some(Self::Thread),
            "holder" | "object" => Some(Self::Holder),
            "site" => Some(Self::Site),
            _ => None,
        }
    }
}

pub(super) struct Columns {
    /// The field that holds each column.
    places: [Option<usize>; ALL.len()],
    /// The most fields that a line may have.
    pub count: usize,
}

impl Columns {
    pub const IN_ORDER: Self =
        Self { places: [Some(0), Some(1), Some(2), Some(3), Some(4)], count: ALL.len() };

    /// The columns that a header names, if the slot and the value are among them.
    pub fn named(names: &[&str]) -> Result<Option<Self>> {
        let (mut places, mut repeated) = ([None; ALL.len()], None);
        for (place, name) in names.iter().enumerate() {
            if Column::named(name).and_then(|it| places[it as usize].replace(place)).is_some() {
                repeated = Some(name);
            }
        }
        match (places, repeated) {
            ([Some(_), Some(_), ..], Some(name)) => bail!("the column {name:?} is there twice"),
            ([Some(_), Some(_), ..], None) => Ok(Some(Self { places, count: names.len() })),
            _ => Ok(None),
        }
    }

    /// For a header in other words: the slot, the value and perhaps the thread, in that order.
    pub fn assumed(names: &[&str]) -> Result<Self> {
        let is_in_place = |(name, column): (&&str, Column)| {
            Column::named(name).is_none_or(|named| named == column)
        };
        ensure!(
            (2..=3).contains(&names.len()) && names.iter().zip(ALL).all(is_in_place),
            "it is not a store, nor a header that names the columns `slot` and `value`"
        );
        Ok(Self { count: names.len(), ..Self::IN_ORDER })
    }

    pub fn are_all_known(names: &[&str]) -> bool {
        names.iter().all(|name| Column::named(name).is_some())
    }

    pub fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }

    /// Empty if the line has no such field.
    pub fn get<'a>(&self, column: Column, fields: &[&'a str]) -> &'a str {
        self.place(column).and_then(|place| fields.get(place)).map_or("", |field| field)
    }
}
