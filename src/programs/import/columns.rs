//! Which field of a line is which.

use anyhow::{Result, bail, ensure};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    Slot,
    Value,
    Thread,
    Holder,
    Site,
    SlotAge,
    ValueAge,
}

/// In their order where there is no header. Ages need one.
const ALL: [Column; 7] = {
    use Column::*;
    [Slot, Value, Thread, Holder, Site, SlotAge, ValueAge]
};

impl Column {
    /// `Slot`, `slot_address` and `Thread ID` are all known.
    fn named(name: &str) -> Option<Self> {
        match &*stem(name) {
            "slot" => Some(Self::Slot),
            "value" => Some(Self::Value),
            "thread" | "tid" => Some(Self::Thread),
            "holder" | "object" => Some(Self::Holder),
            "site" => Some(Self::Site),
            "slotage" => Some(Self::SlotAge),
            "valueage" => Some(Self::ValueAge),
            _ => None,
        }
    }

    /// The column that `name` stands for if no other has that one's own name.
    fn resembled(name: &str) -> Option<Self> {
        match &*stem(name) {
            "new" | "newvalue" | "newval" => Some(Self::Value),
            "threadname" | "mutator" => Some(Self::Thread),
            "sitename" | "callsite" | "location" | "function" => Some(Self::Site),
            "holderage" | "objectage" | "sourceage" => Some(Self::SlotAge),
            "targetage" | "newage" => Some(Self::ValueAge),
            _ => None,
        }
    }

    pub fn is_address(self) -> bool {
        matches!(self, Self::Slot | Self::Value | Self::Holder)
    }
}

fn stem(name: &str) -> String {
    let mut name = name.to_ascii_lowercase();
    name.retain(|letter| letter.is_ascii_alphanumeric());
    let stem = ["address", "addr", "id"].into_iter().find_map(|end| name.strip_suffix(end));
    stem.filter(|_| name != "tid").unwrap_or(&name).to_owned()
}

pub(super) struct Columns {
    /// The field that holds each column.
    places: [Option<usize>; ALL.len()],
    /// The most fields that a line may have.
    pub count: usize,
    /// Whether the thread's place is only the usual one, with no header to say so.
    pub assumes_thread: bool,
}

impl Columns {
    pub const IN_ORDER: Self = Self {
        places: [Some(0), Some(1), Some(2), Some(3), Some(4), None, None],
        count: 5,
        assumes_thread: true,
    };

    /// The columns that a header names, if the slot and the value are among them.
    pub fn named(names: &[&str]) -> Result<Option<Self>> {
        let (mut places, mut repeated) = ([None; ALL.len()], None);
        for (place, name) in names.iter().enumerate() {
            if Column::named(name).and_then(|it| places[it as usize].replace(place)).is_some() {
                repeated = Some(name);
            }
        }
        for (place, name) in names.iter().enumerate() {
            if let Some(column) = Column::resembled(name) {
                places[column as usize].get_or_insert(place);
            }
        }
        // One age alone says nothing.
        let [.., slot_age, value_age] = &mut places;
        if slot_age.is_some() != value_age.is_some() {
            (*slot_age, *value_age) = (None, None);
        }
        match (places, repeated) {
            ([Some(_), Some(_), ..], Some(name)) => bail!("the column {name:?} is there twice"),
            ([Some(_), Some(_), ..], None) => {
                Ok(Some(Self { places, count: names.len(), assumes_thread: false }))
            }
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
        let assumes_thread = names.get(2).is_some_and(|name| Column::named(name).is_none());
        Ok(Self { count: names.len(), assumes_thread, ..Self::IN_ORDER })
    }

    pub fn are_all_known(names: &[&str]) -> bool {
        names.iter().all(|name| Column::named(name).is_some())
    }

    pub fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }

    /// The column that a field holds, unless it is ignored.
    pub fn at(&self, place: usize) -> Option<Column> {
        ALL.into_iter().find(|&column| self.place(column) == Some(place))
    }

    /// Whether a line may begin with any word, even one that has a meaning there.
    pub fn start_with_name(&self) -> bool {
        self.at(0).is_some_and(|column| !column.is_address())
    }

    /// Empty if the line has no such field.
    pub fn get<'a>(&self, column: Column, fields: &[&'a str]) -> &'a str {
        self.place(column).and_then(|place| fields.get(place)).map_or("", |field| field)
    }
}
