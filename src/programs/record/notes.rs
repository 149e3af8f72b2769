//! What the agents in a command's JVMs have to say, in the lines that `Notes.java` writes.

use anyhow::Result;

use super::ring::MemoryFile;

#[derive(Default)]
pub(crate) struct Notes {
    /// The main class, jar or source file of the JVM that is recorded.
    pub program: String,
    /// Those of the JVMs that were passed over.
    pub other_jvms: Vec<String>,
    /// Those that could not be recorded, each with the cause.
    pub refusals: Vec<String>,
    /// Classes that run as they were, each with the cause.
    pub unhooked: Vec<String>,
    /// Classes that ran as they were for a time.
    pub late: Vec<String>,
    /// Methods with a store whose slot cannot be found.
    pub unplaced: Vec<String>,
}

impl Notes {
    pub(super) fn read(file: &MemoryFile) -> Result<Self> {
        let mut notes = Self::default();
        for line in String::from_utf8_lossy(&std::fs::read(file.path())?).lines() {
            let Some((kind, text)) = line.split_at_checked(1) else { continue };
            let text = text.to_owned();
            match kind {
                "P" => notes.program = text,
                "J" => notes.other_jvms.push(text),
                "R" => notes.refusals.push(text),
                "U" => notes.unhooked.push(text),
                "L" => notes.late.push(text),
                _ => notes.unplaced.push(text),
            }
        }
        Ok(notes)
    }
}
