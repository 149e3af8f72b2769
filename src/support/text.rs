//! Numbers and names, as they appear in tables and figures.

use serde_json::Value;

use crate::support::statistics::Interval;

/// A value on one line, without JSON's quotes.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        other => printable(&other.to_string()),
    }
}

/// Text for one line: [`escaped`], with spaces for line breaks and tabs.
pub(crate) fn printable(text: &str) -> String {
    escaped(&text.replace(['\n', '\r', '\t'], " "))
}

/// Spells out, as `\u001b`, each character that would steer a terminal, reorder or hide the text
/// round it, or break XML. JSON means the same afterwards.
pub(crate) fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let is_unsafe = match character {
            '\n' | '\t' => false,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' => true,
            '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' => true,
            '\u{fffe}' | '\u{ffff}' => true,
            _ => character.is_control(),
        };
        match is_unsafe {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped
}

/// Three significant digits: `0.750`, `12.3`, `4.10k`.
pub(crate) fn number(value: f64) -> String {
    let scales = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let scale = scales.into_iter().find(|(scale, _)| value.abs() >= 0.9995 * scale);
    let (scale, suffix) = scale.unwrap_or((1.0, ""));
    let scaled = value / scale;
    if scaled == 0.0 {
        return "0".to_owned();
    }
    let decimals = (2.0 - (scaled.abs() / 0.9995).log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{scaled:.decimals$}{suffix}")
}

/// As [`number`], but never with a suffix, so that a unit can follow.
pub(crate) fn milliseconds(value: f64) -> String {
    if value < 999.5 { number(value) } else { format!("{value:.0}") }
}

/// 0.25 is `25.0%`.
pub(crate) fn percentage(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A time, in the unit that suits it.
pub(crate) fn duration(nanoseconds: f64) -> String {
    let (scale, unit) = unit_of_time(nanoseconds);
    format!("{} {unit}", milliseconds(nanoseconds / scale))
}

/// A time and its interval, in one unit: `1.70 µs (1.65 to 1.80)`.
pub(crate) fn duration_within(nanoseconds: f64, interval: Option<Interval>) -> String {
    let (time, (scale, _)) = (duration(nanoseconds), unit_of_time(nanoseconds));
    let Some(Interval { low, high }) = interval else { return time };
    format!("{time} ({} to {})", milliseconds(low / scale), milliseconds(high / scale))
}

fn unit_of_time(nanoseconds: f64) -> (f64, &'static str) {
    let mut units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")].into_iter();
    units.find(|(scale, _)| nanoseconds >= 0.9995 * scale).unwrap_or((1.0, "ns"))
}

/// An exact count, with a suffix if it is round.
pub(crate) fn count(count: u64) -> String {
    exact(count, &[(1_000_000_000, "G"), (1_000_000, "M"), (1_000, "k")], "")
}

/// An exact size.
pub(crate) fn size(bytes: u64) -> String {
    exact(bytes, &[(1 << 30, " GiB"), (1 << 20, " MiB"), (1 << 10, " KiB")], " B")
}

/// A measured size, to three digits.
pub(crate) fn rough_size(bytes: f64) -> String {
    // From 999.5 on, three digits would round to a thousand.
    let power = (0..4).take_while(|&power| bytes >= 999.5 * 1024f64.powi(power)).count();
    let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
    format!("{} {unit}", number(bytes / 1024f64.powi(power as i32)))
}

fn exact(amount: u64, units: &[(u64, &str)], smallest: &str) -> String {
    match units.iter().find(|(unit, _)| amount >= *unit && amount.is_multiple_of(*unit)) {
        Some((unit, suffix)) => format!("{}{suffix}", amount / unit),
        None => format!("{amount}{smallest}"),
    }
}

/// A count and the form of the noun that agrees with it.
pub(crate) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// A ratio as a signed percentage: 1.25 is `+25.0%`.
pub(crate) fn change(ratio: f64) -> String {
    format!("{:+.1}%", 100.0 * (ratio - 1.0))
}

pub(crate) fn range(interval: Interval, format: fn(f64) -> String) -> String {
    format!("{} to {}", format(interval.low), format(interval.high))
}

/// `a, b or c`, or past `limit` items `a, b or 3 others`.
pub(crate) fn listed(items: &[String], conjunction: &str, limit: usize) -> String {
    match items {
        [] | [_] => items.concat(),
        _ if items.len() > limit => {
            let (named, others) = items.split_at(limit - 1);
            format!("{} {conjunction} {} others", named.join(", "), others.len())
        }
        [most @ .., last] => format!("{} {conjunction} {last}", most.join(", ")),
    }
}

/// A list that stops at `limit` items.
pub(crate) fn first_few(items: &[String], limit: usize) -> String {
    let separator = if items.iter().any(|item| item.contains(',')) { "; " } else { ", " };
    let shown = items[..limit.min(items.len())].join(separator);
    if items.len() > limit { format!("{shown} and {} more", items.len() - limit) } else { shown }
}

#[test]
fn a_size_has_one_prefix() {
    let sizes = [999.0, 999.6, 999.7 * 1024.0, 1536.0, 1e3 * 1024f64.powi(3)].map(rough_size);
    assert_eq!(sizes, ["999 B", "0.976 KiB", "0.976 MiB", "1.50 KiB", "0.977 TiB"]);
}
