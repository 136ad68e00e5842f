//! The name that the binary runs under: its own, or one of Azurite's.

use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

use crate::{azure::ServiceKind, client::console::note};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Program {
    Linarite,
    Azurite,
    AzuriteQueue,
    AzuriteBlob,
    AzuriteTable,
}

impl Program {
    /// Looks at the binary's own name, then at the first argument, which it removes if it is one.
    pub(super) fn of(arguments: &mut Vec<OsString>) -> Self {
        let named = |name: Option<&OsStr>| match name?.to_str()? {
            "azurite" => Some(Self::Azurite),
            "azurite-queue" => Some(Self::AzuriteQueue),
            "azurite-blob" => Some(Self::AzuriteBlob),
            "azurite-table" => Some(Self::AzuriteTable),
            _ => None,
        };
        // What Azurite's image runs its command through.
        if arguments.get(1).is_some_and(|word| Path::new(word).ends_with("docker-entrypoint.sh"))
            && named(arguments.get(2).map(OsString::as_os_str)).is_some()
        {
            ignore(&arguments.remove(1));
        }
        if let Some(program) = named(arguments.get(1).map(OsString::as_os_str)) {
            arguments.remove(1);
            return program;
        }
        named(arguments.first().and_then(|path| Path::new(path).file_stem()))
            .unwrap_or(Self::Linarite)
    }

    /// Azurite starts whatever words stand between its flags, and scripts have come to hold them.
    pub(super) fn drop_stray_words(self, arguments: &mut Vec<OsString>, command: &clap::Command) {
        if self == Self::Linarite {
            return;
        }
        let takes_value = |word: &str| {
            let is_it = |flag: &&clap::Arg| match word.strip_prefix("--") {
                Some(long) => {
                    flag.get_long() == Some(long)
                        || flag.get_all_aliases().is_some_and(|all| all.contains(&long))
                }
                None => flag.get_short().is_some_and(|short| word.ends_with(short)),
            };
            let flag = command.get_arguments().find(is_it);
            flag.map(|flag| flag.get_action().takes_values())
        };
        let mut words = arguments.split_off(1).into_iter().peekable();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            match text.split_once('=') {
                _ if !text.starts_with('-') => ignore(&word),
                Some((switch, value)) if takes_value(switch) == Some(false) => {
                    note(format_args!(
                        "linarite: {switch} is on; ignoring \"={value}\", as Azurite does"
                    ));
                    arguments.push(switch.into());
                }
                None if takes_value(&text) == Some(true) => {
                    let value = words
                        .next_if(|next| next == "-" || !next.as_encoded_bytes().starts_with(b"-"));
                    arguments.extend([word].into_iter().chain(value));
                }
                _ => arguments.push(word),
            }
        }
    }

    /// The Azurite services that it stands for.
    pub(super) fn services(self) -> &'static [ServiceKind] {
        use ServiceKind::{Blob, Queue, Table};
        match self {
            Self::Linarite => &[],
            Self::Azurite => &[Blob, Queue, Table],
            Self::AzuriteQueue => &[Queue],
            Self::AzuriteBlob => &[Blob],
            Self::AzuriteTable => &[Table],
        }
    }
}

fn ignore(word: &OsStr) {
    note(format_args!("linarite: ignoring {:?}, as Azurite does", word.to_string_lossy()));
}
