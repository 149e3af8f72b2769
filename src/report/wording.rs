//! A row's settings and figures, as people write them.

use super::fields::{self, PAUSE_GOAL};
use super::results::Row;
use crate::support::text;

impl Row {
    /// A setting's value: `1 MiB`, `unbounded`.
    pub(super) fn show(&self, setting: &str) -> String {
        let value = self.get(setting);
        match (setting, value.as_u64()) {
            ("region" | "card" | "heap" | "young" | "object" | "remset_budget", Some(bytes)) => {
                text::size(bytes)
            }
            ("rate" | "stores", Some(count)) => text::count(count),
            (PAUSE_GOAL, _) if value.is_number() => format!("{} ms", text::plain(value)),
            _ if value.is_null() => fields::meaning_of_null(setting).unwrap_or("–").to_owned(),
            _ => text::plain(value),
        }
    }

    /// Those of the settings that apply to it: `hot, g1, 2 mutators, card 512 B`.
    pub(super) fn describe(&self, settings: &[&str]) -> String {
        let settings = settings.iter().filter(|setting| self.applies(setting));
        Vec::from_iter(settings.map(|it| fields::phrase(it, &self.show(it)))).join(", ")
    }

    /// A figure with the unit that suits it: `1.20 ms`, `3.40 MiB`.
    pub(super) fn amount(&self, field: &str) -> Option<String> {
        let value = self.figure(field)?;
        Some(match field.split(['.', '_']).find(|word| ["ns", "ms", "bytes"].contains(word)) {
            Some("ns") => text::duration(value),
            Some("ms") => text::milliseconds(value) + " ms",
            Some(_) => text::rough_size(value),
            None => text::number(value),
        })
    }

    /// A percentile with its interval.
    pub(super) fn latency(&self, field: &str) -> Option<String> {
        Some(text::duration_within(self.figure(field)?, self.interval(field)))
    }

    /// What stands in for its time, if it failed.
    pub(super) fn loss(&self) -> Option<String> {
        let (field, verb) =
            if self.count("lost") > 0 { ("lost", "LOST") } else { ("spurious", "ADDED") };
        let entries = text::counted(self.count(field), "entry", "entries");
        self.failed().then(|| format!("{verb} {entries}"))
    }
}
