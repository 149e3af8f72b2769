//! The values that flags take, and their limits.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::units;
use crate::Options;
use crate::heap::Geometry;
use crate::workload::recorded::SITE_COPIES;

/// `None` is unbounded.
#[derive(Clone, Copy)]
pub struct Backlog(pub Option<usize>);

/// Stores a second. `None` is flat out.
#[derive(Clone, Copy)]
pub struct Rate(pub Option<u64>);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Switch {
    Off,
    On,
}

/// How a card's slots are found.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Scan {
    Bitmap,
    Objects,
}

fn count_in(text: &str, range: RangeInclusive<u64>) -> Result<u64, String> {
    let count = units::count(text)?;
    if !range.contains(&count) {
        return Err(format!("it must be from {} to {}", range.start(), range.end()));
    }
    Ok(count)
}

pub fn mutators(text: &str) -> Result<usize, String> {
    count_in(text, 1..=1024).map(|count| count as usize)
}

pub fn refiners(text: &str) -> Result<usize, String> {
    count_in(text, 0..=Options::MOST_REFINERS as u64).map(|count| count as usize)
}

pub fn pause_threads(text: &str) -> Result<usize, String> {
    count_in(text, 1..=Options::MOST_PAUSE_THREADS as u64).map(|count| count as usize)
}

pub fn pause_goal(text: &str) -> Result<Duration, String> {
    let goal = Some(units::duration(text)?).filter(|goal| Options::PAUSE_GOALS.contains(goal));
    goal.ok_or_else(|| "it must be from 10us to 1h".to_owned())
}

pub fn site_copies(text: &str) -> Result<usize, String> {
    count_in(text, 0..=SITE_COPIES as u64).map(|count| count as usize)
}

pub fn shards(text: &str) -> Result<u64, String> {
    count_in(text, 1..=Options::MOST_SHARDS as u64)
}

pub fn regions(text: &str) -> Result<u64, String> {
    count_in(text, 1..=Geometry::MAX_REGIONS as u64)
}

pub fn buffer(text: &str) -> Result<usize, String> {
    count_in(text, 1..=Options::LARGEST_BUFFER as u64).map(|count| count as usize)
}

pub fn work(text: &str) -> Result<u32, String> {
    count_in(text, 0..=1_000_000).map(|count| count as u32)
}

pub fn stores(text: &str) -> Result<u64, String> {
    count_in(text, 1..=1_000_000_000_000)
}

pub fn rounds(text: &str) -> Result<usize, String> {
    count_in(text, 1..=10_000).map(|count| count as usize)
}

pub fn backlog(text: &str) -> Result<Backlog, String> {
    if text.trim().eq_ignore_ascii_case("unbounded") {
        return Ok(Backlog(None));
    }
    let cards = units::count(text).map_err(|problem| format!("{problem}, or `unbounded`"))?;
    Ok(Backlog(Some(cards as usize)))
}

pub fn rate(text: &str) -> Result<Rate, String> {
    if text.trim().eq_ignore_ascii_case("max") {
        return Ok(Rate(None));
    }
    stores(text).map(|rate| Rate(Some(rate))).map_err(|problem| format!("{problem}, or `max`"))
}

pub fn power_of_two(text: &str) -> Result<u64, String> {
    let size = units::size(text)?;
    size.is_power_of_two().then_some(size).ok_or_else(|| format!("{size} is not a power of two"))
}

pub fn skew(text: &str) -> Result<f64, String> {
    let exponent = text.trim().parse().ok().filter(|exponent| (0.0..=100.0).contains(exponent));
    exponent.ok_or_else(|| "it must be a number from 0 to 100".to_owned())
}
