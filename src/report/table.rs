//! A table, for the terminal, a page, Markdown or CSV.

use std::ops::Deref;

use anyhow::Result;
use comfy_table::{CellAlignment, presets};
use maud::{Markup, html};

use crate::support::text;

/// Has a line for each item. A column in which no item has a cell is left out.
pub(super) struct Table<'a, T> {
    items: &'a [T],
    cells: Cells,
}

/// What the printers need, so that they are compiled once for all kinds of item.
pub(super) struct Cells {
    is_numeric: Vec<bool>,
    /// The titles, then the items' lines.
    lines: Vec<Vec<String>>,
}

impl<'a, T> Table<'a, T> {
    pub fn new(items: &'a [T]) -> Self {
        let lines = vec![Vec::new(); 1 + items.len()];
        Self { items, cells: Cells { is_numeric: Vec::new(), lines } }
    }

    pub fn into_cells(self) -> Cells {
        self.cells
    }

    pub fn words(self, title: &str, cell: impl Fn(&T) -> Option<String>) -> Self {
        self.column(title, false, &cell)
    }

    pub fn figures(self, title: &str, cell: impl Fn(&T) -> Option<String>) -> Self {
        self.column(title, true, &cell)
    }

    pub fn column(
        mut self,
        title: &str,
        numeric: bool,
        cell: &dyn Fn(&T) -> Option<String>,
    ) -> Self {
        self.cells.add(title, numeric, self.items.iter().map(cell).collect());
        self
    }
}

impl<T> Deref for Table<'_, T> {
    type Target = Cells;

    fn deref(&self) -> &Cells {
        &self.cells
    }
}

impl Cells {
    fn add(&mut self, title: &str, is_numeric: bool, column: Vec<Option<String>>) {
        if column.iter().any(Option::is_some) {
            self.is_numeric.push(is_numeric);
            self.lines[0].push(title.to_owned());
            for (line, cell) in self.lines[1..].iter_mut().zip(column) {
                line.push(cell.unwrap_or_default());
            }
        }
    }

    pub fn terminal(&self, indent: u16) -> String {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING).add_rows(&self.lines);
        for (at, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if at == 0 { indent } else { 2 }, 0));
            if self.is_numeric[at] {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }

    /// `is_alarming` is given the index of each item.
    pub fn html(&self, is_alarming: &dyn Fn(usize) -> bool) -> Markup {
        let cells = |at: usize| self.lines[at].iter().zip(&self.is_numeric);
        html! {
            div.scroll { table {
                thead { tr { @for (title, &numeric) in cells(0) { th.n[numeric] { (title) } } } }
                tbody {
                    @for at in 1..self.lines.len() {
                        tr.lost[is_alarming(at - 1)] {
                            @for (cell, &numeric) in cells(at) { td.n[numeric] { (cell) } }
                        }
                    }
                }
            } }
        }
    }

    pub fn markdown(&self) -> String {
        let escaped = |line: &Vec<String>| Vec::from_iter(line.iter().map(|it| markdown(it)));
        let rule = |&is_numeric: &bool| if is_numeric { "--:" } else { ":--" }.to_owned();
        let mut lines = Vec::from_iter(self.lines.iter().map(escaped));
        lines.insert(1, self.is_numeric.iter().map(rule).collect());
        lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect()
    }

    pub fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for line in &self.lines {
            writer.write_record(line.iter().map(|cell| text::escaped(cell)))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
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
