//! Certificates for HTTPS: from PEM or PFX files, or made on the spot.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use rustls::{
    CertificateError, InconsistentKeys,
    client::verify_server_name,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use tokio_rustls::TlsAcceptor;

use crate::world::files::{FileSystem, Readers, SystemFiles};

const NAMES: [&str; 6] =
    ["localhost", "127.0.0.1", "::1", "*.queue.localhost", "*.blob.localhost", "*.table.localhost"];
/// Apple's systems refuse a server certificate that lasts longer than 825 days.
const LIFETIME: Duration = Duration::from_hours(820 * 24);
const RENEW_AFTER: Duration = Duration::from_hours(790 * 24);
/// Allows for a client whose clock is behind.
const BACKDATING: Duration = Duration::from_hours(24);

/// Has no `Debug`, which would show the password.
#[derive(Clone)]
pub(crate) enum Source {
    Pem { certificate: PathBuf, key: PathBuf },
    Pfx { file: PathBuf, password: String },
    SelfSigned,
}

pub(super) struct Tls {
    pub(super) acceptor: TlsAcceptor,
    /// Its PEM file, unless it came in a PFX.
    pub(super) certificate: Option<PathBuf>,
    pub(super) is_own: bool,
    pub(super) chain: Vec<CertificateDer<'static>>,
    /// Deletes our own file in the end, if there is no data folder to keep it in.
    _scratch: Option<tempfile::TempPath>,
}

type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

impl Source {
    /// A certificate of our own is also for `public_host`.
    pub(super) fn load(&self, folder: Option<&Path>, public_host: Option<&str>) -> Result<Tls> {
        let (mut pem_file, mut scratch) = (None, None);
        let (chain, key) = match (self, folder) {
            (Self::Pem { certificate, key }, _) => {
                pem_file = Some(std::path::absolute(certificate)?);
                read_pem(certificate, key)?
            }
            (Self::Pfx { file, password }, _) => read_pfx(file, password)?,
            (Self::SelfSigned, Some(folder)) => {
                let certificate =
                    pem_file.insert(std::path::absolute(folder.join("tls-certificate.pem"))?);
                reuse_or_make(certificate, &folder.join("tls-key.pem"), public_host)?
            }
            (Self::SelfSigned, None) => {
                let (certificate, key) = make(public_host)?;
                let file = tempfile::Builder::new().prefix("linarite-").suffix(".pem").tempfile();
                let file = file.and_then(|mut file| {
                    file.write_all(certificate.pem().as_bytes()).map(|()| file)
                });
                let file = file.context("cannot save the certificate in a temporary file")?;
                pem_file = Some(scratch.insert(file.into_temp_path()).to_path_buf());
                (vec![certificate.into()], key.into())
            }
        };
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but needs no CMake to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let identity = SingleCertAndKey::from(pair(chain.clone(), key, &provider)?);
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(identity));
        Ok(Tls {
            acceptor: Arc::new(config).into(),
            certificate: pem_file,
            is_own: matches!(self, Self::SelfSigned),
            chain,
            _scratch: scratch,
        })
    }
}

fn pair(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
    provider: &CryptoProvider,
) -> Result<CertifiedKey> {
    let key = provider.key_provider.load_private_key(key).map_err(|_| {
        anyhow!(
            "the private key must be RSA of 2048 to 4096 bits, EC on P-256 or P-384, or Ed25519"
        )
    })?;
    let pair = CertifiedKey::new(chain, key);
    match pair.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
            bail!("the private key does not belong to the first certificate in the file")
        }
        Err(rustls::Error::InvalidCertificate(CertificateError::BadEncoding)) => {
            bail!("the certificate is damaged")
        }
        // rustls cannot read the X.509 version 1 that `openssl x509 -req` makes, but can serve it.
        _ => Ok(pair),
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_pem(certificate: &Path, key: &Path) -> Result<Identity> {
    let pem = |path| {
        let mut text = Vec::new();
        std::io::copy(&mut encoding_rs_io::DecodeReaderBytes::new(&read(path)?[..]), &mut text)?;
        anyhow::Ok(text)
    };
    let chain: Vec<_> = (CertificateDer::pem_slice_iter(&pem(certificate)?)
        .collect::<Result<_, _>>())
    .map_err(|_| anyhow!("{} is damaged PEM", certificate.display()))?;
    ensure!(
        !chain.is_empty(),
        "{} holds no PEM certificate; a PFX file goes with --pwd, not --key",
        certificate.display()
    );
    // The parser's own error could quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&pem(key)?).map_err(|_| {
        anyhow!("{} holds no unencrypted PEM private key (PKCS#1, PKCS#8 or EC)", key.display())
    })?;
    Ok((chain, key))
}

