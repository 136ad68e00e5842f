//! Connection strings, read as leniently as any SDK reads them.

use std::{collections::HashMap, str::FromStr};

use super::{Credentials, DEVELOPMENT_ACCOUNT, Key, unquote};

/// Has no `Debug`, which would show a SAS.
#[derive(Clone)]
pub(crate) struct ConnectionString {
    pub(crate) account: Option<String>,
    pub(crate) key: Option<Key>,
}

impl ConnectionString {
    pub(crate) fn credentials(&self) -> Result<Credentials, &'static str> {
        let name = self.account.as_ref().ok_or("there is no AccountName")?;
        Credentials::new(name, vec![self.key.clone().ok_or("there is no AccountKey")?])
    }
}

/// Errors quote no part of the text, since any part may be a key.
impl FromStr for ConnectionString {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut settings = HashMap::new();
        for (part, number) in unquote(text).split(';').map(str::trim).zip(1..) {
            match part.split_once('=') {
                Some((name, value)) => settings.insert(name.trim().to_lowercase(), unquote(value)),
                None if part.is_empty() => continue,
                None => return Err(format!("part {number} is not Name=Value")),
            };
        }
        let get = |name: &str| settings.get(name).copied();
        if get("usedevelopmentstorage").is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            return Ok(Self {
                account: Some(DEVELOPMENT_ACCOUNT.into()),
                key: Some(Key::public()),
            });
        }
        let key = get("accountkey").map(str::parse).transpose();
        Ok(Self {
            account: get("accountname").map(str::to_owned),
            key: key.map_err(|why| format!("AccountKey: {why}"))?,
        })
    }
}
