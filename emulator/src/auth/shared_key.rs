//! The `SharedKey` and `SharedKeyLite` schemes, with the ways in which official SDKs stray.

use std::{borrow::Cow, time::Duration};

use hyper::header::HeaderValue;
use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::{Credentials, Request};
use crate::azure::{Code, CommonHeaders, Error, Query, ServiceKind, Timestamp};

/// Azure's limit on the age of a signed request.
const MAX_SKEW: Duration = Duration::from_mins(15);

/// One way in which a client's string to sign differs from Azure's documentation.
#[derive(Clone, Copy)]
enum Quirk {
    /// Rust 0.21, and older Go and Java.
    HeadersInByteOrder,
    /// Some .NET 12.x.
    HeadersIgnoringSymbols,
    /// The documentation folds blanks within a value, though no known SDK does.
    FoldedBlanks,
    /// JavaScript.
    LanguageBeforeEncoding,
    /// Python, JavaScript and Rust 0.21 sign `Date` beside `x-ms-date`.
    DateSigned,
    /// Versions up to 2014-02-14.
    ZeroLengthSigned,
    /// JavaScript drops a parameter that is empty or holds a bare `=`.
    OddParametersDropped,
    /// Python and JavaScript.
    PlusKept,
    /// The legacy .NET SDK.
    SecondaryStripped,
    /// Python's Table SDK signs first, and then puts the secondary in front of the path.
    SecondaryUnsigned,
}

/// A set, with a bit for each.
#[derive(Clone, Copy, Default)]
struct Quirks(u16);

impl Quirks {
    fn of(quirks: impl IntoIterator<Item = Quirk>) -> Self {
        Self(quirks.into_iter().fold(0, |bits, quirk| bits | 1 << quirk as u16))
    }

    fn has(self, quirk: Quirk) -> bool {
        self.0 & 1 << quirk as u16 != 0
    }
}

const QUIRKS: [Quirk; 10] = [
    Quirk::HeadersInByteOrder,
    Quirk::HeadersIgnoringSymbols,
    Quirk::FoldedBlanks,
    Quirk::LanguageBeforeEncoding,
    Quirk::DateSigned,
    Quirk::ZeroLengthSigned,
    Quirk::OddParametersDropped,
    Quirk::PlusKept,
    Quirk::SecondaryStripped,
    Quirk::SecondaryUnsigned,
];

/// A wrong signature is held against this much text, with the fewest quirks first. A request of
/// ordinary size gets every mix; the largest still gets as many as one SDK's four quirks make.
const MAX_RESPELLED_BYTES: usize = 256 * 1024;
const MIN_RESPELLINGS: usize = 15;

/// What a `SharedKey` signature covers.
pub(crate) struct Signed<'a> {
    pub(crate) service: ServiceKind,
    pub(crate) lite: bool,
    pub(crate) account: &'a str,
    pub(crate) method: &'a str,
    /// Still percent-encoded.
    pub(crate) path: &'a str,
    pub(crate) query: &'a Query<'a>,
    pub(crate) headers: &'a CommonHeaders<'a>,
}

impl Signed<'_> {
    pub(crate) fn string_to_sign(&self) -> Vec<u8> {
        self.spell(Quirks::default())
    }

    fn spell(&self, quirks: Quirks) -> Vec<u8> {
        let mut text = Vec::with_capacity(512);
        let is_brief = self.service == ServiceKind::Table;
        if is_brief {
            self.spell_briefly(&mut text);
        } else {
            text.extend_from_slice(self.method.as_bytes());
            text.push(b'\n');
            self.spell_headers(&mut text, quirks);
        }
        text.push(b'/');
        text.extend_from_slice(self.account.as_bytes());
        if quirks.has(Quirk::SecondaryStripped) {
            let secondary = format!("/{}-secondary", self.account);
            text.extend(self.path.replacen(&secondary, &format!("/{}", self.account), 1).bytes());
        } else if quirks.has(Quirk::SecondaryUnsigned) && is_brief {
            let secondary = format!("/{}-secondary", self.account);
            text.extend(self.path.strip_prefix(&secondary).unwrap_or(self.path).bytes());
        } else {
            text.extend_from_slice(self.path.as_bytes());
        }
        if !self.lite && !is_brief {
            self.spell_query(&mut text, quirks);
        } else if let Some(comp) = self.query.get("comp") {
            text.extend(format!("?comp={comp}").bytes());
        }
        text
    }

    /// Table signs no `x-ms-` header but the date, and its lite scheme nothing else.
    fn spell_briefly(&self, text: &mut Vec<u8>) {
        let [md5, content_type, date] =
            [0, 1, 2].map(|after| self.headers.standard[CommonHeaders::MD5 + after]);
        let [md5, content_type, date] = [md5, content_type, self.headers.ms_date.or(date)]
            .map(|value| value.map_or(&b""[..], HeaderValue::as_bytes));
        let lines = [self.method.as_bytes(), md5, content_type, date];
        for line in if self.lite { &lines[3..] } else { &lines } {
            text.extend_from_slice(line);
            text.push(b'\n');
        }
    }

    fn spell_headers(&self, text: &mut Vec<u8>, quirks: Quirks) {
        const LENGTH: usize = CommonHeaders::LENGTH;
        const DATE: usize = CommonHeaders::DATE;
        let mut standard = self.headers.standard;
        if !quirks.has(Quirk::ZeroLengthSigned) {
            standard[LENGTH].take_if(|length| length.as_bytes() == b"0");
        }
        if self.headers.ms_date.is_some() && !quirks.has(Quirk::DateSigned) {
            standard[DATE] = None;
        }
        if quirks.has(Quirk::LanguageBeforeEncoding) {
            standard.swap(0, 1);
        }
        for value in if self.lite { &standard[CommonHeaders::MD5..=DATE] } else { &standard } {
            if let Some(value) = value {
                text.extend_from_slice(value.as_bytes());
            }
            text.push(b'\n');
        }

        let mut custom = Cow::Borrowed(&self.headers.custom[..]);
        if quirks.has(Quirk::HeadersInByteOrder) {
            custom.to_mut().sort_by_key(|(name, _)| *name);
        } else if quirks.has(Quirk::HeadersIgnoringSymbols) {
            let letters = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "");
            custom.to_mut().sort_by_cached_key(|(name, _)| letters(name));
        }
        for (index, &(name, value)) in custom.iter().enumerate() {
            let value = value.as_bytes();
            if index > 0 && custom[index - 1].0 == name {
                text.pop();
                text.push(b',');
            } else {
                text.extend_from_slice(name.as_bytes());
                text.push(b':');
            }
            if quirks.has(Quirk::FoldedBlanks) {
                text.extend(String::from_utf8_lossy(value).split_whitespace().join(" ").bytes());
            } else {
                text.extend_from_slice(value);
            }
            text.push(b'\n');
        }
    }

    fn spell_query(&self, text: &mut Vec<u8>, quirks: Quirks) {
        if self.query.pairs().is_empty() {
            return;
        }
        let mut pairs = Vec::with_capacity(self.query.pairs().len());
        for pair in self.query.pairs() {
            let raw_value = || pair.raw.split_once('=').map_or("", |(_, value)| value);
            if quirks.has(Quirk::OddParametersDropped)
                && (pair.value.is_empty() || raw_value().contains('='))
            {
                continue;
            }
            let value = if quirks.has(Quirk::PlusKept) {
                percent_decode_str(raw_value()).decode_utf8_lossy()
            } else {
                Cow::Borrowed(&*pair.value)
            };
            pairs.push((&*pair.name, value));
        }
        pairs.sort_unstable();
        for (index, (name, value)) in pairs.iter().enumerate() {
            if index > 0 && pairs[index - 1].0 == *name {
                text.push(b',');
            } else {
                text.push(b'\n');
                text.extend_from_slice(name.as_bytes());
                text.push(b':');
            }
            text.extend_from_slice(value.as_bytes());
        }
    }
}

