//! Times small commits and point queries, and prints the tables of docs/performance.md. Every count is checked against an
//! evaluation from scratch.
//!
//! ```sh
//! cargo bench --bench live -- cpu EDGES    # or gpu; EDGES is a file of pairs of ints
//! ```

use std::error::Error;
use std::time::{Duration, Instant};

use corsac::{Compile, Database, Datetime, Device, Options, Program, Transaction};
use rand::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const CLOSURE: &str = "
    edge(x, y) -> int(x), int(y).
    path(x, y) <- edge(x, y).
    path(x, z) <- path(x, y), edge(y, z).";
const POLICY: &str = include_str!("../examples/access-control/program.logic");
const COMMITS: usize = 100;

fn main() -> Outcome {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|it| it != "--bench"));
    let device = match arguments.first().map(String::as_str) {
        Some("cpu") => Device::Cpu,
        Some("gpu") => Device::Gpu,
        _ => return Err("the arguments are `cpu` or `gpu`, and then any files of edges".into()),
    };
    access_control(device)?;
    arguments[1..].iter().try_for_each(|edges| closure(device, edges))
}

fn open(text: &str, device: Device) -> Outcome<Database> {
    let mut options = Options::default();
    (options.device, options.compile) = (device, Compile::Wait);
    Ok(Database::open(&Program::from_text("bench.logic", text)?, options)?)
}

fn timed<T>(work: impl FnOnce() -> Result<T, corsac::Error>) -> Outcome<(T, Duration)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}

/// The median, the 90th percentile and the longest, in milliseconds.
fn spread(mut times: Vec<Duration>) -> [f64; 3] {
    times.sort();
    [times.len() / 2, times.len() * 9 / 10, times.len() - 1].map(|at| times[at].as_secs_f64() * 1e3)
}

fn expect(found: u64, expected: u64) -> Outcome {
    if found == expected { Ok(()) } else { Err(format!("{found} rows, expected {expected}").into()) }
}

fn closure(device: Device, file: &str) -> Outcome {
    let mut database = open(CLOSURE, device)?;
    database.load_file("edge", file)?;
    let evaluations =
        (0..4).map(|_| Ok(database.evaluate(&["edge", "path"])?.evaluate)).collect::<Outcome<Vec<_>>>()?;
    let ([recompute, ..], rows) = (spread(evaluations[1..].to_vec()), database.count("path")?);
    let edges = database.read("edge")?.to_vec::<(i64, i64)>()?;
    let (_, first) = timed(|| database.commit(&Transaction::new()))?;
    println!(
        "\n{file}: {rows} paths, recomputed in {recompute:.1} ms. An empty first commit takes {first:.2?}.\n"
    );
    println!(
        "| Commit | Median rows changed | Median (ms) | 90th percentile (ms) | Longest (ms) | Recomputing / median |"
    );
    println!("|---|--:|--:|--:|--:|--:|");

    let mut rng = StdRng::seed_from_u64(1);
    let old = Vec::from_iter(edges.choose_multiple(&mut rng, COMMITS).copied());
    let mut node = || edges[rng.random_range(0..edges.len())].0;
    let new = Vec::from_iter(
        std::iter::repeat_with(|| (node(), node()))
            .filter(|it| edges.binary_search(it).is_err())
            .take(COMMITS),
    );
    let steps = [
        ("Retract an edge", &old, false),
        ("Insert it again", &old, true),
        ("Insert an edge between random nodes", &new, true),
        ("Retract it again", &new, false),
    ];
    for (at, (label, edges, inserts)) in steps.into_iter().enumerate() {
        let (mut sizes, mut times) = (Vec::new(), Vec::new());
        for &edge in edges {
            let mut transaction = Transaction::new();
            if inserts {
                transaction.insert("edge", [edge])
            } else {
                transaction.retract("edge", [edge])
            };
            let (changes, time) = timed(|| database.commit(&transaction))?;
            sizes.push(changes.iter().map(|change| change.added.len() + change.removed.len()).sum::<usize>());
            times.push(time);
        }
        sizes.sort_unstable();
        let ([median, most, longest], size) = (spread(times), sizes[sizes.len() / 2]);
        println!("| {label} | {size} | {median:.2} | {most:.1} | {longest:.0} | {:.1} |", recompute / median);
        let expected =
            if at % 2 == 1 { rows } else { from_scratch(CLOSURE, device, &database, &["edge"], "path")? };
        expect(database.count("path")?, expected)?;
    }
    Ok(())
}

/// The size of a result, given a database's inputs as they now are.
fn from_scratch(
    text: &str,
    device: Device,
    database: &Database,
    inputs: &[&str],
    result: &str,
) -> Outcome<u64> {
    let mut fresh = open(text, device)?;
    for input in inputs {
        fresh.insert(input, corsac::Facts::arrow(database.read(input)?.to_arrow()?))?;
    }
    fresh.evaluate(&[result])?;
    Ok(fresh.count(result)?)
}

