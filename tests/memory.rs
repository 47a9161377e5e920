//! Transactions that come back to where they started leave no memory behind. This has a process to itself, since it counts
//! every allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use corsac::{Database, Device, Options, Program, Transaction};

static HELD: AtomicIsize = AtomicIsize::new(0);

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.fetch_add(layout.size().cast_signed(), Relaxed);
        // SAFETY: the caller keeps the trait's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size().cast_signed(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Each visitor has a name, an entity, a computed string and a total that no other has had.
const PROGRAM: &str = r#"
    person(p), name(p:n) -> string(n).
    knows(a, b) -> person(a), person(b).
    owes(a, amount) -> person(a), decimal(amount).
    reaches(a, b) <- knows(a, b).
    reaches(a, c) <- reaches(a, b), knows(b, c).
    greeting(a, "hello, " + name[a]) <- reaches(a, _), !reaches(a, a).
    debt[] += amount <- owes(_, amount)."#;

#[test]
fn a_hundred_thousand_transactions_leave_memory_flat() {
    let mut options = Options::default();
    options.device = Device::Cpu;
    let mut database =
        Database::open(&Program::from_text("visits.logic", PROGRAM).unwrap(), options).unwrap();
    database
        .insert("knows", (0..2000).map(|it| (format!("host {it}"), format!("host {}", it / 4 * 4))))
        .unwrap();
    let mut peaks = [0; 10];
    for visit in 0..50_000 {
        let (visitor, host) = (format!("visitor {visit}"), format!("host {}", visit % 2000));
        let (knows, owes) = ([(&*visitor, &*host)], [(&*visitor, visit)]);
        let arrival =
            database.commit(Transaction::new().insert("knows", knows).insert("owes", owes)).unwrap();
        assert_eq!(arrival.get("greeting").unwrap().added.len(), 1);
        database.commit(Transaction::new().retract("knows", knows).retract("owes", owes)).unwrap();
        assert!(database.query("reaches(who[], _)", &[("who", visitor.into())]).unwrap().is_empty());
        let peak = &mut peaks[visit as usize / 5000];
        *peak = HELD.load(Relaxed).max(*peak);
    }
    // The first tenth has seen every table grow to its size. One byte left by each later transaction would show.
    assert!(peaks[1..].iter().all(|&peak| peak < peaks[0] + 80_000), "{peaks:?}");
}
