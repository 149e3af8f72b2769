//! The kinds of file that `--trace` and `inspect` take, told apart by their first bytes.

use std::sync::Arc;

use anyhow::Result;

use super::log::WriteLog;
use super::recorded::{self, Source};
use super::{Shape, Workload, dumped, trace};
use crate::programs::dump::{Dump, Grid};
use crate::programs::recording::Recording;
use crate::support::input::Input;

pub(crate) enum TraceFile {
    Log(WriteLog),
    Recording(Arc<Source>),
    /// Under each grid that was asked for.
    Dump(Vec<Arc<Dump>>),
}

impl TraceFile {
    /// A heap dump is read only once, so `grids` has all the sizes that it will be built with.
    pub fn read(input: Input, grids: &[Grid]) -> Result<Self> {
        if crate::support::input::is_recording(input.head()) {
            Recording::read(input).map(Source::new).map(Self::Recording)
        } else if crate::support::input::is_dump(input.head()) {
            Ok(Self::Dump(Dump::read(input, grids)?.into_iter().map(Arc::new).collect()))
        } else {
            WriteLog::read(input).map(Self::Log)
        }
    }

    /// The size that a dump was first read with.
    pub fn region_size(&self) -> Option<u64> {
        let Self::Dump(dumps) = self else { return None };
        Some(dumps.first()?.geometry.region_size())
    }

    /// The size that it was recorded with, if another can be chosen.
    pub fn card_size(&self) -> Option<u64> {
        let Self::Recording(source) = self else { return None };
        Some(source.recording.survey.header.card_size)
    }

    pub fn build(&self, shape: &Shape) -> Result<Workload> {
        match self {
            Self::Log(log) => trace::build(log, shape),
            Self::Recording(source) => recorded::build(source, shape),
            Self::Dump(dumps) => dumped::build(dumps, shape),
        }
    }
}
