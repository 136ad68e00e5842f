//! User delegation keys, and the signatures made with them.

use compat_tests::{KEY, wait_until};

use crate::support::{
    DelegationKey, Emulator, FAILED, PAST, PEEK, PRIVATE_KEY, SECOND_KEY, TENANT, USER, in_hours,
    key_flag, key_request, token, token_with,
};

const STRANGER: &str = "33333333-3333-4333-8333-333333333333";
const NO_MATCH: &str = "Signature did not match.";

#[test]
fn a_key_names_its_owner_and_its_times() {
    let emulator = Emulator::https();
    let (start, expiry) = (in_hours(-24), in_hours(7 * 24));
    let precise = expiry.replace('Z', ".0000000Z");
    let request =
        key_request(&emulator, &format!("<Start>{start}</Start><Expiry>{precise}</Expiry>"));
    let key = emulator.send(&request.header("x-ms-version", "2026-04-06")).expect(200);
    let expected = format!(
        "<UserDelegationKey><SignedOid>{USER}</SignedOid><SignedTid>{TENANT}</SignedTid>\
         <SignedStart>{start}</SignedStart><SignedExpiry>{expiry}</SignedExpiry>\
         <SignedService>q</SignedService><SignedVersion>2026-04-06</SignedVersion><Value>"
    );
    assert!(key.body.contains(&expected), "{key:#?}");
    // Some SDKs spell the key's times anew.
    emulator.judges_sas(&DelegationKey(key).sas("r").with("ske", &precise), Ok(()));
}

#[test]
fn a_key_ends_within_seven_days() {
    let emulator = Emulator::https();
    for (start, expiry) in [(0, 7 * 24 + 24), (-48, -24), (48, 24)] {
        let elements =
            format!("<Start>{}</Start><Expiry>{}</Expiry>", in_hours(start), in_hours(expiry));
        let request = key_request(&emulator, &elements);
        emulator.refuses(&request, 400, "InvalidXmlNodeValue", "at most 7 days from now");
    }
    for (elements, code) in
        [("", "InvalidXmlDocument"), ("<Expiry>soon</Expiry>", "InvalidXmlNodeValue")]
    {
        emulator.send(&key_request(&emulator, elements)).expect_error(400, code);
    }
}

#[test]
fn a_key_works_only_with_the_fields_it_was_issued_for() {
    let emulator = Emulator::https();
    let sas = DelegationKey::fetch(&emulator, "").sas("r");
    for (name, value) in [
        ("skoid", STRANGER),
        ("sktid", STRANGER),
        ("skt", PAST),
        ("ske", &in_hours(48)),
        ("sks", "b"),
        ("skv", "2026-10-06"),
        ("skdutid", TENANT),
    ] {
        emulator.judges_sas(&sas.clone().with(name, value), Err((FAILED, NO_MATCH)));
    }
    for (sas, verdict) in [
        (sas.clone().signed_with(KEY), Err((FAILED, NO_MATCH))),
        (sas.clone().with("si", "app"), Err((FAILED, "has no si"))),
        (sas.clone().with("sv", "2025-05-05"), Err((FAILED, "sv must be 2025-07-05 or later"))),
        (sas.clone().with("sv", "2025-07-05"), Ok(())),
        (sas.with("sv", "2099-12-31"), Ok(())),
    ] {
        emulator.judges_sas(&sas, verdict);
    }
}

#[test]
fn the_times_of_the_key_bound_the_sas() {
    let emulator = Emulator::https();
    let early = DelegationKey::fetch(&emulator, &format!("<Start>{}</Start>", in_hours(12)));
    let why = "not valid in the specified key time frame";
    emulator.judges_sas(&early.sas("r"), Err((FAILED, why)));

    // Credentials go by real time. A key's expiry is rounded down, so this one is over at once.
    let brief = wait_until("a key that ends within a second", || {
        let now = in_hours(0);
        let elements =
            format!("<Start>{PAST}</Start><Expiry>{}</Expiry>", now.replace('Z', ".999Z"));
        Some(emulator.send(&key_request(&emulator, &elements))).filter(|key| key.status == 200)
    });
    let why = format!("{why}: Start [Wed, 01 Jan 2020");
    emulator.judges_sas(&DelegationKey(brief).sas("r"), Err((FAILED, &why)));
}

#[test]
fn a_key_lasts_as_long_as_the_account_key_it_came_from() {
    let start = |keys: &[&str]| {
        let flags: Vec<_> = keys.iter().map(|key| key_flag(key)).collect();
        let mut args = vec!["--in-memory", "--tls", "--oauth", "basic"];
        args.extend(flags.iter().map(String::as_str));
        Emulator::start(&args)
    };
    let sas = DelegationKey::fetch(&start(&[PRIVATE_KEY]), "").sas("r");
    for (keys, verdict) in [
        (&[PRIVATE_KEY][..], Ok(())),
        (&[SECOND_KEY, PRIVATE_KEY], Ok(())),
        (&[SECOND_KEY], Err((FAILED, NO_MATCH))),
        (&[KEY], Err((FAILED, NO_MATCH))),
    ] {
        start(keys).judges_sas(&sas, verdict);
    }
}

#[test]
fn a_sas_for_one_user_needs_that_users_token() {
    let emulator = Emulator::https();
    let guests = format!("<DelegatedUserTid>{STRANGER}</DelegatedUserTid>");
    let [own, guest] =
        ["", &guests].map(|elements| DelegationKey::fetch(&emulator, elements).sas("r"));
    let bound = own.with("sduoid", USER);
    emulator.judges_sas(&bound, Err((FAILED, "the request has no bearer token")));
    let wrong = Err((FAILED, "but the token is for"));
    for (sas, token, verdict) in [
        (&bound, token(), Ok(())),
        (&bound, token_with("oid", STRANGER), wrong),
        (&bound, token_with("tid", STRANGER), wrong),
        (&guest.clone().with("sduoid", USER), token_with("tid", STRANGER), Ok(())),
        (&guest.clone().with("sduoid", USER), token(), wrong),
        (&guest, token_with("tid", STRANGER), Err((FAILED, "the SAS names none (sduoid)"))),
    ] {
        emulator.judges(&emulator.with_token(&token, "GET", &sas.append_to(PEEK)), verdict);
    }

    // The token must be good, and adds nothing to the permissions of the SAS.
    let expired =
        emulator.with_token(&token_with("exp", 1_600_000_000), "GET", &bound.append_to(PEEK));
    emulator.refuses(&expired, 401, "InvalidAuthenticationInfo", "The token expired");
    let receive = emulator.with_token(&token(), "GET", &bound.append_to("/orders/messages"));
    emulator.judges(&receive, Err(("AuthorizationPermissionMismatch", "needs 'p'")));
}
