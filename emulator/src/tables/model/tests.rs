//! Filters, their key ranges and scans, against a plain list and a plain reading of each filter.

use std::{cell::Cell, cmp::Ordering, future};

use fastrand::Rng;
use futures_util::FutureExt;
use itertools::Itertools;
use uuid::Uuid;

use super::*;
use crate::azure::Timestamp;

/// Prefixes of each other, and some whose order differs between UTF-8 and UTF-16.
const TEXTS: [&str; 9] = ["", "a", "a b", "aa", "B", "b", "it's", "😀", "\u{ff21}"];
const NAMES: [&str; 6] = ["PartitionKey", "PartitionKey", "RowKey", "Timestamp", "A", "não"];

/// A value as the plain model sees it: the rank of its type, and numbers that order it within that.
type Plain = (u8, Vec<f64>);
type Row = Vec<(&'static str, Plain)>;
type Test = Box<dyn Fn(&Row) -> bool>;

/// With the literal that stands for it.
fn text(random: &mut Rng) -> (Value, Plain, String) {
    let text = random.choice(TEXTS).unwrap();
    (
        Value::String(text.into()),
        (5, text.encode_utf16().map(f64::from).collect()),
        format!("'{}'", text.replace('\'', "''")),
    )
}

fn time(number: u8) -> (Value, Plain, String) {
    let literal = format!("datetime'1970-01-01T00:00:00.000000{number}Z'");
    (Value::DateTime(Timestamp::from_ticks(number.into())), (2, vec![number.into()]), literal)
}

fn any_value(random: &mut Rng) -> (Value, Plain, String) {
    let small = random.u8(..4);
    let (signed, plain) = (i32::from(small) - 1, |rank, number: f64| (rank, vec![number]));
    match random.u8(..9) {
        0 => (Value::Binary([small, 255].into()), plain(0, small.into()), format!("X'0{small}fF'")),
        1 => (Value::Boolean(small > 1), plain(1, (small / 2).into()), (small > 1).to_string()),
        2 => time(small),
        3 => (Value::Int32(signed), plain(3, signed.into()), signed.to_string()),
        4 => (Value::Int64(signed.into()), plain(3, signed.into()), format!("{signed}L")),
        5 => {
            let half = f64::from(signed) / 2.0;
            (Value::Double(half), plain(3, half), format!("{half:?}"))
        }
        6 => {
            let id = Uuid::from_u128(small.into());
            (Value::Guid(id), plain(4, small.into()), format!("guid'{id}'"))
        }
        _ => text(random),
    }
}

fn comparison(random: &mut Rng) -> (String, Test) {
    use Ordering::{Equal, Greater, Less};
    let name = random.choice(NAMES).unwrap();
    let (_, plain, literal) =
        if name.ends_with("Key") && random.u8(..8) > 0 { text(random) } else { any_value(random) };
    let operators: [(_, &[_]); 6] = [
        ("eq", &[Equal]),
        ("ne", &[Less, Greater]),
        ("gt", &[Greater]),
        ("ge", &[Greater, Equal]),
        ("lt", &[Less]),
        ("le", &[Less, Equal]),
    ];
    let ((word, orders), is_swapped) = (random.choice(operators).unwrap(), random.u8(..4) == 0);
    let text = if is_swapped {
        format!("{literal} {word} {name}")
    } else {
        format!("{name} {word} {literal}")
    };
    let holds = move |row: &Row| {
        row.iter().filter(|property| property.0 == name).any(|(_, value)| {
            orders.contains(
                &if is_swapped { plain.partial_cmp(value) } else { value.partial_cmp(&plain) }
                    .unwrap(),
            )
        })
    };
    (text, Box::new(holds))
}

/// Terms joined by `and` and `or`, with brackets only where they are needed.
fn filter(random: &mut Rng, depth: u8) -> (String, Test) {
    let term = |random: &mut Rng| -> (String, Test) {
        match random.u8(..12) {
            0..2 if depth > 0 => {
                let (text, holds) = filter(random, depth - 1);
                (format!("not({text})"), Box::new(move |row| !holds(row)))
            }
            2..5 if depth > 0 => {
                let (text, holds) = filter(random, depth - 1);
                (format!("( {text})"), holds)
            }
            5 => {
                let truth = random.bool();
                (truth.to_string(), Box::new(move |_| truth))
            }
            _ => comparison(random),
        }
    };
    let all = |random: &mut Rng| (0..random.u8(1..4)).map(|_| term(random)).collect_vec();
    let any = (0..random.u8(1..3)).map(|_| all(random)).collect_vec();
    let text = any.iter().map(|all| all.iter().map(|term| &term.0).join(" and ")).join(" or ");
    (text, Box::new(move |row| any.iter().any(|all| all.iter().all(|term| term.1(row)))))
}

fn table(random: &mut Rng) -> (Table, Vec<(Key, Row)>) {
    let (mut table, mut rows) = (Table::default(), Vec::<(Key, Row)>::new());
    for _ in 0..60 {
        let [(Value::String(partition), first, _), (Value::String(row), second, _)] =
            [(); 2].map(|()| text(random))
        else {
            panic!()
        };
        let (key, ticks) = (Key { partition, row }, random.u8(..4));
        let own = NAMES[4..].iter().map(|&name| (name, any_value(random))).collect_vec();
        let own = &own[..random.usize(..3)];
        let properties =
            own.iter().map(|(name, (value, ..))| ((*name).into(), value.clone())).collect();
        table.apply(
            key.clone(),
            Change::Put(Entity { timestamp: Timestamp::from_ticks(ticks.into()), properties }),
        );
        let mut plain =
            vec![("PartitionKey", first), ("RowKey", second), ("Timestamp", time(ticks).1)];
        plain.extend(own.iter().map(|(name, (_, plain, _))| (*name, plain.clone())));
        rows.retain(|known| known.0 != key);
        rows.push((key, plain));
    }
    rows.sort_by(|left, right| left.1[..2].partial_cmp(&right.1[..2]).unwrap());
    (table, rows)
}

fn page<'a>(
    table: &'a Table,
    filter: &Filter,
    start: Key,
    max_rows: usize,
    steps: &Cell<usize>,
) -> Page<'a> {
    let scan =
        Scan { range: KeyRange { start, end: None }, filter, max_rows, max_bytes: usize::MAX };
    scan.run(table.entities(), || {
        steps.update(|taken| taken + 1);
        future::ready(())
    })
    .now_or_never()
    .unwrap()
}

