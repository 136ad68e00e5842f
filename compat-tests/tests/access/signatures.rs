//! The fields of a SAS: layouts, times, addresses and protocols.

use compat_tests::{ACCOUNT, encode};
use serde_json::json;

use crate::support::{
    DelegationKey, Emulator, FAILED, FUTURE, PAST, PEEK, PRIVATE_KEY, SECOND_KEY, Sas, in_hours,
    key_flag,
};

const NO_MATCH: &str = "Signature did not match.";

fn each_kind(emulator: &Emulator) -> [Sas; 3] {
    [Sas::service("r"), Sas::account("o", "r"), DelegationKey::fetch(emulator, "").sas("r")]
}

#[test]
fn signatures_made_by_the_python_sdk_are_accepted() {
    let emulator = Emulator::start(&["--in-memory", "--queue", "q1x"]);
    for (fields, signature) in [
        ("sp=raup", "RHfImRl+gjesTOAy2DPVr7hU8DOR3MCUPqTu9HVvaUk="),
        ("sp=rwdlaup&ss=q&srt=sco", "pBigvpeGAoV4NeKIqaN79SrA7R3VrWRaiMwe+NNhEo8="),
    ] {
        let path = format!("/q1x/messages?{fields}&se={FUTURE}&sv=2026-10-06&sig=");
        let get = |signature: &str| emulator.guest().request("GET", &format!("{path}{signature}"));
        emulator.judges(&get(&encode(signature)), Ok(()));
        emulator.judges(&get(signature), Err((FAILED, "A + in sig must be sent as %2B.")));
    }
}

#[test]
fn each_version_is_signed_in_its_own_layout_and_no_other() {
    let emulator = Emulator::http();
    let service = [
        ("sp st se =/devstoreaccount1/orders si sv", "2012-02-12 2013-08-15 2014-02-14"),
        ("sp st se =/queue/devstoreaccount1/orders si sv", "2015-02-21"),
        (
            "sp st se =/queue/devstoreaccount1/orders si sip spr sv",
            "2015-04-05 2020-12-06 2099-12-31",
        ),
    ];
    let account = [
        ("=devstoreaccount1 sp ss srt st se sip spr sv -", "2015-04-05 2020-10-02"),
        ("=devstoreaccount1 sp ss srt st se sip spr sv ses -", "2020-12-06 2099-12-31"),
    ];
    for (sas, layouts) in [(Sas::service("r"), &service[..]), (Sas::account("o", "r"), &account)] {
        for (right, versions) in layouts {
            for version in versions.split(' ') {
                let sas = sas.clone().with("sv", version).with("st", PAST);
                let signed = sas.clone().laid_out(right).string_to_sign();
                let why = format!("{NO_MATCH} String to sign used was {signed}");
                for (layout, _) in layouts {
                    let verdict = (layout == right).then_some(()).ok_or((FAILED, &*why));
                    emulator.judges_sas(&sas.clone().laid_out(layout), verdict);
                }
            }
        }
    }
}

#[test]
fn a_sas_needs_no_headers_and_then_names_the_version() {
    let emulator = Emulator::http();
    let sas = Sas::service("r").with("sv", "2018-03-28");
    for (sas, version) in
        [(sas.clone(), "2018-03-28"), (sas.with("api-version", "2021-08-06"), "2021-08-06")]
    {
        let request = emulator.with_sas(&sas, "GET", PEEK);
        let response = request.without("x-ms-version").without("x-ms-date").send().expect(200);
        assert_eq!(response.header("x-ms-version"), Some(version));
    }
}

#[test]
fn no_field_can_be_changed_added_or_dropped() {
    let emulator = Emulator::https();
    for sas in each_kind(&emulator) {
        let sas = sas.with("st", PAST).with("spr", "https");
        emulator.judges_sas(&sas, Ok(()));
        for (name, value) in [
            ("sp", "ra"),
            ("st", ""),
            ("se", "2099-01-01"),
            ("sip", "127.0.0.1"),
            ("spr", ""),
            ("sv", "2026-06-06"),
            ("sig", "not base64"),
            ("sig", &"A".repeat(400)),
        ] {
            emulator.judges_sas(&sas.clone().tampered(name, value), Err((FAILED, NO_MATCH)));
        }
    }
}

