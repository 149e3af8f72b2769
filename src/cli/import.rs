//! `cardmark import`: a recording from any runtime's text log of raw addresses.

use std::io;
use std::num::ParseIntError;
use std::path::PathBuf;
use std::slice;

use anyhow::{Context, Error, Result, ensure};

use super::output::{self, OutputFile};
use super::signals::UntilSignal;
use super::{Verdict, values};
use crate::heap::Geometry;
use crate::programs::import::{Imported, Radix, Settings, Tags, import};
use crate::programs::recording::Header;
use crate::support::input::{self, FileKind, Input, Stopped};
use crate::support::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// Lines of slot,value[,thread[,holder[,site]]], gzipped or not; - is stdin
    #[arg(value_name = "LOG")]
    file: PathBuf,
    /// Young addresses, from LOW up to but not including HIGH; may be repeated [default: the log's `young` lines, or its ages]
    #[arg(long, value_name = "LOW-HIGH", value_delimiter = ',')]
    young: Vec<String>,
    /// The least age that is old, if the columns slot_age and value_age hold numbers; 2 for Lua 5.4
    #[arg(long, value_name = "AGE", conflicts_with = "young")]
    old_from: Option<u64>,
    /// The recording to write, such as app.cmr
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Region size
    #[arg(long, value_name = "SIZE", default_value = "1MiB", value_parser = values::power_of_two)]
    region: u64,
    /// The card size by which `inspect` counts
    #[arg(long, value_name = "SIZE", default_value = "512", value_parser = values::power_of_two)]
    card: u64,
    /// How to read addresses that have no 0x [default: as the first of them show]
    #[arg(long, ignore_case = true)]
    radix: Option<Base>,
    /// The bits of a value or a holder that are a tag, as in 0x7
    #[arg(long, value_name = "BITS", value_parser = bits)]
    tag_mask: Option<u64>,
    /// The tags of pointers; a value with another is stored as null [default: all]
    #[arg(long, value_name = "TAGS", value_parser = bits, value_delimiter = ',')]
    #[arg(requires = "tag_mask")]
    pointer_tags: Vec<u64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Base {
    #[value(alias = "16")]
    Hex,
    #[value(alias = "10")]
    Decimal,
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let Arguments { file, out, .. } = &arguments;
    let mut settings = settings(&arguments)?;
    let destination = OutputFile::sparing(out, FileKind::Recording, slice::from_ref(file))?;
    let convert = || {
        let log = input::open(file)?;
        settings.is_read_once = !log.metadata()?.is_file();
        let log = match settings.is_read_once {
            true => Input::live(UntilSignal::new(log)?)?,
            false => Input::new(log)?,
        };
        let warn = |warning: String| output::note(format_args!("warning: {warning}"));
        log.read_as(&[FileKind::ImportLog], |log| {
            destination.replace(|writer| import(input::text(log), settings, writer, warn))
        })
    };
    let end = |error: Error| {
        let cause = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        if error.is::<Stopped>() || cause.is_some_and(|cause| cause.is::<Stopped>()) {
            output::note("interrupted before the end of the log");
            return Ok(Verdict::Interrupted);
        }
        Err(error.context(format!("cannot import {}", input::name(file))))
    };
    let Imported { intervals, counts, threads, young_regions, old_regions, failure } =
        match convert() {
            Ok(imported) => imported,
            Err(error) => return end(error),
        };
    output::note(format_args!(
        "wrote {}: {} from {} in {}, which dirty {}; regions: {old_regions} old, {young_regions} young",
        out.display(),
        text::counted(counts.stores as usize, "store", "stores"),
        text::counted(threads, "thread", "threads"),
        text::counted(intervals, "interval", "intervals"),
        text::counted(counts.cards as usize, "card", "cards"),
    ));
    failure.map_or(Ok(Verdict::Passed), end)
}

fn settings(arguments: &Arguments) -> Result<Settings> {
    let Arguments { region, card, .. } = *arguments;
    Geometry::check_sizes(region, card)?;
    let mut radix = match arguments.radix {
        Some(Base::Hex) => Radix::Hex,
        Some(Base::Decimal) => Radix::Decimal,
        None => Radix::OPEN,
    };
    let read = |text: &String| radix.read_flag(text).with_context(|| format!("--young {text}"));
    let young = arguments.young.iter().map(read).collect::<Result<_>>()?;
    let mask = arguments.tag_mask.unwrap_or(0);
    for tag in &arguments.pointer_tags {
        ensure!(tag & !mask == 0, "--pointer-tags {tag:#x} has bits outside --tag-mask {mask:#x}");
    }
    let source = "an imported log".to_owned();
    Ok(Settings {
        header: Header { region_size: region, card_size: card, reference_size: 8, source },
        young,
        old_from: arguments.old_from,
        is_read_once: false,
        radix,
        tags: Tags { mask, of_pointers: arguments.pointer_tags.clone() },
    })
}

fn bits(text: &str) -> Result<u64, ParseIntError> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    match text.split_at_checked(2) {
        Some(("0x", digits)) => u64::from_str_radix(digits, 16),
        Some(("0b", digits)) => u64::from_str_radix(digits, 2),
        _ => text.parse(),
    }
}
