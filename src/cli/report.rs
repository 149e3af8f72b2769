//! `cardmark report`: result files as a page, a figure or a table.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::Verdict;
use super::output::{self, OutputFile};
use crate::report::collection::{Collection, Condition, field_name};
use crate::report::fields::WALL_TIME;
use crate::report::results::{ResultFile, Row};
use crate::report::{export, figure, page, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// Result files, from `cardmark run --out`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to write: a page (.html), one figure (.svg) or a table (.csv, .md)
    #[arg(long, value_name = "PAGE")]
    out: PathBuf,
    /// Keep only the results with one of these values, as in workload=hot,mixed; may be repeated
    #[arg(long = "where", value_name = "FIELD=VALUES")]
    conditions: Vec<Condition>,
    #[command(flatten, next_help_heading = "Figure (.svg)")]
    axes: Axes,
}

#[derive(clap::Args)]
struct Axes {
    /// The field across, such as shards or remset_bytes [default: workload]
    #[arg(long, value_name = "FIELD")]
    x: Option<String>,
    /// The field upwards, such as latency.operation_ns.p99 [default: wall_ns_per_store]
    #[arg(long, value_name = "FIELD")]
    y: Option<String>,
    /// The field whose values each get a line or a colour [default: barrier or remset]
    #[arg(long, value_name = "FIELD")]
    series: Option<String>,
}

#[derive(PartialEq)]
enum Format {
    Page,
    Figure,
    Csv,
    Markdown,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(match extension.to_str() {
            Some("html" | "htm" | "") => Self::Page,
            Some("svg") => Self::Figure,
            Some("csv") => Self::Csv,
            Some("md") => Self::Markdown,
            _ => bail!("--out {} must end in .html, .svg, .csv or .md", path.display()),
        })
    }
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let Arguments { files, out, conditions, axes } = arguments;
    let format = Format::of(&out)?;
    let has_axes = axes.x.is_some() || axes.y.is_some() || axes.series.is_some();
    ensure!(format == Format::Figure || !has_axes, "--x, --y and --series need --out FILE.svg");
    let destination = OutputFile::sparing(&out, &files)?;

    let collection = load(&files, &conditions)?;
    let rows = collection.rows();
    let document = match format {
        Format::Page => page::render(&collection),
        Format::Figure => draw_figure(&rows, &axes)?,
        Format::Csv => export::csv(&rows)?,
        Format::Markdown => export::markdown(&rows),
    };
    destination.replace(|writer| Ok(writer.write_all(document.as_bytes())?))?;

    let lossy = rows.iter().filter(|row| row.failed()).count();
    if lossy > 0 {
        let results = text::counted(lossy, "result", "results");
        output::note(format_args!("warning: {results} lost or added entries"));
    }
    output::note(format_args!("wrote {}", out.display()));
    Ok(Verdict::Passed)
}

fn load(paths: &[PathBuf], conditions: &[Condition]) -> Result<Collection> {
    let files = paths.iter().map(|path| ResultFile::read(path));
    let mut collection = Collection::new(files.collect::<Result<_>>()?);
    ensure!(!collection.rows().is_empty(), "there are no results in {}", paths[0].display());
    for condition in conditions {
        collection.select(condition)?;
    }
    Ok(collection)
}

fn draw_figure(rows: &[&Row], axes: &Axes) -> Result<String> {
    let x = field_name(axes.x.as_deref().unwrap_or("workload"));
    let y = field_name(axes.y.as_deref().unwrap_or(WALL_TIME));
    let figure = figure::draw(rows, &x, &y, axes.series.as_deref().map(field_name).as_deref())?;
    if figure.left_out > 0 {
        let results = text::counted(figure.left_out, "result", "results");
        output::note(format_args!("warning: left out {results} with no {x} or no {y}"));
    }
    Ok(figure.svg)
}
