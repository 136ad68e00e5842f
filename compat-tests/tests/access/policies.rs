//! A service SAS that takes some of its terms from a stored access policy.

use crate::support::{Emulator, FAILED, FUTURE, PAST, Sas};

/// Each term's name in a URL and in a policy, and a value that allows a peek.
const TERMS: [(&str, &str, &str); 3] =
    [("st", "Start", PAST), ("se", "Expiry", FUTURE), ("sp", "Permission", "r")];

fn bare(id: &str) -> Sas {
    Sas::service("").with("se", "").with("si", id)
}

#[test]
fn each_term_comes_from_the_url_or_the_policy_but_not_both() {
    let emulator = Emulator::http();
    let subset = |bits: u8| (0..3).filter(move |i| bits >> i & 1 == 1).map(|i| TERMS[i]);
    for stored in 0..8 {
        let elements: Vec<_> = subset(stored).map(|(_, element, value)| (element, value)).collect();
        emulator.set_policy("app", &elements);
        for sent in 0..8 {
            let sas = subset(sent).fold(bare("app"), |sas, (name, _, value)| sas.with(name, value));
            let has = |wanted| subset(stored | sent).any(|(name, ..)| name == wanted);
            let why = match subset(stored & sent).next() {
                Some((name, ..)) => {
                    Some(format!("{name} is set both in the URL and in the stored"))
                }
                None if !has("se") => Some("there is no expiry time".to_owned()),
                None if !has("sp") => Some("there are no permissions".to_owned()),
                None => None,
            };
            emulator.judges_sas(&sas, why.as_deref().map_or(Ok(()), |why| Err((FAILED, why))));
        }
    }
}

#[test]
fn a_change_of_the_policy_applies_at_once() {
    let emulator = Emulator::http();
    for (id, start, expiry, letters, verdict) in [
        ("app", PAST, FUTURE, "r", Ok(())),
        ("app", PAST, FUTURE, "pa", Err(("AuthorizationPermissionMismatch", "has sp=pa"))),
        ("app", PAST, "2021-01-01", "r", Err((FAILED, "Expiry [Fri, 01 Jan 2021 00:00:00 GMT]"))),
        ("app", "2098-01-01", FUTURE, "r", Err((FAILED, "Start [Wed, 01 Jan 2098 00:00:00 GMT]"))),
        ("App", PAST, FUTURE, "r", Err((FAILED, "the queue has no policy 'app'"))),
        ("app", PAST, FUTURE, "pr", Ok(())),
    ] {
        emulator.set_policy(id, &[("Start", start), ("Expiry", expiry), ("Permission", letters)]);
        emulator.judges_sas(&bare("app"), verdict);
    }
}

#[test]
fn an_id_may_hold_any_text() {
    let emulator = Emulator::http();
    for id in ["MTIzNDU2+/==", "two words", "žluť", &"x".repeat(64)] {
        emulator.set_policy(id, &[("Expiry", FUTURE), ("Permission", "r")]);
        emulator.judges_sas(&bare(id), Ok(()));
    }
}

#[test]
fn a_policy_outlives_a_restart_but_not_its_queue() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Emulator::start(&["--location", folder.path().to_str().unwrap()]);
    start().set_policy("app", &[("Expiry", FUTURE), ("Permission", "r")]);
    let emulator = start();
    emulator.judges_sas(&bare("app"), Ok(()));
    for (method, status) in [("DELETE", 204), ("PUT", 201)] {
        emulator.owner().request(method, "/orders").send().expect(status);
        emulator.judges_sas(&bare("app"), Err((FAILED, "SAS identifier cannot be found")));
    }
}

#[test]
fn a_wrong_signature_learns_nothing_about_policies() {
    let emulator = Emulator::http();
    let guess = bare("unknown").signed_with("d3Jvbmc=");
    emulator.judges_sas(&guess, Err((FAILED, "Signature did not match")));
}
