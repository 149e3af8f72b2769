//! The JSON of a write log, read as a stream. Its keys may come in any order, so addresses are
//! checked against the heap afterwards.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{anyhow, ensure};
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::error::Category;

use super::MAX_WRITES;
use crate::heap::{Geometry, RegionKind, WORD};
use crate::support::input;

/// A null value. No heap has this word.
pub(super) const NULL: u32 = u32::MAX;

pub(super) struct Log {
    pub region_size: u64,
    pub card: u64,
    pub kinds: Vec<RegionKind>,
    pub writes: Writes,
}

#[derive(Default)]
pub(super) struct Writes {
    /// Each slot's and value's address, divided by 4.
    pub words: Vec<(u32, u32)>,
    pub threads: Vec<u64>,
}

pub(super) fn log(bytes: impl Read) -> anyhow::Result<Log> {
    let mut text = input::text(bytes);
    ensure!(
        matches!(text.fill_buf()?.trim_ascii_start().first(), None | Some(b'{' | b'[')),
        "it does not begin with `{{`, as a write log does; `cardmark import` takes a log of addresses"
    );
    let mut source = WatchForEnd { bytes: text, has_ended: false };
    let mut json =
        serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, &mut source));
    let mut place = Place::Top;
    let log = json.deserialize_map(LogVisitor(&mut place)).and_then(|log| json.end().map(|()| log));
    drop(json);
    log.map_err(|error| match error.classify() {
        // What is left of a number is a number too, with faults that the whole one did not have.
        Category::Data if source.has_ended && !matches!(place, Place::Top) => {
            let (line, column) = (error.line(), error.column());
            anyhow!("{place}the JSON is cut off at line {line} column {column}")
        }
        Category::Eof => anyhow!("{place}the JSON is cut off: {error}"),
        Category::Syntax => anyhow!("{place}it is not valid JSON: {error}"),
        Category::Io | Category::Data => anyhow!("{place}{error}"),
    })
}

struct WatchForEnd<R> {
    bytes: R,
    /// Whether the parser has asked for more than there is.
    has_ended: bool,
}

impl<R: Read> Read for WatchForEnd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.has_ended |= count == 0 && !buffer.is_empty();
        Ok(count)
    }
}

/// What is being read, for any error to name.
enum Place {
    Top,
    Key(&'static str),
    Region(usize),
    Write(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => Ok(()),
            Self::Key(key) => write!(formatter, "\"{key}\": "),
            Self::Region(index) => write!(formatter, "region {index}: "),
            Self::Write(index) => write!(formatter, "write {index}: "),
        }
    }
}

struct LogVisitor<'a>(&'a mut Place);

impl<'de> Visitor<'de> for LogVisitor<'_> {
    type Value = Log;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object with region_size, card, kinds and writes")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Log, A::Error> {
        let (mut region_size, mut card, mut kinds, mut writes) = (None, None, None, None);
        let place = self.0;
        while let Some(key) = map.next_key::<String>()? {
            let known =
                ["region_size", "card", "kinds", "writes"].into_iter().find(|&name| name == key);
            *place = known.map_or(Place::Top, Place::Key);
            let is_repeated = match known {
                Some("region_size") => region_size.replace(map.next_value::<Whole>()?.0).is_some(),
                Some("card") => card.replace(map.next_value::<Whole>()?.0).is_some(),
                Some("kinds") => kinds.replace(map.next_value_seed(KindsVisitor(place))?).is_some(),
                Some(_) => writes.replace(map.next_value_seed(WritesVisitor(place))?).is_some(),
                None => map.next_value::<IgnoredAny>().map(|_| false)?,
            };
            *place = Place::Top;
            if is_repeated {
                return Err(de::Error::custom(format_args!("\"{key}\" is given twice")));
            }
        }
        let missing = de::Error::missing_field;
        Ok(Log {
            region_size: region_size.ok_or_else(|| missing("region_size"))?,
            card: card.ok_or_else(|| missing("card"))?,
            kinds: kinds.ok_or_else(|| missing("kinds"))?,
            writes: writes.ok_or_else(|| missing("writes"))?,
        })
    }
}

