//! How addresses are spelled, and tagged.

use std::num::IntErrorKind;
use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::heap::WORD;

/// As C, Python, Go and others print a null pointer.
const NULLS: [&str; 6] = ["null", "nullptr", "nil", "(nil)", "<nil>", "none"];

/// Past this, a number with a decimal point has been rounded.
const LARGEST_EXACT_FLOAT: f64 = (1u64 << 53) as f64;

/// How to read an address that has no `0x`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Radix {
    Hex,
    Decimal,
    /// The first line with such an address decides.
    Open {
        may_be_hex: bool,
    },
    /// That line had only digits.
    DecimalSince {
        line: u64,
    },
}

impl Radix {
    pub const OPEN: Self = Self::Open { may_be_hex: true };

    /// Reads `LOW-HIGH` from a flag. Digits alone are decimal there, so if the log proves to be
    /// hex, they may have been misread.
    pub fn read_flag(&mut self, text: &str) -> Result<Range<u64>> {
        let (low, high) = text.split_once('-').context("expected LOW-HIGH")?;
        let (ends, mut radix) = ([low.trim(), high.trim()], *self);
        if let Self::Open { may_be_hex } = self {
            radix = Self::OPEN;
            radix.settle(&ends, 0)?;
            if matches!(radix, Self::DecimalSince { .. }) {
                (*may_be_hex, radix) = (false, Self::Decimal);
            }
        }
        radix.read_range(ends)
    }

    /// Decides from a line's addresses, if it is still open and they have any to decide by.
    #[inline]
    pub(super) fn settle(&mut self, addresses: &[&str], line: u64) -> Result<()> {
        let Self::Open { may_be_hex } = *self else { return Ok(()) };
        let bare = || addresses.iter().filter(|text| is_bare(text));
        // With no other letter, 14e13 is also how a spreadsheet writes a large number.
        let is_telling = |byte: u8| byte.is_ascii_alphabetic() && !byte.eq_ignore_ascii_case(&b'e');
        if let Some(text) = bare().find(|text| text.bytes().any(is_telling)) {
            ensure!(
                may_be_hex,
                "{text} is hex without 0x, but --young may be decimal; write 0x before its ends, \
                 or give --radix hex"
            );
            *self = Self::Hex;
        } else if let Some(text) = bare().find(|text| !looks_decimal(text)) {
            bail!("{text} may be hex without 0x; give --radix hex or --radix decimal");
        } else if bare().next().is_some() {
            *self = Self::DecimalSince { line };
        }
        Ok(())
    }

    /// Null is 0.
    #[inline]
    pub(super) fn read(self, text: &str) -> Result<u64> {
        let number = match (after_hex_prefix(text), self) {
            (Some(digits), _) => u64::from_str_radix(digits, 16),
            (None, Self::Hex) => u64::from_str_radix(text, 16),
            (None, Self::DecimalSince { line }) if is_bare(text) && !looks_decimal(text) => bail!(
                "{} looks like hex without 0x, but line {line} looked decimal; give --radix hex \
                 if all are hex",
                quote(text)
            ),
            (None, _) => text.parse(),
        };
        number.or_else(|error| self.read_unusual(text, error.kind()))
    }

    pub(super) fn read_range(self, [low, high]: [&str; 2]) -> Result<Range<u64>> {
        let (low, high) = (self.read(low)?, self.read(high)?);
        ensure!(
            low < high,
            "the range {low:#x}-{high:#x} is empty; it runs up to HIGH, not for a size"
        );
        Ok(low..high)
    }

    #[cold]
    fn read_unusual(self, text: &str, error: &IntErrorKind) -> Result<u64> {
        if NULLS.iter().any(|null| text.eq_ignore_ascii_case(null)) {
            return Ok(0);
        }
        if let Some(whole) = exact_float(text).filter(|_| self != Self::Hex) {
            return Ok(whole);
        }
        let problem = match text.parse::<f64>() {
            _ if *error == IntErrorKind::PosOverflow => "is past 64 bits",
            Ok(..0.0) => "is negative; print addresses as unsigned numbers",
            Ok(number) if number.is_finite() => {
                "is not an address, or has been rounded; a spreadsheet keeps one whole only as text"
            }
            _ => "is not an address in hex or decimal",
        };
        Err(anyhow!("{} {problem}", quote(text)))
    }
}

/// `1024.0` or `1.024E+03`, as numerical libraries write them, if every digit is there.
fn exact_float(text: &str) -> Option<u64> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let has_every_digit = mantissa.split_once('.')?.1.len() >= exponent.parse().ok()?;
    let number: f64 = text.parse().ok()?;
    let is_exact = has_every_digit && number.fract() == 0.0;
    (is_exact && (0.0..LARGEST_EXACT_FLOAT).contains(&number)).then_some(number as u64)
}

/// Whether a field was meant as a number, however badly.
pub(super) fn is_numeric(text: &str) -> bool {
    let has_digit = || text.bytes().any(|byte| byte.is_ascii_digit());
    text.trim_start_matches(['-', '+']).starts_with(|first: char| first.is_ascii_digit())
        || (is_bare(text) && has_digit())
}

fn after_hex_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// Whether it is hex digits alone, and so depends on the radix. Zero does not.
pub(super) fn is_bare(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit()) && text.bytes().any(|byte| byte != b'0')
}

/// Hex is often padded with zeros, and decimal seldom.
fn looks_decimal(bare: &str) -> bool {
    !bare.starts_with('0') && bare.bytes().all(|byte| byte.is_ascii_digit())
}

/// A field for a message: escaped, and short.
pub(super) fn quote(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(40)];
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}

/// The bits of a value that are no part of its address.
#[derive(Default)]
pub(crate) struct Tags {
    pub mask: u64,
    /// What those bits are in a pointer. If this is empty, every value is one.
    pub of_pointers: Vec<u64>,
}

impl Tags {
    /// The address that a value points to. A barrier lets an integer pass as it does null.
    #[inline]
    pub(super) fn reference(&self, value: u64) -> Result<Option<u64>> {
        let is_pointer =
            self.of_pointers.is_empty() || self.of_pointers.contains(&(value & self.mask));
        let address = Some(value & !self.mask).filter(|&address| is_pointer && address != 0);
        ensure!(
            address.is_none_or(|address| address.is_multiple_of(WORD)),
            "{value:#x} is not a multiple of 4; if it is tagged, give --tag-mask"
        );
        Ok(address)
    }
}
