//! The kinds of file that `--trace` and `inspect` take, told apart by their first bytes.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::log::WriteLog;
use super::recorded::{self, Source};
use super::{Shape, Workload, trace};
use crate::input::Input;
use crate::recording::{self, Recording};

pub(crate) enum TraceFile {
    Log(WriteLog),
    Recording(Arc<Source>),
}

impl TraceFile {
    pub fn open(path: &Path) -> Result<Self> {
        Input::with(path, |input| {
            if recording::starts(input.head()) {
                Recording::read(input).map(Source::new).map(Self::Recording)
            } else {
                WriteLog::read(input).map(Self::Log)
            }
        })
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
        }
    }
}
