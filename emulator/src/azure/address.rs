//! Which account a URL names, by its path or by its host.

use super::cut;

/// A URL, split into the account and what lies below it.
pub(crate) struct Address<'a> {
    pub(crate) account: &'a str,
    pub(crate) secondary: bool,
    /// The part of the path that names the account; empty if the host does.
    pub(crate) root: &'a str,
    pub(crate) resource: &'a str,
}

impl<'a> Address<'a> {
    /// Takes the account from the path.
    pub(crate) fn in_path(path: &'a str) -> Self {
        let rest = path.strip_prefix('/').unwrap_or(path);
        let name = &rest[..memchr::memchr(b'/', rest.as_bytes()).unwrap_or(rest.len())];
        let (root, resource) = path.split_at(name.len() + usize::from(path.starts_with('/')));
        let mut address = Self::named(name, root, resource);
        // Python turns to the secondary by swapping the host for `HOST/ACCOUNT-secondary`, which
        // leaves the primary's name behind that. A queue may have this name too.
        if address.secondary
            && let Some(rest) = resource.strip_prefix(&format!("/{}/", address.account))
            && rest.split('/').next() != Some("messages")
        {
            address.resource = rest;
        }
        address
    }

    /// Takes the account from the host's first label, unless the host cannot name one. It is
    /// for the caller to fall back on [`Self::in_path`] if there is no such account.
    pub(crate) fn in_host(host: &'a [u8], path: &'a str) -> Option<Self> {
        let name = host.split(|&byte| byte == b':').next()?;
        if name.last()?.is_ascii_digit() && name.contains(&b'.') || !name.is_ascii() {
            return None;
        }
        let name = str::from_utf8(name).ok()?;
        let (label, domain) = cut(name, b'.').unwrap_or((name, ""));
        let label = label.trim_end_matches("-ipv6").trim_end_matches("-dualstack");
        let address = Self::named(label, "", path);
        // A Compose service may well be named after the account that its URLs start with.
        (!domain.is_empty() || Self::in_path(path).account != address.account).then_some(address)
    }

    fn named(name: &'a str, root: &'a str, resource: &'a str) -> Self {
        let primary = name.strip_suffix("-secondary");
        Self { account: primary.unwrap_or(name), secondary: primary.is_some(), root, resource }
    }
}
