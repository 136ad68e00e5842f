//! Account keys, which sign and verify but never show themselves.

use std::{fmt, str::FromStr};

use base64::prelude::*;
use base64_simd::AsOut;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

pub(crate) const DEVELOPMENT_ACCOUNT: &str = "devstoreaccount1";
/// The published key that every Azure Storage SDK ships with.
const PUBLIC_KEY: &str =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

const MAX_KEY_CHARS: usize = 4096;

#[derive(Clone)]
pub(crate) struct Key {
    base64: String,
    /// Keyed once, which saves two of the six or so hash rounds of a signature.
    mac: Hmac<Sha256>,
}

impl Key {
    pub(crate) fn public() -> Self {
        PUBLIC_KEY.parse().expect("the public key is base64")
    }

    /// Takes a key that was accepted earlier, perhaps under other limits.
    pub(crate) fn from_stored(base64: &str) -> Result<Self, &'static str> {
        let bytes = BASE64_STANDARD.decode(base64).or(Err("the key is not valid base64"))?;
        if bytes.is_empty() {
            return Err("the key is empty");
        }
        let mac = Hmac::new_from_slice(&bytes).expect("HMAC takes a key of any length");
        Ok(Self { base64: base64.into(), mac })
    }

    pub(crate) fn is_public(&self) -> bool {
        self.base64 == PUBLIC_KEY
    }

    /// The key in base64, for the few places that must hand it on or store it.
    pub(crate) fn reveal(&self) -> &str {
        &self.base64
    }

    pub(crate) fn sign(&self, text: &[u8]) -> String {
        BASE64_STANDARD.encode(self.mac.clone().chain_update(text).finalize().into_bytes())
    }

    /// Compares in constant time.
    pub(crate) fn signed(&self, text: &[u8], signature: &[u8]) -> bool {
        let (hash, mut own) = (self.mac.clone().chain_update(text).finalize(), [0; 44]);
        let own = base64_simd::STANDARD.encode(hash.as_bytes(), own[..].as_out());
        let differences = own.iter().zip(signature).fold(0, |all, (own, sent)| all | own ^ sent);
        own.len() == signature.len() && differences.ct_eq(&0).into()
    }
}

impl FromStr for Key {
    type Err = &'static str;

    fn from_str(base64: &str) -> Result<Self, Self::Err> {
        if base64.len() > MAX_KEY_CHARS {
            return Err("the key is over 4096 characters; Azure's have 88");
        }
        Self::from_stored(base64)
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.base64.as_bytes().ct_eq(other.base64.as_bytes()).into()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.is_public() { "Key(public)" } else { "Key(private)" })
    }
}

/// An account's name and its one or two keys.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Credentials {
    pub(crate) name: String,
    pub(crate) keys: Vec<Key>,
}

impl Credentials {
    pub(crate) fn development() -> Self {
        Self { name: DEVELOPMENT_ACCOUNT.into(), keys: vec![Key::public()] }
    }

    /// Takes any name that fits in a URL, as Azurite does; Azure's own rule is narrower.
    pub(crate) fn new(name: &str, keys: Vec<Key>) -> Result<Self, &'static str> {
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !Self::fits_in_url(name) {
            Err(
                "the account name must start with a letter or digit and hold only those, -, _ and .",
            )
        } else if name.ends_with("-secondary") {
            Err("the account name must not end in -secondary")
        } else {
            Ok(Self { name: name.into(), keys })
        }
    }

    /// Azure's own rule, which an account that is made at run time must follow.
    pub(crate) fn check_azure_name(name: &str) -> Result<(), &'static str> {
        let fits = (3..=24).contains(&name.len())
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
        if fits { Ok(()) } else { Err("a name has 3 to 24 lower-case letters and digits") }
    }

    /// Whether an account's name holds only letters, digits, `-`, `_` and `.`.
    pub(crate) fn fits_in_url(name: &str) -> bool {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    }

    /// Reads `name:key1[:key2];...`. Errors give an entry's number, as its text may be a key.
    pub(crate) fn from_azurite_list(list: &str) -> Result<Vec<Self>, String> {
        let read = |entry: &str| match entry.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [name, ref keys @ ..] if (1..=2).contains(&keys.len()) => {
                Self::new(name, keys.iter().map(|key| key.parse()).collect::<Result<_, _>>()?)
            }
            _ => Err("expected name:key or name:key1:key2"),
        };
        let entries = unquote(list).split(';').filter(|entry| !entry.trim().is_empty());
        (entries.zip(1..))
            .map(|(entry, number)| read(entry).map_err(|why| format!("entry {number}: {why}")))
            .collect()
    }

    pub(crate) fn is_public(&self) -> bool {
        self.keys.iter().all(Key::is_public)
    }

    pub(crate) fn connection_string(&self, origins: &Origins) -> String {
        self.spell(origins, self.keys[0].reveal())
    }

    /// The same with a placeholder for a private key, fit for a log or a page.
    pub(crate) fn public_connection_string(&self, origins: &Origins) -> String {
        self.spell(origins, if self.keys[0].is_public() { PUBLIC_KEY } else { "<your key>" })
    }

    fn spell(&self, Origins { blob, queue, table }: &Origins, key: &str) -> String {
        let (name, scheme) = (&self.name, queue.split(':').next().unwrap_or(""));
        format!(
            "DefaultEndpointsProtocol={scheme};AccountName={name};AccountKey={key};\
             BlobEndpoint={blob}/{name};QueueEndpoint={queue}/{name};TableEndpoint={table}/{name};"
        )
    }
}

/// The scheme, host and port of each service. A connection string names all three, served or not,
/// because an SDK aims at the real Azure for any that it lacks.
#[derive(Clone)]
pub(crate) struct Origins {
    pub(crate) blob: String,
    pub(crate) queue: String,
    pub(crate) table: String,
}

/// Strips blanks, and the quotes that `.env` files and Compose leave around a value.
pub(super) fn unquote(text: &str) -> &str {
    let text = text.trim();
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).map_or(text, str::trim)
}