#[cfg(feature = "pfx")]
fn read_pfx(file: &Path, password: &str) -> Result<Identity> {
    use p12_keystore::{KeyStore, Pkcs12ImportPolicy, error::Error};

    let name = file.display();
    let store = KeyStore::from_pkcs12(&read(file)?, password, Pkcs12ImportPolicy::Strict).map_err(
        |error| match error {
            Error::MacError(_) | Error::UnpadError => {
                anyhow!("the password in --pwd does not open {name}")
            }
            error => anyhow!(
                "{name} is not a readable PFX file ({error}); a PEM file goes with --key, not --pwd"
            ),
        },
    )?;
    let (_, entry) = store
        .private_key_chain()
        .with_context(|| format!("{name} holds no private key with a certificate"))?;
    let chain = entry.certs().iter().map(|certificate| certificate.as_der().to_vec().into());
    Ok((chain.collect(), PrivateKeyDer::Pkcs8(entry.key().as_der().to_vec().into())))
}

#[cfg(not(feature = "pfx"))]
fn read_pfx(file: &Path, _password: &str) -> Result<Identity> {
    bail!("cannot read {}: this build lacks the pfx feature; use PEM files", file.display())
}

fn make(public_host: Option<&str>) -> Result<(rcgen::Certificate, rcgen::KeyPair)> {
    let names: Vec<_> = NAMES.into_iter().chain(public_host).unique().map(String::from).collect();
    let mut parameters = rcgen::CertificateParams::new(names)?;
    parameters
        .distinguished_name
        .push(rcgen::DnType::CommonName, "Linarite development certificate");
    parameters.extended_key_usages.push(rcgen::ExtendedKeyUsagePurpose::ServerAuth);
    // It can sign nothing else, so trusting it gives away only these names.
    parameters.is_ca = rcgen::IsCa::ExplicitNoCa;
    parameters.use_authority_key_identifier_extension = true;
    let now = time::OffsetDateTime::now_utc();
    (parameters.not_before, parameters.not_after) = (now - BACKDATING, now + LIFETIME);
    let key = rcgen::KeyPair::generate()?;
    Ok((parameters.self_signed(&key)?, key))
}

fn is_for(certificate: &Path, host: &str) -> bool {
    let check = || {
        let der = CertificateDer::from_pem_file(certificate)?;
        anyhow::Ok(verify_server_name(&(&der).try_into()?, &host.try_into()?)?)
    };
    check().is_ok()
}

fn reuse_or_make(certificate: &Path, key: &Path, public_host: Option<&str>) -> Result<Identity> {
    let made = fs::metadata(certificate).and_then(|file| file.modified());
    let is_fresh = made.is_ok_and(|made| made.elapsed().unwrap_or_default() < RENEW_AFTER);
    if !key.exists() || !is_fresh || public_host.is_some_and(|host| !is_for(certificate, host)) {
        let (new_certificate, new_key) = make(public_host)?;
        let save = || {
            let new_key = draft(key, &new_key.serialize_pem(), Readers::Owner)?;
            let new_certificate = draft(certificate, &new_certificate.pem(), Readers::Anyone)?;
            // First out and last in, so that no crash leaves a certificate beside another's key.
            fs::remove_file(certificate).ok();
            new_key.persist(key)?;
            anyhow::Ok(new_certificate.persist(certificate)?)
        };
        save().with_context(|| format!("cannot save {}", certificate.display()))?;
    }
    read_pem(certificate, key)
        .with_context(|| format!("delete {} to have a new one made", certificate.display()))
}

/// A whole, synced file beside `path`, which is deleted unless it is renamed.
fn draft(path: &Path, text: &str, readers: Readers) -> Result<tempfile::TempPath> {
    let draft = tempfile::TempPath::try_from_path(path.with_extension("part"))?;
    // One that a crash left would pass on its content and permissions.
    fs::remove_file(&draft).ok();
    let file = SystemFiles.open(&draft, readers)?;
    file.append(text.as_bytes())?;
    file.sync()?;
    Ok(draft)
}
