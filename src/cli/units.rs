//! Counts such as `64M`, sizes such as `1MiB` and times such as `30s`.

use std::time::Duration;

const SECOND: u64 = 1_000_000_000;
const TIME_UNITS: [(&str, u64); 7] = [
    ("h", 3600 * SECOND),
    ("min", 60 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", SECOND / 1000),
    ("us", SECOND / 1_000_000),
    ("µs", SECOND / 1_000_000),
];
const COUNT_UNITS: [(&str, u64); 3] = [("G", 1_000_000_000), ("M", 1_000_000), ("k", 1_000)];
const SIZE_UNITS: [(&str, u64); 4] =
    [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1)];

/// Reads a count, in which `k`, `M` and `G` are powers of ten.
pub fn count(text: &str) -> Result<u64, String> {
    scaled(text, &COUNT_UNITS)
        .ok_or_else(|| "expected a whole count such as 4096, 200k, 1.5M or 2G".to_owned())
}

/// Reads a size in bytes.
pub fn size(text: &str) -> Result<u64, String> {
    scaled(text, &SIZE_UNITS)
        .ok_or_else(|| "expected a size in bytes such as 512, 64KiB, 1MiB or 2GiB".to_owned())
}

/// Reads a length of time, which needs its unit.
pub fn duration(text: &str) -> Result<Duration, String> {
    let nanoseconds =
        scaled(text, &TIME_UNITS).filter(|&it| it == 0 || text.contains(char::is_alphabetic));
    let expected = "expected a time with its unit, such as 2ms, 30s or 5m";
    nanoseconds.map(Duration::from_nanos).ok_or_else(|| expected.to_owned())
}

fn scaled(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.trim().replace('_', "");
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit {
        "" => 1,
        _ => units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?.1,
    };
    // Whole-number arithmetic keeps 64-bit seeds exact.
    let (whole, fraction) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    let product = digits.checked_mul(scale.into())?;
    product.is_multiple_of(divisor).then(|| (product / divisor).try_into().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_decimal_and_sizes_binary() {
        assert_eq!(count("4096"), Ok(4096));
        assert_eq!(count("200K"), Ok(200_000));
        assert_eq!(count("1.5M"), Ok(1_500_000));
        assert_eq!(count("18446744073709551615"), Ok(u64::MAX));
        assert_eq!(size("64 kib"), Ok(65_536));
        assert_eq!(size("1.5GiB"), Ok(3 << 29));
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "k", "-1", "1.5", "1e3", "1KiB", "99999999999G", "1.2.3k"] {
            assert!(count(text).is_err(), "{text}");
        }
        assert!(size("1M").is_err(), "a decimal unit would be ambiguous in a size");
    }
}