/// Makes a visitor of lists the seed of its own value.
macro_rules! list_seed {
    ($visitor:ident, $value:ty) => {
        impl<'de> DeserializeSeed<'de> for $visitor<'_> {
            type Value = $value;

            fn deserialize<D: Deserializer<'de>>(self, list: D) -> Result<$value, D::Error> {
                list.deserialize_seq(self)
            }
        }
    };
}

struct KindsVisitor<'a>(&'a mut Place);
list_seed!(KindsVisitor, Vec<RegionKind>);

impl<'de> Visitor<'de> for KindsVisitor<'_> {
    type Value = Vec<RegionKind>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of region kinds")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut kinds = Vec::new();
        loop {
            *self.0 = Place::Region(kinds.len());
            let Some(name) = list.next_element::<String>()? else { return Ok(kinds) };
            if kinds.len() == Geometry::MAX_REGIONS {
                return Err(de::Error::custom("it is past the limit of 65,536 regions"));
            }
            kinds.push(name.parse().map_err(de::Error::custom)?);
        }
    }
}

struct WritesVisitor<'a>(&'a mut Place);
list_seed!(WritesVisitor, Writes);

impl<'de> Visitor<'de> for WritesVisitor<'_> {
    type Value = Writes;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of writes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Writes, A::Error> {
        let mut writes = Writes::default();
        loop {
            *self.0 = Place::Write(writes.words.len());
            let Some(write) = list.next_element::<OneWrite>()? else { return Ok(writes) };
            if writes.words.len() == MAX_WRITES {
                return Err(de::Error::custom("it is past the limit of 100 million writes"));
            }
            writes.words.push((write.slot, write.value));
            writes.threads.push(write.thread);
        }
    }
}

#[derive(Default)]
struct OneWrite {
    slot: u32,
    value: u32,
    thread: u64,
}

impl<'de> Deserialize<'de> for OneWrite {
    fn deserialize<D: Deserializer<'de>>(write: D) -> Result<Self, D::Error> {
        write.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for OneWrite {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[slot, value] or [slot, value, thread]")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self, A::Error> {
        let too_short = |len| de::Error::invalid_length(len, &self);
        let slot = word("slot", parts.next_element()?.ok_or_else(|| too_short(0))?)?;
        let value: Option<Whole> = parts.next_element()?.ok_or_else(|| too_short(1))?;
        let value = value.map_or(Ok(NULL), |value| word("value", value))?;
        let thread: Option<Whole> = parts.next_element()?;
        if thread.is_some() && parts.next_element::<IgnoredAny>()?.is_some() {
            return Err(de::Error::custom("it has more than a slot, a value and a thread"));
        }
        Ok(Self { slot, value, thread: thread.map_or(0, |thread| thread.0) })
    }
}

fn word<E: de::Error>(role: &str, Whole(address): Whole) -> Result<u32, E> {
    let problem = match u32::try_from(address / WORD) {
        Err(_) | Ok(NULL) => "is outside the heap",
        Ok(_) if !address.is_multiple_of(WORD) => "is unaligned: not a multiple of 4",
        Ok(word) => return Ok(word),
    };
    Err(E::custom(format_args!("{role}: address {address} {problem}")))
}

/// A whole number from 0, however it is spelled: `1024`, `1024.0` or `1.024e3`.
struct Whole(u64);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(number: D) -> Result<Self, D::Error> {
        number.deserialize_u64(Self(0))
    }
}

impl Visitor<'_> for Whole {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a whole number")
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self, E> {
        number.try_into().map(Self).map_err(|_| E::custom(format_args!("{number} is negative")))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self, E> {
        // Past 2^53 a float is not the number that was written.
        let problem = match number {
            ..0.0 => "is negative",
            9e15.. => "is too large",
            _ if number.fract() != 0.0 => "is not a whole number",
            _ => return Ok(Self(number as u64)),
        };
        Err(E::custom(format_args!("{number:?} {problem}")))
    }
}
