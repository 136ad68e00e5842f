//! A custom handler's answer: its log lines, and the messages for each output binding.

use std::collections::BTreeMap;

use anyhow::Context;
use serde_json::value::RawValue;

/// The name of the binding that takes `ReturnValue`.
pub(super) const RETURN: &str = "$return";

/// Values stay as they were written, so that no key moves and no number is rounded.
type Object<'a> = BTreeMap<String, &'a RawValue>;

pub(super) struct Reply<'a> {
    pub(super) logs: Vec<String>,
    outputs: Object<'a>,
    returned: Option<&'a RawValue>,
}

/// A field that is not null, whatever the case of its name.
fn field<'a>(object: &Object<'a>, name: &str) -> Option<&'a RawValue> {
    let (_, value) = object.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    (value.get() != "null").then_some(value)
}

/// A string's content, or any other value's JSON.
fn text(value: &RawValue) -> String {
    serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
}

impl<'a> Reply<'a> {
    pub(super) fn parse(body: &'a [u8]) -> anyhow::Result<Self> {
        let reply: Object<'a> = serde_json::from_slice(body)
            .context("the handler must answer with a JSON object, if only {}")?;
        let part = |name, empty| field(&reply, name).map_or(empty, RawValue::get);
        let logs: Vec<&RawValue> = serde_json::from_str(part("Logs", "[]")).context("Logs")?;
        Ok(Self {
            logs: logs.into_iter().map(text).collect(),
            outputs: serde_json::from_str(part("Outputs", "{}")).context("Outputs")?,
            returned: field(&reply, "ReturnValue"),
        })
    }

    /// Unless the function `binds_return`, the fields of a returned object are outputs too.
    pub(super) fn messages(
        &self,
        binding: &str,
        binds_return: bool,
    ) -> anyhow::Result<Vec<String>> {
        let returned = match self.returned {
            returned if binds_return => returned.filter(|_| binding == RETURN),
            returned => {
                returned.and_then(|value| field(&serde_json::from_str(value.get()).ok()?, binding))
            }
        };
        let Some(value) = returned.or_else(|| field(&self.outputs, binding)) else {
            return Ok(Vec::new());
        };
        // The Functions host parses a string that looks like JSON, and treats it as that value.
        let value = text(value);
        match value.trim().as_bytes() {
            [b'[', .., b']'] => {
                let items: Vec<Option<&RawValue>> =
                    serde_json::from_str(&value).context("it is in [] but is no JSON")?;
                Ok(items.into_iter().flatten().map(text).collect())
            }
            [b'{', .., b'}'] => {
                serde_json::from_str::<&RawValue>(&value).context("it is in {} but is no JSON")?;
                Ok(vec![value])
            }
            _ => Ok(vec![value]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(reply: &str, binding: &str, binds_return: bool) -> anyhow::Result<Vec<String>> {
        Reply::parse(reply.as_bytes())?.messages(binding, binds_return)
    }

    #[test]
    fn each_kind_of_output_value_gives_its_messages() {
        for (value, expected) in [
            ("null", &[][..]),
            (r#""plain""#, &["plain"]),
            ("12345678901234567890123", &["12345678901234567890123"]),
            (r#"{"b":1,"a":2}"#, &[r#"{"b":1,"a":2}"#]),
            (r#"["x",null,{"n":1}]"#, &["x", r#"{"n":1}"#]),
            (r#""[\"x\", 2]""#, &["x", "2"]),
        ] {
            let reply = format!(r#"{{"outputs": {{"OUT": {value}}}, "Logs": null}}"#);
            assert_eq!(messages(&reply, "out", false).unwrap(), expected);
        }
    }

    #[test]
    fn the_return_value_feeds_its_binding_or_else_the_others() {
        let reply = r#"{"ReturnValue": {"out":"x"}}"#;
        assert_eq!(messages(reply, RETURN, true).unwrap(), [r#"{"out":"x"}"#]);
        assert_eq!(messages(reply, "out", true).unwrap(), [""; 0]);
        assert_eq!(messages(reply, "out", false).unwrap(), ["x"]);
    }

    #[test]
    fn what_is_not_json_fails_the_call() {
        for reply in ["", "null", "ok", r#"{"Outputs": {"out": "{oops}"}}"#, r#"{"Logs": 1}"#] {
            assert!(messages(reply, "out", false).is_err(), "{reply}");
        }
    }
}
