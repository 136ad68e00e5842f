//! Bearer tokens that nobody signed.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

pub(crate) const TENANT: &str = "11111111-1111-4111-8111-111111111111";
pub(crate) const USER: &str = "22222222-2222-4222-8222-222222222222";

/// A token that is good from 2020 until 2100.
pub(crate) fn token() -> String {
    token_with("oid", USER)
}

/// The same with one claim changed, or with null left out.
pub(crate) fn token_with(name: &str, value: impl Into<Value>) -> String {
    let mut claims = json!({
        "aud": "https://storage.azure.com",
        "iss": format!("https://sts.windows.net/{TENANT}/"),
        "tid": TENANT,
        "oid": USER,
        "iat": 1_577_836_800_u64,
        "nbf": 1_577_836_800_u64,
        "exp": 4_102_444_800_u64,
    });
    claims[name] = value.into();
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let parts = [r#"{"alg":"RS256","typ":"JWT"}"#, &claims.to_string(), "nobody signed this token"];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}
