//! `cardmark report`: result files as a page, a figure or a table.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::Verdict;
use super::output::{self, OutputFile};
use crate::report::collection::{Collection, Condition};
use crate::report::figure::Request;
use crate::report::results::{ResultFile, Row};
use crate::report::{export, figure, page};
use crate::support::input::FileKind;
use crate::support::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// Result files, from `cardmark run --out`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to write: a page (.html), one figure (.svg, .pdf) or a table (.csv, .md)
    #[arg(long, value_name = "PAGE")]
    out: PathBuf,
    /// Keep only the results with one of these values, as in workload=hot,mixed; may be repeated
    #[arg(long = "where", value_name = "FIELD=VALUES")]
    conditions: Vec<Condition>,
    #[command(flatten, next_help_heading = "Figure (.svg, .pdf)")]
    figure: Request,
}

fn format_of(path: &Path) -> Result<FileKind> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    Ok(match extension.to_str() {
        Some("html" | "htm" | "") => FileKind::Page,
        Some("svg") => FileKind::Svg,
        Some("pdf") => FileKind::Pdf,
        Some("csv") => FileKind::Csv,
        Some("md") => FileKind::Markdown,
        _ => bail!("--out {} must end in .html, .svg, .csv or .md, or in .pdf", path.display()),
    })
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let Arguments { files, out, conditions, figure } = arguments;
    let format = format_of(&out)?;
    ensure!(
        matches!(format, FileKind::Svg | FileKind::Pdf) || figure == Request::default(),
        "--x, --y, --series and the other flags of a figure need --out FILE.svg or FILE.pdf"
    );
    let destination = OutputFile::sparing(&out, format, &files)?;

    let collection = load(&files, &conditions)?;
    let rows = collection.rows();
    let document = match format {
        FileKind::Svg | FileKind::Pdf => draw_figure(&rows, &figure, format)?,
        FileKind::Csv => export::csv(&rows)?.into_bytes(),
        FileKind::Markdown => export::markdown(&rows).into_bytes(),
        _ => page::render(&collection).into_bytes(),
    };
    destination.replace(|writer| Ok(writer.write_all(&document)?))?;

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

fn draw_figure(rows: &[&Row], request: &Request, format: FileKind) -> Result<Vec<u8>> {
    let figure = figure::draw(rows, request)?;
    for warning in &figure.warnings {
        output::note(format_args!("warning: {warning}"));
    }
    if format == FileKind::Svg {
        return Ok(figure.chart.svg().into_bytes());
    }
    let (pdf, missing) = figure.chart.pdf()?;
    if !missing.is_empty() {
        let missing = String::from_iter(missing);
        output::note(format_args!("warning: the PDF's font lacks '{missing}'; an SVG can show it"));
    }
    Ok(pdf)
}
