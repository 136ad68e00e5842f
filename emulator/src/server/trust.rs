//! Files of certificates that make a client trust this server beside all that it trusted before.
//!
//! Each variable names one file, and most replace the client's usual roots, so each gets a new file
//! with what the old one held.

use std::{env, fmt::Write as _, fs, path::Path};

use anyhow::{Context, Result};
use base64::prelude::*;
use itertools::Itertools;
use rustls::pki_types::CertificateDer;

type Certificates = Vec<CertificateDer<'static>>;

/// What the file or folder in a variable holds, if anything.
fn named_by(variable: &str) -> Option<Certificates> {
    let path = env::var_os(variable).filter(|path| !path.is_empty())?;
    let (shown, path) = (path.display(), Some(Path::new(&path)));
    let (file, folder) = (path.filter(|path| !path.is_dir()), path.filter(|path| path.is_dir()));
    let certificates = rustls_native_certs::load_certs_from_paths(file, folder).certs;
    if certificates.is_empty() {
        // Most often it names the file of an emulator that has stopped.
        log::warn!("{variable} is taken as not set, since {shown} holds no certificate");
        return None;
    }
    Some(certificates)
}

/// The system's, and Mozilla's, which Python's Requests brings along.
fn usual_roots() -> Certificates {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    roots.extend_from_slice(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    roots
}

/// Writes the files into `folder`, and gives each variable with its file's path.
pub(super) fn write_bundles(
    folder: &Path,
    own: &[CertificateDer<'static>],
) -> Result<Vec<(&'static str, String)>> {
    let (usual, for_curl) = (usual_roots(), named_by("CURL_CA_BUNDLE"));
    let for_requests = named_by("REQUESTS_CA_BUNDLE").or_else(|| for_curl.clone());
    let bundles = [
        (
            "SSL_CERT_FILE",
            "openssl",
            Some(named_by("SSL_CERT_FILE").unwrap_or_else(|| usual.clone())),
        ),
        ("REQUESTS_CA_BUNDLE", "requests", Some(for_requests.unwrap_or(usual))),
        ("NODE_EXTRA_CA_CERTS", "node", Some(named_by("NODE_EXTRA_CA_CERTS").unwrap_or_default())),
        // Without it, curl follows the first.
        ("CURL_CA_BUNDLE", "curl", for_curl),
    ];
    let mut variables = Vec::new();
    for (variable, client, before) in bundles {
        let Some(before) = before else { continue };
        let path = std::path::absolute(folder.join(format!("trusted-by-{client}.pem")))?;
        fs::write(&path, pem(own.iter().chain(&before)))
            .with_context(|| format!("cannot write {}", path.display()))?;
        variables.push((variable, path.to_string_lossy().into_owned()));
    }
    Ok(variables)
}

fn pem<'a>(certificates: impl Iterator<Item = &'a CertificateDer<'static>>) -> String {
    let mut text = String::new();
    for certificate in certificates.unique() {
        let lines = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line)).join("\n");
        writeln!(text, "-----BEGIN CERTIFICATE-----\n{lines}\n-----END CERTIFICATE-----")
            .expect("a string takes any text");
    }
    text
}
