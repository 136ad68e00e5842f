//! The XML bodies of requests, as checked values.

use std::str::FromStr;

use itertools::Itertools;

use super::{
    Code, Error,
    xml::{Element, invalid_document},
};
use crate::queue::{
    CorsRule, Logging, MAX_TEXT_BYTES, Metrics, Policy, ServiceProperties, Timestamp, entries,
    forbidden_char,
};

/// The limit that Azure names for a body far beyond any message.
const AZURE_BODY_LIMIT: usize = 131_584;

/// The ways in which SDKs start a body.
const DECLARATIONS: [&str; 4] = [
    "\u{FEFF}<?xml version=\"1.0\" encoding=\"utf-8\"?>",
    "<?xml version='1.0' encoding='utf-8'?>",
    r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#,
    "<?xml version='1.0' encoding='UTF-8'?>",
];

/// The refusal of a body of `length` bytes, or of the text in it.
pub(crate) fn too_large(length: usize, why: String) -> Error {
    let limit = if length > AZURE_BODY_LIMIT { AZURE_BODY_LIMIT } else { MAX_TEXT_BYTES };
    Error::new(Code::RequestBodyTooLarge, why).with("MaxLimit", limit.to_string())
}

pub(crate) fn bad_value(name: &'static str, value: &str, why: String) -> Error {
    Error::new(Code::InvalidXmlNodeValue, why).with("XmlNodeName", name).with("XmlNodeValue", value)
}

fn value<T: FromStr>(parent: &Element<'_>, name: &'static str) -> Result<T, Error> {
    let text = parent.required(name)?.text.trim();
    // .NET writes `True` and `False`.
    let value = text.to_ascii_lowercase().parse();
    value.map_err(|_| bad_value(name, text, format!("{name} cannot be {text:?}")))
}

fn time(parent: &Element<'_>, name: &'static str) -> Result<Option<Timestamp>, Error> {
    let read =
        |text: &str| Timestamp::try_from(text.to_owned()).map_err(|why| bad_value(name, text, why));
    parent.value_of(name).map(read).transpose()
}

/// The text of a body that is spelt as SDKs do and has nothing to unescape, which is most.
fn plain_message_text(body: &[u8]) -> Option<&str> {
    let declared = DECLARATIONS.iter().find_map(|line| body.strip_prefix(line.as_bytes()));
    let text = (declared.map_or(body, |rest| rest.strip_prefix(b"\n").unwrap_or(rest)))
        .strip_prefix(b"<QueueMessage><MessageText>")?
        .strip_suffix(b"</MessageText></QueueMessage>")?;
    let plain = text.len() <= MAX_TEXT_BYTES && memchr::memchr2(b'<', b'&', text).is_none();
    str::from_utf8(text).ok().filter(|text| plain && forbidden_char(text).is_none())
}

pub(crate) fn message_text(body: &[u8]) -> Result<Box<str>, Error> {
    if let Some(text) = plain_message_text(body) {
        return Ok(text.into());
    }
    let root = Element::parse(body, "QueueMessage")?;
    if let [_, second, ..] = &root.children[..] {
        return Err(second.refuse("QueueMessage must hold one MessageText and nothing else"));
    }
    // Dropping unescaped markup would silently lose part of the message.
    let text = &root.required("MessageText")?.only(&[])?.text;
    if text.len() > MAX_TEXT_BYTES {
        let why = format!("the text has {} bytes; the limit is {MAX_TEXT_BYTES}", text.len());
        return Err(too_large(body.len(), why));
    }
    Ok(Box::from(&**text))
}

pub(crate) fn policies(body: &[u8]) -> Result<Vec<Policy>, Error> {
    if body.is_empty() {
        return Ok(Vec::new());
    }
    let root = Element::parse(body, "SignedIdentifiers")?;
    let policies: Vec<_> =
        root.only(&["SignedIdentifier"])?.children.iter().map(policy).try_collect()?;
    Policy::check_all(&policies).map_err(|why| invalid_document((0, 0), "", why))?;
    Ok(policies)
}

fn policy(element: &Element<'_>) -> Result<Policy, Error> {
    let id = element.only(&["Id", "AccessPolicy"])?.value_of("Id").unwrap_or("").to_owned();
    Policy::check_id(&id).map_err(|reason| element.refuse(reason))?;
    let Some(access) = element.child("AccessPolicy") else {
        return Ok(Policy { id, ..Policy::default() });
    };
    access.only(&["Start", "Expiry", "Permission"])?;
    let permission = access.value_of("Permission").map(str::to_owned);
    Ok(Policy { id, start: time(access, "Start")?, expiry: time(access, "Expiry")?, permission })
}

