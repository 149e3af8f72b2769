//! A table, for the terminal, a page or Markdown.

use comfy_table::{CellAlignment, presets};
use itertools::Itertools;
use maud::{Markup, html};

/// Has a line for each item. A column in which no item has a cell is left out.
pub(super) struct Table<'a, T> {
    items: &'a [T],
    columns: Vec<Column>,
}

struct Column {
    title: String,
    is_numeric: bool,
    cells: Vec<String>,
}

impl<'a, T> Table<'a, T> {
    pub fn new(items: &'a [T]) -> Self {
        Self { items, columns: Vec::new() }
    }

    pub fn words(self, title: &str, cell: impl Fn(&T) -> Option<String>) -> Self {
        self.column(title, false, cell)
    }

    pub fn figures(self, title: &str, cell: impl Fn(&T) -> Option<String>) -> Self {
        self.column(title, true, cell)
    }

    pub fn column(
        mut self,
        title: &str,
        is_numeric: bool,
        cell: impl Fn(&T) -> Option<String>,
    ) -> Self {
        let cells = self.items.iter().map(cell).collect_vec();
        if cells.iter().any(Option::is_some) {
            let cells = cells.into_iter().map(Option::unwrap_or_default).collect();
            self.columns.push(Column { title: title.to_owned(), is_numeric, cells });
        }
        self
    }

    fn titles(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|column| &column.title)
    }

    fn lines(&self) -> impl Iterator<Item = impl Iterator<Item = &String>> {
        (0..self.items.len()).map(|at| self.columns.iter().map(move |column| &column.cells[at]))
    }

    pub fn terminal(&self, indent: u16) -> String {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING).set_header(self.titles()).add_rows(self.lines());
        for (at, (laid_out, column)) in table.column_iter_mut().zip(&self.columns).enumerate() {
            laid_out.set_padding((if at == 0 { indent } else { 2 }, 0));
            if column.is_numeric {
                laid_out.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }

    pub fn html(&self, is_alarming: impl Fn(&T) -> bool) -> Markup {
        html! {
            div.scroll { table {
                thead { tr { @for it in &self.columns { th.n[it.is_numeric] { (it.title) } } } }
                tbody {
                    @for (at, item) in self.items.iter().enumerate() {
                        tr.lost[is_alarming(item)] {
                            @for it in &self.columns { td.n[it.is_numeric] { (it.cells[at]) } }
                        }
                    }
                }
            } }
        }
    }

    pub fn markdown(&self) -> String {
        let titles = self.titles().map(|title| markdown(title)).join(" | ");
        let rule = |column: &Column| if column.is_numeric { "--:" } else { ":--" };
        let rules = self.columns.iter().map(rule).join(" | ");
        let lines = self.lines().map(|cells| cells.map(|cell| markdown(cell)).join(" | "));
        [titles, rules].into_iter().chain(lines).map(|line| format!("| {line} |\n")).collect()
    }
}

/// Text that Markdown shows as it is.
pub(super) fn markdown(text: &str) -> String {
    let escape_one = |character: char| match character {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{character}"),
        _ => character.to_string(),
    };
    text.chars().map(escape_one).collect()
}
