//! Every operation under every kind of credential and permission.

use compat_tests::{ACCOUNT, Client, Message, Request};
use serde_json::Value;

use crate::support::{DelegationKey, Emulator, FAILED, FUTURE, Sas, Verdict, in_hours, token};

/// Name, verb, path, the letter that a queue's SAS needs, and the resource type and letters (one
/// is enough) that an account SAS needs. A `-` means that no such SAS will do.
const OPERATIONS: &str = "\
    ListQueues            GET     /?comp=list                               -  s  l
    GetServiceProperties  GET     /?restype=service&comp=properties         -  s  r
    SetServiceProperties  PUT     /?restype=service&comp=properties         -  s  w
    GetServiceStats       GET     -secondary/?restype=service&comp=stats    -  s  r
    GetUserDelegationKey  POST    /?restype=service&comp=userdelegationkey  -  -  -
    CreateQueue           PUT     /orders                                   -  c  cw
    DeleteQueue           DELETE  /orders                                   -  c  d
    GetQueueMetadata      GET     /orders?comp=metadata                     r  c  r
    SetQueueMetadata      PUT     /orders?comp=metadata                     -  c  w
    GetQueueAcl           GET     /orders?comp=acl                          -  -  -
    SetQueueAcl           PUT     /orders?comp=acl                          -  -  -
    PutMessage            POST    /orders/messages                          a  o  a
    GetMessages           GET     /orders/messages                          p  o  p
    PeekMessages          GET     /orders/messages?peekonly=true            r  o  r
    UpdateMessage         PUT     MESSAGE&visibilitytimeout=60              u  o  u
    DeleteMessage         DELETE  MESSAGE                                   p  o  p
    ClearMessages         DELETE  /orders/messages                          -  o  d";

const CLOSED: &str = "AuthorizationFailure";
const MISMATCH: &str = "AuthorizationPermissionMismatch";

struct Operation {
    name: &'static str,
    method: &'static str,
    path: &'static str,
    queue_letter: &'static str,
    resource_type: &'static str,
    account_letters: &'static str,
}

fn operations() -> impl Iterator<Item = Operation> {
    OPERATIONS.lines().map(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let [name, method, path, queue_letter, resource_type, account_letters] =
            columns.try_into().unwrap();
        Operation { name, method, path, queue_letter, resource_type, account_letters }
    })
}

fn state(emulator: &Emulator) -> Value {
    let request = emulator.guest().control("GET", &format!("/accounts/{ACCOUNT}/state"));
    emulator.send(&request).expect(200).json()
}

impl Operation {
    /// Puts the queue and a message in place, so that only the credential can fail the request.
    fn prepare(&self, emulator: &Emulator, client: &Client, sas: Option<&Sas>) -> Request {
        let owner = emulator.owner();
        emulator.judges(&owner.request("PUT", "/orders"), Ok(()));
        emulator.send(&owner.request("DELETE", "/orders/messages")).expect(204);
        let put = emulator.send(&owner.request("POST", "/orders/messages").message("job"));
        let path = self.path.replace("MESSAGE", &Message::all_in(&put)[0].path("orders"));
        let path = sas.map_or_else(|| path.clone(), |sas| sas.append_to(&path));
        let request = client.request(self.method, &path);
        match self.name {
            "PutMessage" => request.message("another"),
            "SetServiceProperties" => {
                request.body("<StorageServiceProperties><Cors/></StorageServiceProperties>")
            }
            "GetUserDelegationKey" => {
                request.body(format!("<KeyInfo><Expiry>{}</Expiry></KeyInfo>", in_hours(24)))
            }
            _ => request,
        }
    }

    /// A refused request must also leave everything as it was.
    #[track_caller]
    fn check(&self, emulator: &Emulator, sas: &Sas, verdict: Verdict<'_>) {
        let request = self.prepare(emulator, &emulator.guest(), Some(sas));
        let before = verdict.is_err().then(|| state(emulator));
        emulator.judges(&request, verdict);
        if let Some(before) = before {
            assert_eq!(state(emulator), before, "after a refused {}", self.name);
        }
    }
}

/// Tries each operation with each letter alone, and with all of them.
fn check_queue_sas(emulator: &Emulator, sas_for: impl Fn(&str) -> Sas) {
    for operation in operations() {
        let Operation { name, path, queue_letter, .. } = operation;
        for letters in ["r", "a", "u", "p", "raup"] {
            let lacking =
                format!("{name} needs '{queue_letter}' in sp, and the SAS has sp={letters}.");
            let closed = format!("No queue SAS allows {name}.");
            let verdict = match queue_letter {
                _ if path.contains("/?") => Err((FAILED, "This SAS is for one queue")),
                "-" => Err((CLOSED, &*closed)),
                letter if letters.contains(letter) => Ok(()),
                _ => Err((MISMATCH, &*lacking)),
            };
            operation.check(emulator, &sas_for(letters), verdict);
        }
    }
}