#[test]
fn the_pages_of_any_filter_hold_what_a_plain_reading_finds() {
    let mut telling = 0;
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let (table, rows) = table(random);
        for _ in 0..100 {
            let ((text, holds), size) = (filter(random, 2), random.usize(1..20));
            let parsed =
                Filter::parse(&text).unwrap_or_else(|error| panic!("{text}: {}", error.why));
            let (mut pages, mut next) = (Vec::new(), Some(Key::default()));
            while let Some(start) = next {
                let page = page(&table, &parsed, start, size, &Cell::new(0));
                pages.push(page.rows.iter().map(|row| row.0).collect_vec());
                next = page.next.cloned();
            }
            let expected =
                rows.iter().filter(|(_, row)| holds(row)).map(|(key, _)| key).collect_vec();
            assert_eq!(
                (pages.concat(), pages.len()),
                (expected.clone(), expected.len().div_ceil(size).max(1)),
                "{text}"
            );
            telling += usize::from((1..rows.len()).contains(&expected.len()));
        }
    }
    assert!(telling > 2000, "only {telling} filters matched some entities but not all");
}

#[test]
fn keys_in_a_filter_bound_the_scan_and_a_long_one_ends_its_page() {
    let (mut table, entity) = (
        Table::default(),
        Entity { timestamp: Timestamp::default(), properties: [].into_iter().collect() },
    );
    for number in 0..101_000 {
        let key =
            Key::new(format!("{:03}", number / 1000), format!("{:03}", number % 1000)).unwrap();
        table.apply(key, Change::Put(entity.clone()));
    }
    for (text, found, steps, next) in [
        ("PartitionKey eq '050' and RowKey gt '100' and RowKey le '200'", 100, 0, None),
        ("PartitionKey eq '050' and (RowKey eq '001' or RowKey eq '003')", 2, 0, None),
        ("PartitionKey gt '099' and RowKey ne '000'", 999, 1, None),
        ("RowKey eq '999'", 100, 195, Some("100/000")),
    ] {
        let taken = Cell::new(0);
        let page = page(&table, &Filter::parse(text).unwrap(), Key::default(), 1000, &taken);
        assert_eq!(
            (page.rows.len(), taken.get(), page.next.map(Key::to_string).as_deref()),
            (found, steps, next),
            "{text}"
        );
    }
}
