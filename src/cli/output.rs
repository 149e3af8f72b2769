//! Where results go: stdout, stderr, and files that are replaced whole or not at all.

use std::fmt::Display;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// Prints a result and a newline. A reader that has left is no error, and changes no exit status.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// Prints a line of progress, a warning or an error.
pub fn note(text: impl Display) {
    // With stderr closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{text}");
}

/// A path that has been shown to be writable, ahead of the work that fills it.
pub struct OutputFile {
    path: PathBuf,
}

impl OutputFile {
    pub fn new(path: &Path) -> Result<Self> {
        // Write through a symbolic link, not over it.
        let linked =
            fs::read_link(path).map_or(path.to_owned(), |target| path.with_file_name(target));
        let file = Self { path: fs::canonicalize(path).unwrap_or(linked) };
        file.draft().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(file)
    }

    /// As `new`, for a path that must be none of `inputs`.
    pub fn sparing(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        if let Ok(out) = path.canonicalize() {
            let is_input =
                inputs.iter().any(|input| input.canonicalize().is_ok_and(|it| it == out));
            ensure!(!is_input, "--out would replace the input {}", path.display());
        }
        Self::new(path)
    }

    /// Replaces the file with what `write` produces. If that fails, the old file stays.
    pub fn replace(&self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        let attempt = || {
            let draft = self.draft()?;
            let mut writer = BufWriter::new(draft.as_file());
            write(&mut writer)?;
            writer.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
            draft.persist(&self.path)?;
            anyhow::Ok(())
        };
        attempt().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn draft(&self) -> Result<NamedTempFile> {
        let existing = match fs::metadata(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let names_folder = self.path.as_os_str().as_encoded_bytes().ends_with(b"/");
        ensure!(
            !names_folder && existing.as_ref().is_none_or(fs::Metadata::is_file),
            "it is not a regular file"
        );
        let permissions = existing.map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let folder = self.path.parent().context("it has no file name")?;
        Ok(tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?)
    }
}
