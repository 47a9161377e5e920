//! Whichever allocation fails, the call gives an error, nothing leaks, and the database still works.

use corsac::{Database, Device, Error, ErrorKind, Options, Program, Value};

/// It loads, recurses, negates, aggregates, sorts, makes strings and calls the host.
const PROGRAM: &str = r#"
    road(a, b, length) -> string(a), string(b), decimal(length).
    reach(a, b) <- road(a, b, _).
    reach(a, c) <- reach(a, b), road(b, c, _).
    twin(a, b) <- reach(a, b), reach(b, a).
    twin(a, c) <- twin(a, b), twin(b, c).
    distance[b] min= length <- road("t0", b, length).
    distance[c] min= distance[b] + length <- road(b, c, length).
    lanes[a] += 1 <- reach(a, b), !twin(a, b).
    label(string:upper[a] + "!", lanes[a] + distance[a]) <- reach(_, a).
    ranked(i; n, a) <- seq<<>> label(a, n)."#;

fn open(device: Device) -> Database {
    let mut options = Options::default();
    (options.device, options.threads, options.interpret_only) = (device, Some(1), true);
    let mut database = Database::open(&Program::from_text("roads.logic", PROGRAM).unwrap(), options).unwrap();
    let town = |number: i64| Value::from(format!("t{}", number % 40));
    let roads = (0..30).flat_map(|from| [1, 7].map(|step| [town(from), town(from + step), Value::Int(step)]));
    database.insert("road", roads.chain([[town(9), town(2), Value::Int(1)]])).unwrap();
    database
}

fn answer(database: &mut Database) -> Result<Vec<Vec<Value>>, Error> {
    database.evaluate(&["ranked"])?;
    database.rows("ranked")
}

/// The engine asks for less where it can, so one failure may be made up for. It cannot be if the rest fail too.
fn check(device: Device) {
    let mut clean = open(device);
    let (expected, held) = (answer(&mut clean).unwrap(), clean.monitor().memory());
    let allocations = clean.refuse_allocations(0..0);
    assert!(expected.len() > 20 && held > 0 && allocations > 50);
    for refused in (0..allocations).flat_map(|first| [first..first + 1, first..u64::MAX]) {
        let mut database = open(device);
        database.refuse_allocations(refused.clone());
        match answer(&mut database) {
            Ok(rows) => assert!(refused.end != u64::MAX && rows == expected, "{refused:?}"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{refused:?}: {error}"),
        }
        database.refuse_allocations(0..0);
        let monitor = database.monitor();
        assert_eq!(answer(&mut database).unwrap(), expected, "{refused:?}");
        assert_eq!(monitor.memory(), held, "{refused:?}");
        drop(database);
        assert_eq!(monitor.memory(), 0, "{refused:?}");
    }
}

#[test]
fn cpu() {
    check(Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu() {
    check(Device::Gpu);
}
