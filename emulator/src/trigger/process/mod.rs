//! Child processes that Ctrl-C does not reach, and that end together with all they started.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::{
    ffi::OsStr,
    io::{self, Write},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, anyhow};

pub(super) use self::platform::{Group, output_is_closed};

/// Where a program is, as a shell in `folder` would find it.
pub(crate) fn locate(name: &OsStr, folder: &Path) -> Option<PathBuf> {
    let on_path = which::which_in(name, std::env::var_os("PATH"), folder);
    // `cmd` looks in the folder too. Here that comes last, so that no file hides a real program.
    let beside = || which::which_in(folder.join(name), None::<&OsStr>, folder).ok();
    on_path.ok().or_else(|| cfg!(windows).then(beside)?)
}

/// Like [`locate`], and refuses a program that could not be started.
pub(crate) fn find_program(name: &OsStr, folder: &Path) -> anyhow::Result<PathBuf> {
    let found = locate(name, folder).ok_or_else(|| {
        if folder.join(name).is_file() {
            anyhow!(platform::NOT_EXECUTABLE)
        } else {
            anyhow!("there is no such program")
        }
    });
    found
        .and_then(|path| platform::check_interpreter(&path).map(|()| path))
        .with_context(|| format!("cannot start {}", name.display()))
}

pub(super) fn is_batch_file(program: &Path) -> bool {
    let is = |kind| program.extension().is_some_and(|own| own.eq_ignore_ascii_case(kind));
    cfg!(windows) && (is("cmd") || is("bat"))
}

/// A standard input that is complete before its reader starts, so our death cannot cut it short.
#[cfg(target_os = "linux")]
pub(super) fn input_holding(bytes: &[u8]) -> io::Result<Stdio> {
    let (reader, mut writer) = io::pipe()?;
    rustix::pipe::fcntl_setpipe_size(&writer, bytes.len().max(1))?;
    writer.write_all(bytes)?;
    Ok(reader.into())
}

/// A nameless file, since only Linux can promise that a pipe holds a whole message.
#[cfg(not(target_os = "linux"))]
pub(super) fn input_holding(bytes: &[u8]) -> io::Result<Stdio> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    io::Seek::rewind(&mut file)?;
    Ok(file.into())
}
