//! API versions, host names and the secondary endpoint.

use crate::rig::{Rig, assert_azure_error, assert_holds};

#[test]
fn any_date_is_a_version_and_is_echoed() {
    let rig = Rig::new();
    let ask = |version| rig.request("GET", "?comp=list").header("x-ms-version", version).send();
    for version in ["2009-09-19", "2018-11-09", "2026-10-06", "2035-02-06", "2400-02-29"] {
        assert_eq!(ask(version).expect(200).header("x-ms-version"), Some(version));
    }
    for version in ["latest", "", "2025-13-01", "2025-02-29", "2025-1-5", "2025-11-05x", "é"] {
        let refusal = ask(version);
        assert_azure_error(&refusal, 400, "InvalidHeaderValue");
        assert_eq!(refusal.element("HeaderName"), "x-ms-version");
    }
    let unversioned = rig.request("GET", "?comp=list").without("x-ms-version").send();
    assert_azure_error(&unversioned, 400, "MissingRequiredHeader");
}

#[test]
fn old_versions_get_their_own_behaviour() {
    let rig = Rig::new();
    let put = |version, query| {
        let request = rig.putting(query, "x").header("x-ms-client-request-id", "mine");
        request.header("x-ms-version", version).send()
    };
    assert_eq!(put("2015-12-11", "").expect(201).body, "");
    assert_eq!(put("2016-05-31", "").elements("MessageId").len(), 1);
    put("2017-04-17", "messagettl=-1").expect_error(400, "OutOfRangeQueryParameterValue");
    put("2017-07-29", "messagettl=-1").expect(201);
    assert_eq!(put("2018-11-09", "").header("x-ms-client-request-id"), None);
    assert_eq!(put("2019-02-02", "").header("x-ms-client-request-id"), Some("mine"));
}

#[test]
fn the_host_names_the_account_only_if_there_is_such_an_account() {
    let rig = Rig::new();
    for (host, root) in [
        ("localhost", "/devstoreaccount1"),
        ("[::1]:10001", "/devstoreaccount1"),
        ("azurite:10001", "/devstoreaccount1"),
        ("my_queue-1:80", "/devstoreaccount1"),
        ("host.docker.internal:10001", "/devstoreaccount1"),
        ("storage.testing.svc.cluster.local", "/devstoreaccount1"),
        ("devstoreaccount1:10001", "/devstoreaccount1"),
        ("devstoreaccount1:10001", ""),
        ("devstoreaccount1.queue.localhost:10001", ""),
        ("DevStoreAccount1.queue.core.windows.net", ""),
    ] {
        let send = |path| rig.raw("GET", &format!("{root}{path}")).header("Host", host).send();
        send("/jobs?comp=metadata").expect(200);
        assert_holds(&send("/?comp=list").body, &format!("Endpoint=\"http://{host}{root}/\""));
    }
}

#[test]
fn disable_product_style_url_leaves_the_account_to_the_path() {
    let rig = Rig::with(&["--disableProductStyleUrl"]);
    let host = "devstoreaccount1.queue.localhost";
    rig.request("GET", "/jobs?comp=metadata").header("Host", host).send().expect(200);
    rig.raw("GET", "/jobs?comp=metadata").header("Host", host).send().expect(404);
}

#[test]
fn a_url_without_a_known_account_is_explained() {
    let rig = Rig::new();
    for (target, status, code, reason) in [
        ("/?comp=list", 400, "InvalidUri", "names no account"),
        ("/jobs/messages", 404, "ResourceNotFound", "no account 'jobs'"),
    ] {
        let refusal = rig.raw("GET", target).send();
        assert_azure_error(&refusal, status, code);
        assert_holds(&refusal.element("Reason"), reason);
    }
}

#[test]
fn the_secondary_reads_the_same_data_and_takes_no_write() {
    let rig = Rig::new();
    let message = rig.put("jobs", "kept").path("jobs") + "&visibilitytimeout=60";
    for (host, root) in [
        ("localhost", "/devstoreaccount1-secondary"),
        ("devstoreaccount1-secondary.queue.localhost", ""),
    ] {
        let send = |method, path| rig.raw(method, &format!("{root}{path}")).header("Host", host);
        for (path, part) in [
            ("/?restype=service&comp=stats", "<Status>live</Status>"),
            ("/?restype=service&comp=properties", "<Logging>"),
            ("/?comp=list", "<Name>jobs</Name>"),
            ("/jobs?comp=metadata", ""),
            ("/jobs?comp=acl", "<SignedIdentifiers />"),
            ("/jobs/messages?peekonly=true", "kept"),
        ] {
            assert_holds(&send("GET", path).send().expect(200).body, part);
        }
        for (methods, path) in [
            ("PUT", "/?restype=service&comp=properties"),
            ("PUT DELETE", "/jobs"),
            ("PUT", "/jobs?comp=metadata"),
            ("PUT", "/jobs?comp=acl"),
            ("GET POST DELETE", "/jobs/messages"),
            ("PUT DELETE", &message),
        ] {
            for method in methods.split(' ') {
                let refusal = send(method, path).send();
                assert_azure_error(&refusal, 403, "InsufficientAccountPermissions");
            }
        }
    }
    assert_eq!(rig.visible(), ["kept"]);
}