/// A random organisation, in which a group has some 20 users and a folder 10 items.
struct Organisation(StdRng);

impl Organisation {
    const USERS: u32 = 100_000;
    const GROUPS: u32 = 10_000;
    const FOLDERS: u32 = 50_000;
    const DOCUMENTS: u32 = 450_000;

    fn pick(&mut self, kind: &str, numbers: std::ops::Range<u32>) -> String {
        format!("{kind} {}", self.0.random_range(numbers))
    }

    fn user(&mut self) -> String {
        self.pick("user", 0..Self::USERS)
    }

    fn group(&mut self) -> String {
        self.pick("group", 0..Self::GROUPS)
    }

    /// One that holds documents.
    fn folder(&mut self) -> String {
        self.pick("folder", Self::FOLDERS / 10..Self::FOLDERS)
    }

    fn grant(&mut self) -> Outcome<(String, &'static str, String, Datetime)> {
        let who = if self.0.random_ratio(1, 50) { self.group() } else { self.user() };
        let until = format!("{}-01-01", self.0.random_range(2029..2040)).parse()?;
        Ok((who, ["viewer", "editor", "owner"][self.0.random_range(0..3)], self.folder(), until))
    }

    fn fill(&mut self, database: &mut Database) -> Outcome {
        let user = |number| format!("user {number}");
        database.insert("inherits", [("editor", "viewer"), ("owner", "editor")])?;
        database.insert("permits", [("viewer", "read"), ("editor", "write"), ("owner", "share")])?;
        database.insert("signed_in", (0..Self::USERS).map(|number| (user(number), number % 10 != 0)))?;
        database.insert("member", (0..2 * Self::USERS).map(|number| (user(number / 2), self.group())))?;
        database.insert(
            "parent",
            (1..Self::FOLDERS).map(|it| (format!("folder {it}"), format!("folder {}", it / 10))),
        )?;
        database
            .insert("parent", (0..Self::DOCUMENTS).map(|it| (format!("document {it}"), self.folder())))?;
        database.insert("grant", (0..190_000).map(|_| self.grant()).collect::<Outcome<Vec<_>>>()?)?;
        database.insert("deny", (0..10_000).map(|_| (self.user(), "write", self.folder())))?;
        Ok(database.insert("sensitive", (0..10).map(|_| (self.folder(),)))?)
    }
}

fn access_control(device: Device) -> Outcome {
    const INPUTS: [&str; 8] =
        ["inherits", "permits", "signed_in", "member", "parent", "grant", "deny", "sensitive"];
    let (mut database, mut people) = (open(POLICY, device)?, Organisation(StdRng::seed_from_u64(1)));
    people.fill(&mut database)?;
    let (_, first) = timed(|| database.commit(&Transaction::new()))?;
    let facts = INPUTS.iter().map(|input| database.count(input)).sum::<Result<u64, _>>()?;
    println!(
        "\nAccess control: {facts} facts, {} allowed. The first commit takes {first:.2?}.\n",
        database.count("allowed")?
    );
    println!(
        "| A commit of one fact, and a point query | Median (ms) | 90th percentile (ms) | Longest (ms) |\n|---|--:|--:|--:|"
    );
    let mut times = [const { Vec::new() }; 6];
    for number in 0..10 * COMMITS {
        let (grant, member) = (people.grant()?, (people.user(), people.group()));
        let (user, document) = (people.user(), people.pick("document", 0..Organisation::DOCUMENTS));
        let transactions = [
            Transaction::new().insert("grant", [grant.clone()]).clone(),
            Transaction::new().retract("grant", [grant]).clone(),
            Transaction::new().insert("member", [member.clone()]).clone(),
            Transaction::new().retract("member", [member]).clone(),
            Transaction::new().upsert("parent", [(document.clone(), people.folder())]).clone(),
            Transaction::new()
                .insert("parent", [(format!("new document {number}"), people.folder())])
                .clone(),
        ];
        let parameters = [("user", user.into()), ("document", document.into())];
        for (transaction, times) in transactions.iter().zip(&mut times) {
            let both = || {
                database
                    .commit(transaction)
                    .and_then(|_| database.query(r#"allowed(user[], "read", document[])"#, &parameters))
            };
            times.push(timed(both)?.1);
        }
    }
    let labels = [
        "Insert a grant",
        "Retract it",
        "Add a user to a group",
        "Retract that",
        "Move a document",
        "Add a document",
    ];
    for (label, [median, most, longest]) in labels.iter().zip(times.map(spread)) {
        println!("| {label} | {median:.3} | {most:.3} | {longest:.1} |");
    }
    expect(database.count("allowed")?, from_scratch(POLICY, device, &database, &INPUTS, "allowed")?)
}
