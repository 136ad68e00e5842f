//! The `SharedKey` schemes, as documented and as official SDKs spell them.

use compat_tests::{ACCOUNT, KEY, sign};

use crate::support::{Emulator, FAILED, PEEK, PRIVATE_KEY, SECOND_KEY, key_flag};

const DATE: &str = "Mon, 05 Jan 2026 10:00:00 GMT";

#[test]
fn either_key_signs_and_no_other() {
    let emulator = Emulator::start(&["--in-memory", &key_flag(PRIVATE_KEY), &key_flag(SECOND_KEY)]);
    let wrong = Err((FAILED, "Server used following string to sign: 'GET\n"));
    for (key, verdict) in [(PRIVATE_KEY, Ok(())), (SECOND_KEY, Ok(())), (KEY, wrong)] {
        emulator.judges(&emulator.with_key(key).request("GET", PEEK), verdict);
    }
}

#[test]
fn each_sdks_string_to_sign_is_accepted() {
    let emulator = Emulator::http();
    let path = "/orders?comp=metadata&empty=&plus=a+b";
    let request = (emulator.guest().request("PUT", path).body(""))
        .header("x-ms-date", DATE)
        .header("Date", DATE)
        .header("Content-Language", "en")
        .header("x-ms-meta-a1", "two  blanks")
        .header("x-ms-meta-a_b", "y");
    let documented = format!(
        "PUT\n\nen\n\n\n\n\n\n\n\n\n\nx-ms-date:{DATE}\nx-ms-meta-a_b:y\nx-ms-meta-a1:two  blanks\n\
         x-ms-version:2025-11-05\n/{ACCOUNT}/{ACCOUNT}/orders\ncomp:metadata\nempty:\nplus:a b"
    );
    let signed = |scheme: &str, text: &str| {
        request.clone().header("Authorization", &format!("{scheme} {ACCOUNT}:{}", sign(KEY, text)))
    };
    let mut all_at_once = documented.clone();
    emulator.judges(&signed("SharedKey", &documented), Ok(()));
    for (from, to) in [
        ("a_b:y\nx-ms-meta-a1:two  blanks", "a1:two  blanks\nx-ms-meta-a_b:y"),
        ("two  blanks", "two blanks"),
        ("\n\n\n\n\n\nx-ms-date", &format!("{DATE}\n\n\n\n\n\nx-ms-date")),
        ("en\n\n", "en\n0\n"),
        ("PUT\n\nen\n", "PUT\nen\n\n"),
        ("\nempty:", ""),
        ("a b", "a+b"),
    ] {
        assert!(documented.contains(from) && all_at_once.contains(from), "{from:?}");
        emulator.judges(&signed("SharedKey", &documented.replace(from, to)), Ok(()));
        all_at_once = all_at_once.replace(from, to);
    }
    emulator.judges(&signed("SharedKey", &all_at_once), Ok(()));
    for (from, to) in [("PUT", "GET"), ("a_b:y", "a_b:z"), ("orders", "bills"), ("\nplus:a b", "")]
    {
        let request = signed("SharedKey", &documented.replace(from, to));
        emulator.judges(&request, Err((FAILED, &documented)));
    }

    let lite = documented.replace("\n\nen\n\n\n\n\n\n\n\n\n\n", "\n\n\n\n");
    let lite = lite.replace("\ncomp:metadata\nempty:\nplus:a b", "?comp=metadata");
    emulator.judges(&signed("SharedKeyLite", &lite), Ok(()));
    emulator.judges(&signed("SharedKeyLite", &documented), Err((FAILED, &lite)));
}

#[test]
fn a_malformed_header_is_explained() {
    let emulator = Emulator::http();
    for (header, status, code, why) in [
        ("Basic dXNlcg==", 400, "InvalidAuthenticationInfo", "must start with SharedKey"),
        ("SharedKey abc", 400, "InvalidAuthenticationInfo", "ACCOUNT:SIGNATURE"),
        ("SharedKey other:abc", 403, FAILED, "signed as other, but its URL names devstoreaccount1"),
    ] {
        let request = emulator.guest().request("GET", PEEK).header("Authorization", header);
        emulator.refuses(&request, status, code, why);
    }
}

#[test]
fn a_date_is_required_but_only_strict_mode_reads_it() {
    let (lenient, strict) = (Emulator::http(), Emulator::start(&["--in-memory", "--strict"]));
    strict.judges(&strict.owner().request("GET", PEEK), Ok(()));
    for (date, why) in [
        ("Wed, 01 Jan 2020 00:00:00 GMT", "too old"),
        ("Thu, 01 Jan 2099 00:00:00 GMT", "too new"),
        ("today", "is incorrect"),
    ] {
        for (emulator, verdict) in [(&lenient, Ok(())), (&strict, Err((FAILED, why)))] {
            let request = emulator.owner().request("GET", PEEK).header("x-ms-date", date);
            emulator.judges(&request, verdict);
        }
    }
    let undated = lenient.owner().request("GET", PEEK).without("x-ms-date");
    lenient.judges(&undated, Err((FAILED, "date header not specified")));
    let garbled = lenient.owner().request("GET", PEEK).header("x-ms-date", "été");
    lenient.judges(&garbled, Err((FAILED, "date header not specified")));
    lenient.judges(&undated.header("Date", DATE), Ok(()));
}

#[test]
fn the_secondary_is_found_under_the_path_that_python_makes() {
    let emulator = Emulator::start(&["--in-memory", "--queue", ACCOUNT]);
    emulator.owner().put("orders", "in orders");
    emulator.owner().put(ACCOUNT, "in the namesake");
    for (path, element, text) in [
        ("/?restype=service&comp=stats", "Status", "live"),
        ("/orders/messages?peekonly=true", "MessageText", "in orders"),
        ("/devstoreaccount1/messages?peekonly=true", "MessageText", "in the namesake"),
        ("/messages?peekonly=true", "MessageText", "in the namesake"),
    ] {
        let request = emulator.owner().request("GET", &format!("-secondary/{ACCOUNT}{path}"));
        assert_eq!(request.send().expect(200).element(element), text);
    }
}
