//! The server's flags that inject faults from the start.

use clap::Args;
use serde_json::{Map, Value};

use crate::{
    accounts::faults::{Chaos, Rule},
    text::json,
};

#[derive(Args)]
pub(super) struct MischiefFlags {
    /// Give every account this fault rule, such as error,operation=PutMessage,times=2 or its JSON
    #[arg(long = "fault", value_name = "RULE", value_parser = rule, help_heading = "Faults")]
    pub(super) faults: Vec<Rule>,
    /// Duplicate and reorder messages, answer 503, lose replies and shorten pages, at rates that correct code survives
    #[arg(
        long = "chaos",
        value_name = "SEED",
        require_equals = true,
        num_args = 0..=1,
        default_missing_value = "random",
        value_parser = seed,
        help_heading = "Faults"
    )]
    pub(super) chaos_seed: Option<u64>,
}

/// A random one is short enough to type.
fn seed(text: &str) -> Result<u64, &'static str> {
    match text {
        "random" => Ok(fastrand::u64(..1_000_000)),
        number => number.parse().or(Err("a seed is a whole number, or random")),
    }
}

/// The short form spares a shell's quotes: the effect, then fields as NAME=VALUE.
fn rule(text: &str) -> Result<Rule, String> {
    let json = if text.trim_start().starts_with('{') {
        text.into()
    } else {
        short_form(text)?.to_string()
    };
    let rule: Rule = json::read_json(json.as_bytes()).map_err(|bad| {
        let text = bad.to_string();
        // A position in JSON that the user never wrote would only mislead.
        text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).to_owned()
    })?;
    rule.complete().map_err(|bad| bad.to_string())
}

fn short_form(text: &str) -> Result<Value, String> {
    let mut fields = Map::new();
    for (part, index) in text.split([',', ' ']).filter(|part| !part.is_empty()).zip(0..) {
        let (name, value) = match part.split_once('=') {
            Some(pair) => pair,
            None if index == 0 => ("effect", part),
            None => {
                return Err(format!(
                    "{part:?} is not NAME=VALUE, as in error,queue=orders,times=2"
                ));
            }
        };
        let is_number = ["rate", "times", "probability", "seed"].contains(&name);
        let number = value.parse().ok().filter(|_| is_number).map(Value::Number);
        if fields.insert(name.into(), number.unwrap_or_else(|| value.into())).is_some() {
            return Err(format!("{name} is given twice"));
        }
    }
    Ok(fields.into())
}

pub(super) fn chaos_begins(seed: u64) -> String {
    format!("chaos is on; --chaos={seed} repeats it")
}

pub(super) fn chaos_ended(chaos: &Chaos) -> String {
    let [duplicated, reordered, refused, lost, shortened] = chaos.tally();
    let pages =
        if shortened > 0 { format!(", {shortened} given a short page") } else { String::new() };
    format!(
        "chaos: {duplicated} duplicated, {reordered} reordered, {refused} refused with 503, \
         {lost} left without a reply{pages}; --chaos={} repeats it",
        chaos.seed
    )
}