/// Replaces the sections of `properties` that the body holds.
pub(crate) fn service_properties(
    body: &[u8],
    mut properties: ServiceProperties,
) -> Result<ServiceProperties, Error> {
    let root = Element::parse(body, "StorageServiceProperties")?;
    if root.children.is_empty() {
        return Err(root.refuse("StorageServiceProperties must hold at least one section"));
    }
    for section in &root.children {
        match section.name {
            "Logging" => properties.logging = logging(section)?,
            "HourMetrics" | "Metrics" => properties.hour_metrics = metrics(section)?,
            "MinuteMetrics" => properties.minute_metrics = metrics(section)?,
            "Cors" => {
                let rules = &section.only(&["CorsRule"])?.children;
                properties.cors = rules.iter().map(cors_rule).try_collect()?;
            }
            name => return Err(section.refuse(&format!("The queue service has no {name}"))),
        }
    }
    CorsRule::check_all(&properties.cors).map_err(|why| invalid_document((0, 0), "", why))?;
    Ok(properties)
}

fn retention_days(section: &Element<'_>) -> Result<Option<u16>, Error> {
    let Some(policy) = section.child("RetentionPolicy") else { return Ok(None) };
    if !value::<bool>(policy.only(&["Enabled", "Days"])?, "Enabled")? {
        return Ok(None);
    }
    let element = policy.required("Days")?;
    let days = ServiceProperties::check_days(value(policy, "Days")?);
    days.map(Some).map_err(|reason| element.refuse(reason))
}

fn logging(section: &Element<'_>) -> Result<Logging, Error> {
    section.only(&["Version", "Read", "Write", "Delete", "RetentionPolicy"])?;
    Ok(Logging {
        read: value(section, "Read")?,
        write: value(section, "Write")?,
        delete: value(section, "Delete")?,
        retention_days: retention_days(section)?,
    })
}

fn metrics(section: &Element<'_>) -> Result<Metrics, Error> {
    section.only(&["Version", "Enabled", "IncludeAPIs", "RetentionPolicy"])?;
    let enabled = value(section, "Enabled")?;
    let include_apis = enabled && value(section, "IncludeAPIs")?;
    Ok(Metrics { enabled, include_apis, retention_days: retention_days(section)? })
}

fn cors_rule(rule: &Element<'_>) -> Result<CorsRule, Error> {
    let list = |name: &'static str| {
        let text = &rule.required(name)?.text;
        CorsRule::check_list(name, text).map_err(|why| bad_value(name, text, why))?;
        // Azure keeps header prefixes apart, and returns them behind the whole names.
        let is_prefix = |entry: &&str| name.ends_with("Headers") && entry.ends_with('*');
        Ok::<_, Error>(entries(text).sorted_by_key(is_prefix).join(","))
    };
    Ok(CorsRule {
        allowed_origins: list("AllowedOrigins")?,
        allowed_methods: list("AllowedMethods")?,
        allowed_headers: list("AllowedHeaders")?,
        exposed_headers: list("ExposedHeaders")?,
        max_age_in_seconds: value(rule, "MaxAgeInSeconds")?,
    })
}

/// The body of Get User Delegation Key.
pub(crate) struct KeyInfo {
    pub(crate) start: Option<Timestamp>,
    pub(crate) expiry: Timestamp,
    pub(crate) delegated_tenant: Option<String>,
}

pub(crate) fn key_info(body: &[u8]) -> Result<KeyInfo, Error> {
    let root = Element::parse(body, "KeyInfo")?;
    root.only(&["Start", "Expiry", "DelegatedUserTid"])?;
    Ok(KeyInfo {
        start: time(&root, "Start")?,
        expiry: time(&root, "Expiry")?.ok_or_else(|| root.refuse("KeyInfo lacks an Expiry"))?,
        delegated_tenant: root.value_of("DelegatedUserTid").map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_reads_what_the_parser_reads() {
        let pieces = [
            "a",
            "é",
            " ",
            "\r\n",
            ">",
            "]]>",
            "<",
            "&",
            "&lt;",
            "\u{1}",
            "\u{FFFF}",
            "</MessageText>",
        ];
        let (mut random, mut shortcuts) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let text = (0..random.u8(..4)).map(|_| random.choice(pieces).unwrap()).join("");
            let start = random.choice(DECLARATIONS).filter(|_| random.bool()).unwrap_or("");
            let gap = random.choice(["", "\n"]).unwrap();
            let body = format!(
                "{start}{gap}<QueueMessage><MessageText>{text}</MessageText></QueueMessage>"
            );
            if let Some(plain) = plain_message_text(body.as_bytes()) {
                let parsed = Element::parse(body.as_bytes(), "QueueMessage").ok();
                assert_eq!(
                    parsed.as_ref().map(|root| &*root.children[0].text),
                    Some(plain),
                    "{body:?}"
                );
                shortcuts += 1;
            }
        }
        assert!(shortcuts > 500, "{shortcuts}");
    }
}