#[test]
fn a_service_sas_allows_what_its_letters_name() {
    check_queue_sas(&Emulator::http(), Sas::service);
}

#[test]
fn a_stored_policy_allows_what_its_letters_name() {
    let emulator = Emulator::http();
    check_queue_sas(&emulator, |letters| {
        emulator.set_policy("app", &[("Expiry", FUTURE), ("Permission", letters)]);
        Sas::service("").with("se", "").with("si", "app")
    });
}

#[test]
fn a_delegation_sas_allows_what_its_letters_name() {
    let emulator = Emulator::https();
    let key = DelegationKey::fetch(&emulator, "");
    check_queue_sas(&emulator, |letters| key.sas(letters));
}

#[test]
fn an_account_sas_allows_what_its_letters_name() {
    let emulator = Emulator::http();
    for operation in operations() {
        let Operation { name, account_letters, .. } = operation;
        // The last two hold letters of other services, and are out of order.
        for letters in ["r", "w", "d", "l", "a", "c", "u", "p", "xytfi", "ipfutcyalxdwr"] {
            let lacking = format!(" in sp, and the SAS has sp={letters}.");
            let closed = format!("No account SAS allows {name}.");
            let verdict = match account_letters {
                "-" => Err((CLOSED, &*closed)),
                any if any.contains(|letter| letters.contains(letter)) => Ok(()),
                _ => Err((MISMATCH, &*lacking)),
            };
            operation.check(&emulator, &Sas::account("sco", letters), verdict);
        }
    }
}

#[test]
fn an_account_sas_needs_the_resource_type_and_the_service() {
    let emulator = Emulator::http();
    for operation in operations().filter(|operation| operation.resource_type != "-") {
        let Operation { name, resource_type, .. } = operation;
        for types in ["s", "c", "o", "ocs"] {
            let why =
                format!("{name} needs '{resource_type}' in srt, and the SAS has srt={types}.");
            let refusal = ("AuthorizationResourceTypeMismatch", &*why);
            let verdict = types.contains(resource_type).then_some(()).ok_or(refusal);
            operation.check(&emulator, &Sas::account(types, "rwdlacup"), verdict);
        }
        for (services, verdict) in [
            ("tqfb", Ok(())),
            ("bft", Err(("AuthorizationServiceMismatch", "'q' in ss, and the SAS has ss=bft."))),
        ] {
            let sas = Sas::account("sco", "rwdlacup").with("ss", services);
            operation.check(&emulator, &sas, verdict);
        }
    }
}

#[test]
fn the_key_allows_everything_but_a_delegation_key() {
    let emulator = Emulator::https();
    for operation in operations() {
        let verdict = match operation.name {
            "GetUserDelegationKey" => Err((FAILED, "needs a bearer token")),
            _ => Ok(()),
        };
        emulator.judges(&operation.prepare(&emulator, &emulator.owner(), None), verdict);
    }
}

#[test]
fn a_token_allows_everything() {
    let emulator = Emulator::https();
    for operation in operations() {
        let request = operation.prepare(&emulator, &emulator.guest(), None);
        emulator.judges(&request.header("Authorization", &format!("Bearer {}", token())), Ok(()));
    }
}

#[test]
fn a_wrong_key_or_no_credential_allows_nothing() {
    let emulator = Emulator::http();
    for operation in operations() {
        let stranger = operation.prepare(&emulator, &emulator.with_key("d3Jvbmc="), None);
        emulator.refuses(&stranger, 403, FAILED, &stranger.string_to_sign());
        let nobody = operation.prepare(&emulator, &emulator.guest(), None);
        emulator.refuses(&nobody, 401, "NoAuthenticationInformation", "neither an Authorization");
    }
}

#[test]
fn no_credential_writes_to_the_secondary() {
    let emulator = Emulator::https();
    for (method, path, verdict) in [
        ("GET", "-secondary/orders/messages?peekonly=true", Ok(())),
        ("GET", "-secondary/orders/messages", Err(("InsufficientAccountPermissions", "read-only"))),
    ] {
        for request in [
            emulator.owner().request(method, path),
            emulator.with_token(&token(), method, path),
            emulator.with_sas(&Sas::service("raup"), method, path),
            emulator.with_sas(&Sas::account("o", "raup"), method, path),
        ] {
            emulator.judges(&request, verdict);
        }
    }
}
