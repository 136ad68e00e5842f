//! The targets for Table's own parsers.

use itertools::Itertools;

use super::rig::Rig;

/// The input is a filter. It and its negation, which no key range narrows, share out the entities.
pub(super) fn filter(input: &[u8]) {
    let rig = Rig::seeded();
    let rows = |filter: &[u8]| {
        let query = form_urlencoded::byte_serialize(filter).join("");
        let answer = rig.ask("table", &format!("GET /{{account}}/jobs?$filter={query}"), b"");
        let rows = answer.json()["value"]
            .as_array()?
            .iter()
            .map(|row| row["RowKey"].to_string())
            .collect_vec();
        Some(rows)
    };
    if input.len() <= 8192
        && let Some((matching, others)) = rows(input).zip(rows(&[b"not (", input, b")"].concat()))
    {
        assert_eq!(Some(matching.into_iter().chain(others).sorted().collect()), rows(b""));
    }
}

/// The input is the body of a transaction, with the boundary `all`. One that fails changes nothing,
/// and what another leaves can be exported and read again.
pub(super) fn transaction(body: &[u8]) {
    let rig = Rig::seeded();
    let state = || rig.ask("table", "GET /{account}/jobs", b"").lasting();
    let before = state();
    let answer = rig.ask(
        "table",
        "POST /{account}/$batch\ncontent-type: multipart/mixed; boundary=all",
        body,
    );
    let text = String::from_utf8_lossy(&answer.body);
    let statuses =
        text.lines().filter_map(|line| line.strip_prefix("HTTP/1.1 ")?.get(..3)).collect_vec();
    assert!(!statuses.contains(&"500"), "{answer}");
    if statuses.first().is_some_and(|status| ["201", "204"].contains(status)) {
        rig.check_export();
    } else {
        assert_eq!(state(), before, "{answer}");
    }
}