#[test]
fn a_sas_is_for_one_queue_of_one_account() {
    let other = format!("--connection-string=AccountName=other;AccountKey={}", compat_tests::KEY);
    let emulator = Emulator::start(&["--in-memory", &key_flag(compat_tests::KEY), &other]);
    for (sas, path, signed) in [
        (Sas::service("r"), "/devstoreaccount1/bills", "/queue/devstoreaccount1/bills"),
        (Sas::service("r"), "/other/orders", "/queue/other/orders"),
        (Sas::account("c", "r"), "/other/orders", "was other\n"),
    ] {
        let target = sas.append_to(&format!("{path}?comp=metadata"));
        emulator.judges(&emulator.guest().raw("GET", &target), Err((FAILED, signed)));
    }
    let by_host = emulator.guest().raw("GET", &Sas::service("r").append_to(PEEK));
    emulator.judges(&by_host.header("Host", "devstoreaccount1.queue.localhost"), Ok(()));
}

#[test]
fn either_key_of_the_account_signs() {
    let emulator = Emulator::start(&["--in-memory", &key_flag(PRIVATE_KEY), &key_flag(SECOND_KEY)]);
    for sas in [Sas::service("r"), Sas::account("o", "r")] {
        emulator.judges_sas(&sas, Err((FAILED, NO_MATCH)));
        for key in [PRIVATE_KEY, SECOND_KEY] {
            emulator.judges_sas(&sas.clone().signed_with(key), Ok(()));
        }
    }
}

#[test]
fn times_are_read_in_every_spelling() {
    let emulator = Emulator::https();
    for sas in each_kind(&emulator) {
        for (time, meaning) in [
            ("", "00:00:00"),
            ("T08:30", "08:30:00"),
            ("T08:30Z", "08:30:00"),
            ("T08:30:15", "08:30:15"),
            ("T08:30:15Z", "08:30:15"),
            ("T08:30:15.5Z", "08:30:15"),
            ("T08:30:15.1234567Z", "08:30:15"),
            ("T08:30+02:00", "06:30:00"),
            ("T08:30:15.123-05:30", "14:00:15"),
        ] {
            let (past, future) = (format!("2020-01-01{time}"), format!("2098-01-01{time}"));
            emulator.judges_sas(&sas.clone().with("st", &past).with("se", &future), Ok(()));
            let early = format!("time frame: Start [Wed, 01 Jan 2098 {meaning} GMT]");
            emulator.judges_sas(&sas.clone().with("st", &future), Err((FAILED, &early)));
            let late = format!("Expiry [Wed, 01 Jan 2020 {meaning} GMT] - Current [");
            let expired = sas.clone().with("st", "2019-01-01").with("se", &past);
            emulator.judges_sas(&expired, Err((FAILED, &late)));
        }
    }
}

#[test]
fn an_expiry_before_the_start_is_named_as_on_azure() {
    let emulator = Emulator::http();
    let why = "Signed expiry time [Wed, 01 Jan 2020 00:00:00 GMT] must be after signed start time";
    emulator.judges_sas(&Sas::service("r").with("se", PAST), Err((FAILED, why)));
    emulator.judges_sas(&Sas::service("r").with("se", PAST), Err((FAILED, "It has expired.")));
    let backwards = Sas::service("r").with("st", "2099-06-01");
    emulator.judges_sas(&backwards, Err((FAILED, "start time [Mon, 01 Jun 2099 00:00:00 GMT]")));
}

#[test]
fn moving_the_clock_expires_no_sas() {
    let emulator = Emulator::http();
    let clock = emulator.guest().control("POST", &format!("/accounts/{ACCOUNT}/clock"));
    clock.json(&json!({ "advance": "48h" })).send().expect(200);
    emulator.judges_sas(&Sas::service("r").with("se", &in_hours(24)), Ok(()));
}

