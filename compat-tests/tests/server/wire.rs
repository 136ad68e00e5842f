//! Replays the examples in `fixtures/wire`, whose README gives their format.

use std::collections::HashMap;
use std::fs;

use compat_tests::{Response, Server, encode};

use crate::rig::fixture;

const PROLOG: &str = "\u{FEFF}<?xml version=\"1.0\" encoding=\"utf-8\"?>";
const COMMON_HEADERS: [&str; 4] = ["date", "server", "x-ms-request-id", "x-ms-version"];

/// The values of the `{names}` met so far.
#[derive(Default)]
struct Names(HashMap<String, String>);

impl Names {
    fn fill(&self, text: &str) -> String {
        let put = |text: String, (name, value): (_, &String)| {
            text.replace(&format!("{{{name}}}"), &encode(value).replace("%2D", "-"))
        };
        self.0.iter().fold(text.to_owned(), put)
    }

    fn fits(&mut self, pattern: &str, text: &str) -> bool {
        let Some((before, rest)) = pattern.split_once('{') else { return pattern == text };
        let (name, after) = rest.split_once('}').expect("a closing brace");
        let Some(text) = text.strip_prefix(before) else { return false };
        let end = after.chars().next().and_then(|next| text.find(next)).unwrap_or(text.len());
        let (value, text) = text.split_at(end);
        let same = name == "*" || self.0.entry(name.into()).or_insert(value.into()) == value;
        same && !value.is_empty() && self.fits(after, text)
    }
}

/// One side of an exchange.
struct Side<'a> {
    first_line: &'a str,
    headers: Vec<(&'a str, &'a str)>,
    body: String,
}

impl<'a> Side<'a> {
    fn read(exchange: &'a str, mark: char) -> Self {
        let mut lines = exchange.lines().filter_map(|line| line.strip_prefix(mark)).map(str::trim);
        let first_line = lines.next().expect("a request line and a status line");
        let headers = lines.by_ref().map_while(|line| line.split_once(": ")).collect();
        Self { first_line, headers, body: lines.collect::<String>().replace("\\n", "\n") }
    }

    fn describes(&self, response: &Response, names: &mut Names) -> bool {
        let is_own = |name: &str| name != "content-length" && !COMMON_HEADERS.contains(&name);
        let own: Vec<_> = response.headers.iter().filter(|(name, _)| is_own(name)).collect();
        let body = if self.body.is_empty() { String::new() } else { [PROLOG, &self.body].concat() };
        self.first_line == format!("{} {}", response.status, response.reason)
            && COMMON_HEADERS.iter().all(|name| response.header(name).is_some())
            && own.len() == self.headers.len()
            && self.headers.iter().all(|(name, pattern)| {
                own.iter().any(|header| header.0 == *name && names.fits(pattern, &header.1))
            })
            && names.fits(&body, &response.body)
    }
}

#[test]
fn every_example_is_answered_as_written() {
    let mut replayed = 0;
    let paths = fs::read_dir(fixture("wire")).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|end| end == "txt")) {
        let (server, mut names) = (Server::in_memory(), Names::default());
        for exchange in fs::read_to_string(&path).unwrap().split("\n\n") {
            let sent = Side::read(exchange, '>');
            let (method, target) = sent.first_line.split_once(' ').unwrap();
            let request = server.client().raw(method, &names.fill(target)).body(sent.body);
            let request = sent.headers.iter().fold(request, |all, one| all.header(one.0, one.1));
            let response = request.send();
            let fits = Side::read(exchange, '<').describes(&response, &mut names);
            assert!(fits, "{}:\n{exchange}\n{response:#?}", path.display());
            replayed += 1;
        }
    }
    assert!(replayed >= 30, "only {replayed} examples were found");
}
