//! What comes first for whoever brought one JVM's recording or one heap dump, in that JVM's terms.

mod dump;
mod forecast;
mod jvm;
mod today;

use itertools::Itertools;
use maud::{Markup, html};

use super::results::ResultFile;
use super::table::Cells;

/// A title, a table and sentences, any of which may be empty.
type Section = (&'static str, Option<Cells>, Vec<String>);

pub(super) struct Briefing {
    pub headline: String,
    sections: Vec<Section>,
    /// Whether there is no more to choose.
    pub is_final: bool,
}

impl Briefing {
    pub fn of(file: &ResultFile) -> Option<Self> {
        let [program] = &file.programs[..] else { return None };
        let rows = file.rows.iter().collect_vec();
        let is_its_own = rows.iter().all(|row| *row.get("workload") == program["workload"]);
        is_its_own.then(|| dump::brief(program).or_else(|| jvm::brief(program, &rows, file)))?
    }

    pub fn terminal(&self) -> String {
        let sections = self.sections.iter().filter(|it| it.1.is_some() || !it.2.is_empty());
        let sections = sections.map(|(title, table, sentences)| {
            let title = (!title.is_empty()).then(|| title.to_string());
            let table = table.iter().map(|table| table.terminal(2));
            title
                .into_iter()
                .chain(table)
                .chain(sentences.iter().map(|it| format!("  {it}")))
                .join("\n")
        });
        [self.headline.clone()].into_iter().chain(sections).join("\n\n")
    }

    pub fn html(&self) -> Markup {
        html! {
            h2.headline { (self.headline) }
            @for (title, table, sentences) in &self.sections {
                @if !title.is_empty() { h3 { (title) } }
                @if let Some(table) = table { div.causes { (table.html(&|_| false)) } }
                @if !sentences.is_empty() { p.notes { (sentences.join(" ")) } }
            }
        }
    }
}
