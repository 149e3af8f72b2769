//! What `--out` names: a file that is replaced whole or not at all, and only by one of its kind, or
//! a stream that is added to.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, BufWriter, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use rustix::fs::Access;

use crate::support::input::{self, FileKind, Input};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A destination that has been shown to be writable, ahead of the work that fills it.
pub struct OutputFile {
    /// As it was typed.
    name: PathBuf,
    target: Target,
    kind: FileKind,
}

enum Target {
    /// With every symbolic link followed, so that the links stay.
    Path(PathBuf),
    /// What the caller has opened for us, and may have written to: `/dev/stdout`, `/dev/fd/3`.
    Stream(File),
}

impl OutputFile {
    /// Fails if `path` cannot be written, holds another kind of file, or is one of `inputs`, among
    /// which `-` is stdin.
    pub fn sparing(path: &Path, kind: FileKind, inputs: &[PathBuf]) -> Result<Self> {
        if let Some(out) = fs::metadata(path).ok().filter(Metadata::is_file) {
            let is_out = |input: &PathBuf| match input::is_stdin(input) {
                true => duplicate_if_same(io::stdin(), &out).is_some(),
                false => fs::metadata(input).is_ok_and(|input| is_same_file(&input, &out)),
            };
            ensure!(!inputs.iter().any(is_out), "--out would replace the input {}", path.display());
        }
        let open = || {
            let target = Target::of(path)?;
            if let Target::Path(path) = &target {
                replaceable(path, kind)?;
                tempfile::tempfile_in(folder_of(path)?)?;
            }
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            ensure!(
                kind != FileKind::Recording || (extension != "json" && extension != "gz"),
                "a recording is neither JSON nor gzip; end --out in .cmr"
            );
            target.scratch()?;
            anyhow::Ok(Self { name: path.to_owned(), target, kind })
        };
        open().with_context(|| format!("cannot write {}", path.display()))
    }

    /// If so, a command prints nothing else there.
    pub fn is_stdout(&self) -> bool {
        let Target::Stream(stream) = &self.target else { return false };
        stream.metadata().is_ok_and(|stream| duplicate_if_same(io::stdout(), &stream).is_some())
    }

    /// Replaces the file with what `write` produces. If that fails, the old file stays.
    pub fn replace<T>(&self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<T> {
        let name = self.name.display();
        let failure = || format!("cannot write {name} by way of the temporary directory");
        let scratch = self.target.scratch().with_context(failure)?;
        let mut writer = BufWriter::new(&scratch);
        // Any other error is about what was to be written.
        let blame =
            |error: Error| if error.is::<io::Error>() { error.context(failure()) } else { error };
        let written = write(&mut writer).map_err(blame)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error).with_context(failure)?;
        let Err(error) = self.target.fill_from(&scratch, self.kind) else { return Ok(written) };
        match self.rescue(&scratch) {
            Some(path) => {
                bail!("cannot write {name}: {error:#}; it is in {} instead", path.display())
            }
            None => bail!("cannot write {name}: {error:#}"),
        }
    }

    /// Leaves in the temporary directory what could not be made again from other files.
    fn rescue(&self, mut scratch: &File) -> Option<PathBuf> {
        use FileKind::{Comparison, Recording, Results};
        matches!(self.kind, Recording | Results | Comparison).then_some(())?;
        let name = format!("-{}", self.name.file_name()?.display());
        let mut copy =
            tempfile::Builder::new().prefix("cardmark-").suffix(&name).tempfile().ok()?;
        scratch.rewind().and_then(|()| io::copy(&mut scratch, copy.as_file_mut())).ok()?;
        Some(copy.keep().ok()?.1)
    }
}

impl Target {
    fn of(path: &Path) -> Result<Self> {
        if let Ok(out) = fs::metadata(path) {
            // Sharing the descriptor shares its offset, so what is written later lands after ours.
            let standard = duplicate_if_same(io::stdout(), &out);
            if let Some(stream) = standard.or_else(|| duplicate_if_same(io::stderr(), &out)) {
                return Ok(Self::Stream(stream));
            }
        }
        let mut path = path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            let Ok(target) = fs::read_link(&path) else { return Ok(Self::Path(path)) };
            let folder = folder_of(&path)?.canonicalize()?;
            if folder.starts_with("/proc") && folder.ends_with("fd") {
                // Such a link has the mode that its descriptor was opened in.
                let link = fs::symlink_metadata(&path)?;
                ensure!(!link.permissions().readonly(), "it is open only for reading");
                return Ok(Self::Stream(OpenOptions::new().append(true).open(path)?));
            }
            path = folder.join(target);
        }
        bail!("its symbolic links lead in a circle")
    }

    /// Room for the work in progress. It has no name, so a signal leaves nothing behind, and it is
    /// away from the destination, so that a full disk there does not take the work with it.
    fn scratch(&self) -> Result<File> {
        Ok(match (tempfile::tempfile(), self) {
            (Err(_), Self::Path(path)) => tempfile::tempfile_in(folder_of(path)?)?,
            (scratch, _) => scratch?,
        })
    }

    fn fill_from(&self, mut scratch: &File, kind: FileKind) -> Result<()> {
        scratch.rewind()?;
        let path = match self {
            Self::Path(path) => path,
            Self::Stream(stream) => {
                return match io::copy(&mut scratch, &mut &*stream) {
                    Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
                    _ => Ok(()),
                };
            }
        };
        let old = replaceable(path, kind)?;
        let mode = old.as_ref().map_or(Permissions::from_mode(0o666), Metadata::permissions);
        let mut draft = tempfile::Builder::new().permissions(mode).tempfile_in(folder_of(path)?)?;
        if let Some(old) = old {
            // Only root may give a file away, and some file systems have no owners or modes.
            let _ = fchown(&draft, Some(old.uid()), Some(old.gid()));
            let _ = draft.as_file().set_permissions(old.permissions());
        }
        io::copy(&mut scratch, draft.as_file_mut())?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    }
}

/// The file at `path`, if there is one. Fails unless it may be replaced.
fn replaceable(path: &Path, kind: FileKind) -> Result<Option<Metadata>> {
    let names_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !names_folder => return Ok(None),
        found => found?,
    };
    ensure!(old.is_file(), "it is not a regular file");
    // A rename asks only the folder's permission, and root has every file's.
    let is_writable = rustix::fs::access(path, Access::WRITE_OK).is_ok();
    ensure!(is_writable && !old.permissions().readonly(), "it is read-only");
    let input = File::open(path).and_then(Input::new).context("cannot tell what it holds")?;
    let found = FileKind::of(input.head());
    ensure!(
        found == Some(kind) || input.head().is_empty(),
        "it is {}, and --out would replace it with {kind}; remove it, or choose another name",
        found.map_or("another kind of file".to_owned(), |found| found.to_string())
    );
    Ok(Some(old))
}

fn folder_of(path: &Path) -> Result<&Path> {
    path.parent().context("it has no file name")
}

fn duplicate_if_same(stream: impl AsFd, file: &Metadata) -> Option<File> {
    let stream = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    is_same_file(&stream.metadata().ok()?, file).then_some(stream)
}

fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}
