//! Filters, pages, and the fault that shortens them.

use compat_tests::encode;
use serde_json::json;

use crate::rig::{Rig, entity, every_type, keys};

fn numbered(count: usize) -> impl Iterator<Item = serde_json::Value> {
    (0..count).map(|number| entity(&format!("{}/{number:06}", number % 2), json!({"N": number})))
}

#[test]
fn filters_compare_each_type_and_never_match_a_missing_property() {
    let rig = Rig::new();
    rig.insert("a/full", every_type()).expect(201);
    let stamp = rig.insert("b/bare", json!({})).json()["Timestamp"].as_str().unwrap().to_owned();
    for (filter, expected) in [
        ("Small ne 5", "a/full"),
        ("not (Small eq -7)", "b/bare"),
        ("-8 lt Small and Small le -7L and Whole eq 3 and Fine lt 2e-1", "a/full"),
        ("Big eq -9223372036854775808L and Big lt 0 and Odd lt -1.0", "a/full"),
        ("Big eq '-9223372036854775808' or Nan eq 0.0 or Nan lt 0.0 or Nan ge 0.0", ""),
        ("Whole ne '' and Whole lt '' and When lt ''", "a/full"),
        ("When gt datetime'1601-01-01T00:00:00Z' and Bytes eq X'00ff' and Yes eq true", "a/full"),
        ("Id eq guid'5B1F8F0E-6A57-4C0B-9D53-0C8F6F1F2A77'", "a/full"),
        (&format!("Timestamp ge datetime'{stamp}'"), "b/bare"),
        ("PartitionKey eq 'A' or small eq -7", ""),
        ("false", ""),
        ("true or false and false", "a/full b/bare"),
    ] {
        assert_eq!(keys(&rig.filtered(filter)).join(" "), expected, "{filter}");
    }
}

#[test]
fn what_azure_cannot_parse_is_refused_in_its_words() {
    let rig = Rig::new();
    for (filter, words) in [
        ("A EQ 1", "Syntax error at position 4 in 'A EQ 1'."),
        ("(A eq 1", "Syntax error at position 7"),
        ("A eq \"x\"", "Syntax error"),
        ("A eq 'x", "unterminated"),
        ("A eq null", "null"),
        ("A eq B", "single quotes"),
        ("'x' and A eq 1", "Syntax error"),
        ("A eq 3000000000", "Unrecognized 'Edm.Int32' literal '3000000000'"),
        ("A eq X'0'", "Edm.Binary"),
        ("A eq datetime'soon'", "Edm.DateTime"),
        (&"(".repeat(5000), "256 levels"),
        (&"not ".repeat(5000), "256 levels"),
        (&"x".repeat(50_000), "49152 bytes"),
    ] {
        let refusal = rig.filtered(filter).expect_error(400, "InvalidInput");
        assert!(refusal.body.contains(words), "{filter:.40}: {:.300}", refusal.body);
    }
    rig.filtered("startswith(A,'x')").expect_error(501, "NotImplemented");
    rig.request("GET", "/jobs?$orderby=A").send().expect_error(501, "NotImplemented");
    for query in
        ["$top=1001", "$top=0", "$top=x", "NextPartitionKey=a", "NextPartitionKey=1!0!&NextRowKey="]
    {
        rig.request("GET", &format!("/jobs?{query}")).send().expect_error(400, "InvalidInput");
    }
}

#[test]
fn a_filter_may_be_as_long_and_as_deep_as_frameworks_make_it() {
    let rig = Rig::new();
    rig.fill(numbered(300));
    let nested = (1..=201).fold("RowKey eq '000000'".to_owned(), |rest, number| {
        format!("({rest}) or (RowKey eq '{number:06}' and PartitionKey ne '{}')", "x".repeat(40))
    });
    assert!(encode(&nested).len() > 20_000);
    assert_eq!(keys(&rig.filtered(&nested)).len(), 202);
}

#[test]
fn pages_hold_a_thousand_and_end_only_when_no_more_match() {
    let rig = Rig::new();
    rig.fill(numbered(2000).chain(["/", "/😀", "/\u{ffff}"].map(|keys| entity(keys, json!({})))));
    let sizes = |query| rig.pages(query).iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(sizes(""), [1000, 1000, 3]);
    assert_eq!(sizes("$filter=N+ge+0"), [1000, 1000]);
    assert_eq!(sizes("$top=2&$filter=N+lt+4"), [2, 2]);
    assert_eq!(rig.pages("$top=1&$filter=PartitionKey+eq+''"), [["/"], ["/😀"], ["/\u{ffff}"]]);
}

#[test]
fn a_short_page_loses_nothing_even_if_every_page_is_one() {
    let rig = Rig::new();
    let rule = json!({"effect": "short-page", "table": "JO*"});
    rig.steer("POST", "/faults").json(&rule).send().expect(201);
    assert_eq!(rig.pages(""), [[""; 0]; 2]);
    rig.fill(numbered(40));
    let mut firsts = Vec::new();
    for _ in 0..20 {
        let pages = rig.pages("$top=30");
        assert_eq!(
            pages.concat(),
            [0, 1]
                .map(|odd| (odd..40)
                    .step_by(2)
                    .map(move |n| format!("{odd}/{n:06}"))
                    .collect::<Vec<_>>())
                .concat()
        );
        firsts.push(pages[0].len());
    }
    assert!(firsts.contains(&0) && (1..30).contains(firsts.iter().max().unwrap()), "{firsts:?}");
    assert_eq!(
        rig.request("GET", "/Tables").send().json()["value"],
        json!([{"TableName": "jobs"}])
    );
}

#[test]
fn a_listing_of_tables_is_shortened_too() {
    let rig = Rig::with(&["--fault", "short-page,operation=QueryTables"]);
    let first = rig.request("GET", "/Tables").send();
    assert_eq!(first.json()["value"], json!([]));
    let token = first.header("x-ms-continuation-NextTableName").unwrap();
    let rest = rig.request("GET", &format!("/Tables?NextTableName={token}")).send();
    assert_eq!(
        (rest.json()["value"].clone(), rest.header("x-ms-continuation-NextTableName")),
        (json!([{"TableName": "jobs"}]), None)
    );
}

#[test]
fn chaos_shortens_some_pages() {
    let rig = Rig::bare(&["--in-memory", "--chaos=1"]);
    rig.fill(numbered(2));
    let pages =
        (0..100).map(|_| rig.request("GET", "/jobs").send()).filter(|page| page.status == 200);
    let short = pages.filter(|page| keys(page).len() < 2).collect::<Vec<_>>();
    assert!((5..50).contains(&short.len()), "{}", short.len());
    assert!(short.iter().all(|page| page.header("x-ms-continuation-NextPartitionKey").is_some()));
}