#[test]
fn a_malformed_field_is_named() {
    let emulator = Emulator::http();
    let old = Sas::service("r").laid_out("sp st se =/queue/devstoreaccount1/orders si sv");
    for (sas, why) in [
        (Sas::service("r").with("sv", ""), "sv must be 2012-02-12 or later"),
        (Sas::service("r").with("sv", "latest"), "sv must be 2012-02-12 or later"),
        (Sas::service("r").with("sv", "2011-08-18"), "sv must be 2012-02-12 or later"),
        (Sas::account("o", "r").with("sv", "2015-02-21"), "sv must be 2015-04-05 or later"),
        (Sas::service("r").with("se", ""), "there is no expiry time (se)"),
        (Sas::service(""), "there are no permissions (sp)"),
        (Sas::service("ar"), "raup, in that order"),
        (Sas::service("rr"), "raup, in that order"),
        (Sas::service("rw"), "raup, in that order"),
        (Sas::service("r").with("se", "2099-01-01 00:00"), "se=2099-01-01 00:00 is not"),
        (Sas::service("r").with("st", "2020-02-30"), "st=2020-02-30 is not"),
        (Sas::service("r").with("sip", "127.0.0.0/8"), "sip must be"),
        (Sas::service("r").with("sip", "::1"), "sip must be"),
        (Sas::service("r").with("spr", "http"), "spr must be"),
        // These would restrict nothing, since anyone could remove them.
        (old.with("sv", "2015-02-21").with("sip", "127.0.0.1"), "has no sip"),
        (Sas::account("o", "r").with("si", "app"), "has no si"),
    ] {
        emulator.judges_sas(&sas, Err((FAILED, why)));
    }
}

#[test]
fn empty_and_unsigned_fields_are_ignored() {
    let emulator = Emulator::http();
    let path = format!("{PEEK}&ss=&srt=&skoid=&si=&st=&sip=&sr=q&timeout=30");
    emulator.judges(&emulator.with_sas(&Sas::service("r"), "GET", &path), Ok(()));
}

#[test]
fn sip_is_an_inclusive_range() {
    let emulator = Emulator::https();
    for sas in each_kind(&emulator) {
        for range in
            ["127.0.0.1", "127.0.0.1-127.0.0.9", "9.0.0.0-127.0.0.1", "0.0.0.0-255.255.255.255"]
        {
            emulator.judges_sas(&sas.clone().with("sip", range), Ok(()));
        }
        for range in ["127.0.0.2", "127.0.0.2-127.0.0.9", "0.0.0.0-127.0.0.0"] {
            let why = format!("only sip={range}, and the request came from 127.0.0.1.");
            let verdict = Err(("AuthorizationSourceIPMismatch", &*why));
            emulator.judges_sas(&sas.clone().with("sip", range), verdict);
        }
    }
}

#[test]
fn a_refused_address_is_where_clients_look_for_it() {
    let emulator = Emulator::http();
    let sas = Sas::service("r").with("sip", "0.0.0.0");
    let response = emulator.with_sas(&sas, "GET", PEEK).send().expect(403);
    let text =
        "This request is not authorized to perform this operation using this source IP 127.0.0.1.";
    assert_eq!(response.reason, text);
    assert_eq!(response.element("Message").lines().next(), Some(text));
    assert_eq!(response.element("SourceIP"), "127.0.0.1");
}

#[test]
fn spr_can_rule_out_http() {
    let (http, https) = (Emulator::http(), Emulator::https());
    for sas in each_kind(&https) {
        for (protocols, over_http) in [
            ("", Ok(())),
            ("https,http", Ok(())),
            ("https", Err(("AuthorizationProtocolMismatch", "the request came over HTTP."))),
        ] {
            let sas = sas.clone().with("spr", protocols);
            http.judges_sas(&sas, over_http);
            https.judges_sas(&sas, Ok(()));
        }
    }
}
