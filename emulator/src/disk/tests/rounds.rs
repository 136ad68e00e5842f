//! The one write that the requests of a round share.

use std::pin::pin;

use futures_util::FutureExt;

use super::{super::Room, *};

fn share(journal: &Journal, number: u64) -> io::Result<()> {
    journal.append_in([record(number, Some("text"))], Room::Shared)
}

#[test]
fn a_round_is_written_when_its_first_request_is_answered() {
    let site = Site::new();
    let journal = site.open(Fsync::Interval);
    write(&journal, 0).unwrap();
    let before = site.data_files();
    {
        share(&journal, 1).unwrap();
        let mut first = pin!(journal.durable());
        assert!(first.as_mut().now_or_never().is_none());
        share(&journal, 2).unwrap();
        assert_eq!(site.data_files(), before);
        assert!(matches!(first.now_or_never(), Some(Ok(()))));
    }
    drop(journal);
    assert_eq!(site.replay().unwrap(), [0, 1, 2]);
}

#[test]
fn a_write_of_its_own_keeps_its_place_behind_the_round() {
    let site = Site::new();
    let journal = site.open(Fsync::Interval);
    share(&journal, 0).unwrap();
    write(&journal, 1).unwrap();
    drop(journal);
    assert_eq!(site.replay().unwrap(), [0, 1]);
}

#[test]
fn without_room_set_aside_a_write_that_fails_has_no_effect() {
    for (failing, free_bytes) in [(&[Call::Reserve][..], None), (&[], Some(1 << 20))] {
        let site = Site::new();
        site.files.faults().free_bytes = free_bytes;
        let journal = site.open(Fsync::Interval);
        write(&journal, 0).unwrap();
        site.fail(&[failing, &[Call::Append]].concat());
        assert!(share(&journal, 1).is_err());
        site.fail(failing);
        share(&journal, 2).unwrap();
        drop(journal);
        assert_eq!(site.replay().unwrap(), [0, 2]);
    }
}

#[test]
fn a_round_that_fails_is_not_acknowledged_and_voids_the_snapshot_under_way() {
    let site = Site::new();
    let journal = site.open(Fsync::Interval);
    write(&journal, 0).unwrap();
    let (generation, draft) = (journal.rotate().unwrap(), journal.draft().unwrap());
    share(&journal, 1).unwrap();
    site.fail(&[Call::Append]);
    journal.write_gathered();
    site.fail(&[]);
    assert!(matches!(journal.durable().now_or_never(), Some(Err(_))));
    assert!(share(&journal, 2).is_err());
    assert!(matches!(journal.install(draft, generation, || {}), Err(DiskError::Unsynced)));

    compact(&journal, &[0, 1]);
    write(&journal, 3).unwrap();
    drop(journal);
    assert_eq!(site.replay().unwrap(), [0, 1, 3]);
}
