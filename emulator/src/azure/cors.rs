//! Cross-origin requests under an account's CORS rules.

use hyper::{
    HeaderMap, Method,
    header::{self as name, HeaderValue},
};
use itertools::Itertools;

use super::{Code, CorsRule, Error, header, properties::entries};

fn allows_any_origin(rule: &CorsRule) -> bool {
    entries(&rule.allowed_origins).any(|allowed| allowed == "*")
}

fn allows_origin(rule: &CorsRule, origin: &str) -> bool {
    entries(&rule.allowed_origins).any(|allowed| match allowed.split_once("*.") {
        Some((scheme, domain)) => (origin.strip_prefix(scheme))
            .and_then(|host| host.strip_suffix(domain))
            .is_some_and(|subdomain| subdomain.ends_with('.')),
        None => allowed == origin,
    })
}

/// The first rule that fits origin and method, which is final. Only `*` fits no origin.
pub(crate) fn matching_rule<'a>(
    rules: &'a [CorsRule],
    origin: Option<&str>,
    method: &str,
) -> Option<&'a CorsRule> {
    rules.iter().find(|rule| {
        entries(&rule.allowed_methods).any(|allowed| allowed.eq_ignore_ascii_case(method))
            && (allows_any_origin(rule) || origin.is_some_and(|origin| allows_origin(rule, origin)))
    })
}

/// Whether a browser sent this request for a page of another site.
pub(crate) fn is_cross_site(request: &HeaderMap) -> bool {
    if let Some(site) = header(request, "sec-fetch-site") {
        return site == "cross-site";
    }
    // Over plain HTTP, browsers send that header only to localhost and loopback addresses, not
    // to a name that merely resolves to one.
    let is_browser =
        header(request, name::USER_AGENT).is_some_and(|agent| agent.starts_with("Mozilla/"));
    let is_foreign = |origin: &str| {
        origin.split_once("://").map(|(_, host)| host) != header(request, name::HOST)
    };
    is_browser && header(request, name::ORIGIN).is_some_and(is_foreign)
}

fn covers(patterns: &str, name: &str) -> bool {
    entries(patterns).any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => {
            name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        }
        None => pattern.eq_ignore_ascii_case(name),
    })
}

/// The headers of a successful preflight response.
pub(crate) fn preflight(rules: &[CorsRule], request: &HeaderMap) -> Result<HeaderMap, Error> {
    let explain = |code, why: String| Error::new(code, why.clone()).with("MessageDetails", why);
    let refuse = |why| explain(Code::CorsPreflightFailure, why);
    let required = |name| {
        let why = || format!("a preflight request needs the {name} header");
        header(request, name).ok_or_else(|| explain(Code::MissingCorsHeader, why()))
    };
    let (origin, method) = (required("Origin")?, required("Access-Control-Request-Method")?);
    let rule = matching_rule(rules, Some(origin), method).ok_or_else(|| {
        refuse(format!("no CORS rule of the account allows {method} from {origin}"))
    })?;
    let asked = header(request, name::ACCESS_CONTROL_REQUEST_HEADERS).unwrap_or("");
    if let Some(name) = entries(asked).find(|name| !covers(&rule.allowed_headers, name)) {
        let why = format!("the first CORS rule for {method} from {origin} lacks the header {name}");
        return Err(refuse(why));
    }
    let mut response = HeaderMap::new();
    for (from, to) in [
        (name::ORIGIN, name::ACCESS_CONTROL_ALLOW_ORIGIN),
        (name::ACCESS_CONTROL_REQUEST_METHOD, name::ACCESS_CONTROL_ALLOW_METHODS),
        (name::ACCESS_CONTROL_REQUEST_HEADERS, name::ACCESS_CONTROL_ALLOW_HEADERS),
    ] {
        response.extend(request.get(from).map(|value| (to, value.clone())));
    }
    response.insert(name::ACCESS_CONTROL_MAX_AGE, rule.max_age_in_seconds.into());
    response.insert(name::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
    Ok(response)
}

/// Adds the CORS headers to the finished response of an actual request.
pub(crate) fn decorate(
    rules: &[CorsRule],
    method: &Method,
    origin: Option<&HeaderValue>,
    response: &mut HeaderMap,
) {
    if rules.is_empty() {
        return;
    }
    let cacheable = method == Method::GET || method == Method::HEAD;
    let rule =
        matching_rule(rules, origin.and_then(|origin| origin.to_str().ok()), method.as_str())
            .filter(|_| origin.is_some() || cacheable);
    if let Some(rule) = rule {
        // `date` is added after this.
        let names = response.keys().map(name::HeaderName::as_str).chain(["date"]);
        let exposed = names.filter(|name| covers(&rule.exposed_headers, name)).join(",");
        if let Some(exposed) = HeaderValue::try_from(exposed).ok().filter(|list| !list.is_empty()) {
            response.insert(name::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
        }
        if let Some(origin) = origin.filter(|_| !allows_any_origin(rule)) {
            response.insert(name::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
            response
                .insert(name::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
        } else {
            response.insert(name::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        }
    }
    if cacheable && !rule.is_some_and(allows_any_origin) {
        response.insert(name::VARY, HeaderValue::from_static("Origin"));
    }
}