/// `credential` is what follows the scheme in the header: `ACCOUNT:SIGNATURE`.
pub(super) fn verify(
    request: &Request<'_>,
    account: &Credentials,
    lite: bool,
    credential: &[u8],
) -> Result<(), Error> {
    let name = account.name.as_str();
    let Some([b':', signature @ ..]) = credential.strip_prefix(name.as_bytes()) else {
        return Err(other_signer(&String::from_utf8_lossy(credential), name));
    };
    let (head, query) = (request.head, request.query);
    let (method, path, headers) = (head.method.as_str(), head.uri.path(), request.common);
    let signed = Signed {
        service: request.scheme.service,
        lite,
        account: name,
        method,
        path,
        query,
        headers,
    };
    let matches = |text: &[u8]| account.keys.iter().any(|key| key.signed(text, signature));
    let text = signed.spell(Quirks::default());
    if matches(&text) {
        return Ok(());
    }
    let telling = QUIRKS.into_iter().filter(|&quirk| signed.spell(Quirks::of([quirk])) != text);
    let mut mixes =
        telling.powerset().skip(1).take(MIN_RESPELLINGS.max(MAX_RESPELLED_BYTES / text.len()));
    if mixes.any(|quirks| matches(&signed.spell(Quirks::of(quirks)))) {
        return Ok(());
    }
    let used =
        format!("Server used following string to sign: '{}'.", String::from_utf8_lossy(&text));
    let detail = format!(
        "The MAC signature found in the HTTP request '{}' is not the same as any \
         computed signature. {used}",
        String::from_utf8_lossy(signature)
    );
    let why = format!("The signature matches no key of the account. {used}");
    Err(Error::new(Code::AuthenticationFailed, why).with("AuthenticationErrorDetail", detail))
}

fn other_signer(credential: &str, account: &str) -> Error {
    let Some((name, _)) = credential.split_once(':') else {
        let why = "The Authorization header must be 'SharedKey ACCOUNT:SIGNATURE'.";
        return Error::denied(Code::InvalidAuthenticationInfo, why);
    };
    let why = format!("The request is signed as {name:.64}, but its URL names {account}.");
    Error::denied(Code::AuthenticationFailed, why)
}

/// A date is required, but only strict mode looks at it, because tests freeze clocks.
pub(super) fn check_date(request: &Request<'_>, strict_at: Option<Timestamp>) -> Result<(), Error> {
    let refuse = |why: String| Err(Error::denied(Code::AuthenticationFailed, why));
    let dates = [request.common.ms_date, request.common.standard[CommonHeaders::DATE]];
    let Some(date) = dates.into_iter().flatten().find(|date| date.as_bytes().is_ascii()) else {
        return refuse("Request date header not specified".into());
    };
    let Some(now) = strict_at else { return Ok(()) };
    let text = String::from_utf8_lossy(date.as_bytes());
    match Timestamp::parse_http(&text) {
        None => refuse(format!("The Date header in the request is incorrect: '{text}'")),
        Some(date) if date < now - MAX_SKEW => {
            refuse(format!("Request date header too old: '{text}'"))
        }
        Some(date) if date > now + MAX_SKEW => {
            refuse(format!("Request date header too new: '{text}'"))
        }
        Some(_) => Ok(()),
    }
}
