//! The managed identity on the command line: its flags, its variables, and the roles it needed.

use std::{env, fs, io::Write, path::Path};

use anyhow::{Context, Result, ensure};
use clap::{Args, builder::FalseyValueParser};
use itertools::Itertools;

use crate::{
    auth::{Assignment, Need, SIGN_IN_VARIABLES},
    server::{Environment, IdentitySetup},
    text::Shell,
    world::files::{FileSystem, Readers, SystemFiles},
};

const USUAL_PORT: u16 = 10003;
const FIRST_LINE: &str = "# Written by Linarite at each start.\n";
const HEADING: &str = "Managed identity";

#[derive(Args)]
pub(super) struct IdentityFlags {
    /// Issue tokens as the platform does, and serve storage over HTTPS
    #[arg(long, env = "LINARITE_IDENTITY", value_parser = FalseyValueParser::new(), help_heading = HEADING)]
    identity: bool,
    /// Give the identity only this data role, perhaps on one queue, container or table; repeat it,
    /// or separate roles with commas. It implies --identity
    #[arg(long = "role", value_name = "ROLE[:NAME]", env = "LINARITE_ROLES", value_delimiter = ',', help_heading = HEADING)]
    roles: Vec<Assignment>,
    /// Port of the token endpoint; 0 picks a free one [default: 10003, and 0 for exec]
    #[arg(long, value_name = "PORT", env = "LINARITE_IDENTITY_PORT", help_heading = HEADING)]
    pub(super) identity_port: Option<u16>,
}

impl IdentityFlags {
    pub(super) fn setup(&self) -> Option<IdentitySetup> {
        (self.identity || !self.roles.is_empty()).then(|| IdentitySetup {
            port: self.identity_port.unwrap_or(USUAL_PORT),
            roles: self.roles.clone(),
        })
    }
}

/// The flags that are given, for the packages to read.
pub(super) fn handed_on(setup: &IdentitySetup) -> [(&'static str, String); 2] {
    [("LINARITE_IDENTITY", "1".into()), ("LINARITE_ROLES", setup.roles.iter().join(","))]
}

/// Names the sign-in variables of our own environment, if it has any.
pub(super) fn withheld() -> Option<String> {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    let names = SIGN_IN_VARIABLES.into_iter().filter(is_set).join(", ");
    (!names.is_empty()).then(|| format!("not passed on, as they lead to a real sign-in: {names}"))
}

/// Lines for the user's shell.
pub(super) fn for_pasting(environment: &Environment) -> Vec<String> {
    let shell = Shell::of_user();
    let unset = environment.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| &name[..]);
    let set = environment.iter().filter_map(|(name, value)| Some((&name[..], value.as_deref()?)));
    set.map(|variable| shell.set([variable])).chain([shell.unset(unset)]).collect()
}

/// How each language comes to trust a certificate.
pub(super) fn trust_hints(certificate: &Path) -> String {
    let (shell, path) = (Shell::of_user(), certificate.to_string_lossy());
    let set = |names: &[&'static str]| shell.set(names.iter().map(|&name| (name, &*path)));
    let dotnet = match env::consts::OS {
        "windows" => format!("certutil -user -addstore Root {}", shell.word(&path)),
        "macos" => format!("security add-trusted-cert {}", shell.word(&path)),
        _ => set(&["SSL_CERT_FILE"]),
    };
    let (python, node) =
        (set(&["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"]), set(&["NODE_EXTRA_CA_CERTS"]));
    format!(
        "  To trust it in {}:\n  Python: {python}\n  Node:   {node}\n  .NET:   {dotnet}",
        shell.name()
    )
}

/// Without quotes, which `docker run --env-file` would take for part of a value.
pub(super) fn write_env_file(
    path: &Path,
    environment: &Environment,
    readers: Readers,
) -> Result<()> {
    let write = || {
        let mut text = Vec::new();
        for (name, value) in environment {
            value.iter().try_for_each(|value| writeln!(text, "{name}={value}"))?;
        }
        // A file of the user's own, such as `.env`, must not be lost to a slip.
        if let Ok(there) = fs::symlink_metadata(path) {
            ensure!(there.is_file(), "it is a link, a folder or a device; name a plain file");
            let old = fs::read(path)?;
            ensure!(
                old.trim_ascii().is_empty() || old.starts_with(FIRST_LINE.as_bytes()),
                "it holds something that Linarite did not write; name another file"
            );
        }
        // Or it would keep its permissions.
        fs::remove_file(path).ok();
        Ok(SystemFiles.open(path, readers)?.append(&[FIRST_LINE.as_bytes(), &text].concat())?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// What to assign in production.
pub(super) fn report(needs: &[Need]) -> String {
    if needs.is_empty() {
        return "linarite: no request to this emulator used the managed identity. A key passes all \
                roles; the pytest fixture and start() check and list roles on emulators of their own\n"
            .into();
    }
    let (mut roles, mut beyond) = (String::new(), String::new());
    for Need { role, operations } in needs {
        let operations = operations.iter().join(", ");
        match role {
            Some(role) => roles = format!("{roles}  --role \"{role}\"  for {operations}\n"),
            None => beyond = format!("linarite: no built-in data role allows {operations}\n"),
        }
    }
    let heading = if roles.is_empty() { "" } else { "linarite: the least roles for this run:\n" };
    format!("{heading}{roles}{beyond}")
}
