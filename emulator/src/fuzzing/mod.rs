//! What the fuzzer runs: for each of our parsers, a function that panics if a property fails.
//!
//! It is public only to `emulator/fuzz`. A test runs each target on its starting inputs.

mod answer;
mod configuration;
mod inputs;
mod protocol;
mod request;
mod rig;
mod services;
mod stored;
mod tables;

use std::fs;

use self::inputs::Input;

/// A parser under test.
pub struct Target {
    /// Also that of its folder in `fuzz/inputs`, and of its dictionary.
    name: &'static str,
    run: fn(&[u8]),
    /// The starting inputs that are made from `fixtures/`.
    fixtures: fn() -> Vec<Input>,
}

static TARGETS: [Target; 10] = [
    Target { name: "xml", run: protocol::xml, fixtures: inputs::bodies },
    Target { name: "routes", run: protocol::routes, fixtures: inputs::conversations },
    Target { name: "sas", run: protocol::sas, fixtures: Vec::new },
    Target { name: "filter", run: tables::filter, fixtures: Vec::new },
    Target { name: "transaction", run: tables::transaction, fixtures: Vec::new },
    Target { name: "journal", run: stored::journal, fixtures: stored::folders },
    Target { name: "seed", run: stored::seed, fixtures: inputs::seeds },
    Target { name: "azurite", run: stored::azurite, fixtures: Vec::new },
    Target { name: "connection-string", run: configuration::connection_string, fixtures: Vec::new },
    Target { name: "host-json", run: configuration::host_json, fixtures: inputs::apps },
];

impl Target {
    /// The target of that name, if there is one.
    #[must_use]
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().find(|target| target.name == name)
    }

    /// Runs one input, and panics at a finding.
    pub fn run(&self, input: &[u8]) {
        (self.run)(input);
    }

    /// Adds the starting inputs to the target's folder in `fuzz/corpus`.
    ///
    /// # Panics
    ///
    /// If that cannot be written.
    pub fn start_corpus(&self) {
        let corpus = inputs::in_repository("emulator/fuzz/corpus").join(self.name);
        fs::create_dir_all(&corpus).unwrap();
        for (name, input) in self.starting_inputs() {
            fs::write(corpus.join(name), input).unwrap();
        }
    }

    fn starting_inputs(&self) -> Vec<Input> {
        let own = inputs::in_repository("emulator/fuzz/inputs").join(self.name);
        [inputs::files_in(&own), (self.fixtures)()].concat()
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn every_target_passes_its_starting_inputs() {
        let mut failed = Vec::new();
        for target in &TARGETS {
            let inputs = target.starting_inputs();
            assert!(!inputs.is_empty(), "{}", target.name);
            for (name, input) in inputs {
                if catch_unwind(|| target.run(&input)).is_err() {
                    failed.push(format!("{}/{name}", target.name));
                }
            }
        }
        assert!(failed.is_empty(), "{failed:?}");
    }
}
