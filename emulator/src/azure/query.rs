//! A request's query string, decoded once.

use std::borrow::Cow;

use itertools::Itertools;

pub(crate) struct Query<'a>(Vec<Pair<'a>>);

pub(crate) struct Pair<'a> {
    /// In lower case, since Azure ignores the case of names.
    pub(crate) name: Cow<'a, str>,
    pub(crate) value: Cow<'a, str>,
    /// `name=value` as it was sent.
    pub(crate) raw: &'a str,
}

impl<'a> Query<'a> {
    #[inline]
    pub(crate) fn parse(query: &'a str) -> Self {
        if query.is_empty() {
            return Self(Vec::new());
        }
        let pairs = query.split('&').filter_map(|raw| {
            let (mut name, value) = form_urlencoded::parse(raw.as_bytes()).next()?;
            if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
                name.to_mut().make_ascii_lowercase();
            }
            Some(Pair { name, value, raw })
        });
        Self(pairs.collect())
    }

    #[inline]
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|pair| pair.name == name).map(|pair| &*pair.value)
    }

    pub(crate) fn pairs(&self) -> &[Pair<'a>] {
        &self.0
    }

    /// The query as it was sent, less the signature of a SAS. A careless client may have
    /// encoded or glued that to another parameter, so this looks inside each.
    pub(crate) fn redacted(&self) -> String {
        let mut shown = self.0.iter().map(|Pair { name, value, raw }| {
            if name.ends_with("sig") || name.contains("sig=") || value.contains("sig=") {
                Cow::Owned(format!("{}=REDACTED", raw.split(['=', '%']).next().unwrap_or("")))
            } else {
                Cow::Borrowed(*raw)
            }
        });
        shown.join("&")
    }
}

/// Cuts a path short of any SAS signature, which a client that garbles the `?` leaves in it.
pub(crate) fn without_signature(path: &str) -> &str {
    let signature = ["sig=", "sig%3"].into_iter().filter_map(|start| path.find(start)).min();
    &path[..signature.unwrap_or(path.len())]
}
