//! What an axis measures, and how its amounts read: `250 µs`, not `0.25` or `250k`.

use crate::support::text;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::report) enum Unit {
    /// A bare number. The title has the unit, if there is one.
    Plain,
    /// A multiple of a baseline.
    Ratio,
    /// A time, stored in units of so many nanoseconds.
    Time(f64),
    Bytes,
}

const TIMES: [(f64, &str); 4] = [(1.0, " ns"), (1e3, " µs"), (1e6, " ms"), (1e9, " s")];
const KIB: f64 = 1024.0;
const SIZES: [(f64, &str); 4] =
    [(1.0, " B"), (KIB, " KiB"), (KIB * KIB, " MiB"), (KIB * KIB * KIB, " GiB")];

impl Unit {
    /// Moves a title's time or size from the title to the amounts, which go up to `most`.
    pub fn from_title(title: &str, most: f64) -> (String, Self) {
        match title.strip_suffix(')').and_then(|title| title.rsplit_once(" (")) {
            Some((name, "ns")) => (name.into(), Self::Time(1.0)),
            Some((name, "ms")) => (name.into(), Self::Time(1e6)),
            Some((name, "bytes")) => (name.into(), Self::Bytes),
            Some((name, "ns per store")) if most >= 1e3 => {
                (format!("{name} per store"), Self::Time(1.0))
            }
            _ => (title.into(), Self::Plain),
        }
    }

    /// The multiple that suits an amount, as a stored amount, and its symbol.
    pub(super) fn multiple(self, amount: f64) -> (f64, &'static str) {
        let (stored, multiples) = match self {
            Self::Plain => return (1.0, ""),
            Self::Ratio => return (1.0, "×"),
            Self::Time(nanoseconds) => (nanoseconds, TIMES),
            Self::Bytes => (1.0, SIZES),
        };
        let reached = multiples.into_iter().rfind(|it| amount.abs() * stored >= 0.9995 * it.0);
        let (size, symbol) = reached.unwrap_or(multiples[0]);
        (size / stored, symbol)
    }

    /// To three digits: `1.50 ms`.
    pub fn show(self, amount: f64) -> String {
        match self {
            Self::Plain => text::number(amount),
            Self::Ratio => text::number(amount) + "×",
            Self::Time(nanoseconds) => text::duration(amount * nanoseconds),
            Self::Bytes => text::rough_size(amount),
        }
    }

    /// A round amount, in the multiple that suits `reference`: `1.5 ms`.
    pub(super) fn tick(self, amount: f64, reference: f64) -> String {
        let (size, symbol) = self.multiple(reference);
        let amount = amount / size;
        if amount == 0.0 {
            return "0".to_owned();
        }
        if !(1e-6..1e15).contains(&amount.abs()) {
            return format!("{amount:.1e}{symbol}");
        }
        if self != Self::Plain && amount >= 999.5 {
            return format!("{amount:.0}{symbol}");
        }
        let label = text::number(amount);
        let digits = label.trim_end_matches(char::is_alphabetic);
        let short = match digits.contains('.') {
            true => digits.trim_end_matches('0').trim_end_matches('.'),
            false => digits,
        };
        format!("{short}{}{symbol}", &label[digits.len()..])
    }
}
