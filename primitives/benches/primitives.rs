//! The primitives on the CPU, and on the GPU if there is one, in rows a second.

use corsac_kernel_ir::{self as ir, BinaryOp, Domain, Home, Kernel, Pipeline, Step, VariableKind, Version};
use corsac_primitives::cpu::Cpu;
use corsac_primitives::cuda::Cuda;
use corsac_primitives::{
    Binding, Column, Compile, Device, Feed, Heap, Index, Launch, Log, Set, Settings, Sink, Slice, Wave, Work,
    sorting,
};
use criterion::{BatchSize, Criterion, Throughput};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// `rows` random pairs over `domain`.
fn pairs(device: &dyn Device, seed: u64, domain: Domain, rows: u64) -> Log {
    let mut random = StdRng::seed_from_u64(seed);
    let mut column = || {
        let values = Vec::from_iter((0..rows).map(|_| random.random_range(domain.min..=domain.max)));
        Column::upload(device, domain, &values).unwrap()
    };
    Log::from_columns(vec![column(), column()], rows)
}

fn copy(device: &dyn Device, log: &Log) -> Vec<Column> {
    let columns = log.copy_out(device, 0..log.count()).unwrap();
    device.synchronize().unwrap();
    columns
}

fn sorted(device: &dyn Device, log: &Log) -> Log {
    sorting::distinct(device, copy(device, log), log.count()).unwrap()
}

fn index_shape(log: ir::VariableId, key: usize) -> ir::Index {
    ir::Index { log, key: vec![key], payload: vec![1 - key], growing: false, unique: false, searched: false }
}

fn index(device: &dyn Device, log: &Log, key: usize) -> Index {
    let mut index = Index::new(device, &index_shape(ir::VariableId(0), key), log.domains()).unwrap();
    index.update(device, log, false).unwrap();
    index
}

/// `out(x, z) <- log(x, y), x < y, log(y, z).`, with no set.
fn select_and_join(domain: Domain) -> (ir::Program, Pipeline) {
    let mut program = ir::Program::default();
    let shape = VariableKind::Log(ir::Log {
        columns: vec![domain; 2],
        home: Home::Scratch,
        sorted: false,
        pinned: false,
    });
    let [log, out] = ["log", "out"].map(|name| program.declare(name.into(), shape.clone()));
    let index = program.declare("index".into(), VariableKind::Index(index_shape(log, 0)));
    let mut pipeline = Pipeline::new(Some((log, Version::Full)), ir::Origin(0));
    let [x, y] = [0, 1].map(|column| pipeline.compute(domain, |to| Step::Load { to, from: log, column }));
    let condition =
        pipeline.compute(Domain::BOOLEAN, |to| Step::Binary { to, op: BinaryOp::Less, left: x, right: y });
    pipeline
        .steps
        .extend([Step::Filter { condition }, Step::Probe { index, version: Version::Full, key: vec![y] }]);
    let z = pipeline.compute(domain, |to| Step::Load { to, from: index, column: 1 });
    pipeline.steps.push(Step::Emit { log: out, set: None, tuple: vec![x, z] });
    (program, pipeline)
}

fn measure(criterion: &mut Criterion, name: &str, device: &dyn Device, rows: u64) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(rows)).sample_size(10);
    // Each run gets its own copy of `log`, which is not timed.
    let mut bench = |name: &str, log: &Log, run: &dyn Fn(Vec<Column>)| {
        let timed = |columns| {
            run(columns);
            device.synchronize().unwrap();
        };
        group.bench_function(name, |bencher| {
            bencher.iter_batched(|| copy(device, log), timed, BatchSize::PerIteration)
        });
    };
    let dense = Domain::range(0, rows as i64 / 2);
    let [matrix, narrow, wide] =
        [Domain::range(0, 1 << 15), dense, Domain::FULL].map(|domain| pairs(device, 1, domain, rows));
    let sort =
        |columns: Vec<Column>| sorting::sort(device, &Slice { columns: &columns, rows: 0..rows }, 2).unwrap();

    bench("scan", &pairs(device, 1, Domain::range(0, 1 << 33), rows + 1), &|columns| {
        device.scan(&columns[0], 0..rows).unwrap()
    });
    bench("sort narrow pairs", &narrow, &sort);
    bench("sort wide pairs", &wide, &sort);
    let (left, right) = (sorted(device, &narrow), sorted(device, &pairs(device, 2, dense, rows)));
    bench("unique", &left, &|columns| {
        drop(device.unique(&Slice { columns: &columns, rows: 0..left.count() }).unwrap())
    });
    bench("merge match", &left, &|_| drop(sorting::merge_match(device, &left, &right, 1).unwrap()));
    for (name, log) in [("bit matrix", &matrix), ("table of keys", &narrow), ("table of rows", &wide)] {
        bench(&format!("fill {name}"), log, &|_| drop(Set::of(device, log, true).unwrap()));
    }
    bench("index with offsets", &narrow, &|_| drop(index(device, &narrow, 1)));
    bench("index with a hash directory", &wide, &|_| drop(index(device, &wide, 1)));

    let ((program, pipeline), index) = (select_and_join(dense), index(device, &narrow, 0));
    let (executable, heap) = (device.prepare(&program, &Kernel::Pipeline(pipeline)), Heap::default());
    bench("select and join", &narrow, &|columns| {
        let [x, y, z] = [&columns[0], &columns[1], index.column(1).unwrap()].map(Binding::Column);
        let bindings = [
            x,
            y,
            Binding::None,
            Binding::None,
            Binding::Index(index.key(), index.runs(rows)),
            z,
            Binding::Sink(0),
        ];
        let (mut out, mut pending) =
            (Log::new(vec![dense; 2]), vec![Work::source(device.profile(), 0..rows)]);
        while let Some(work) = pending.pop() {
            let crew = executable.crew(0, Some(&work), u64::MAX).unwrap();
            let limit = out.reserve(device, crew.overshoot + work.rows()).unwrap() - crew.overshoot;
            let wave = Wave {
                sinks: &[Sink { log: &out, set: None, limit }],
                tables: &[],
                heap: &heap,
                repeats: false,
            };
            let launch = Launch { pipeline: 0, bindings: bindings.to_vec(), crew, rows: Feed::Work(work) };
            let outcome = executable.launch(&wave, vec![launch]).unwrap();
            out.commit(outcome.emitted[0]);
            pending.extend(outcome.launches.into_iter().flat_map(|landing| landing.unfinished));
        }
    });
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    measure(&mut criterion, "cpu", &Cpu::open(Settings::default()).unwrap(), 1 << 21);
    match Cuda::open(Settings { compile: Compile::Wait, ..Settings::default() }) {
        Ok(cuda) => measure(&mut criterion, "gpu", &cuda, 1 << 25),
        Err(why) => eprintln!("{why}"),
    }
    criterion.final_summary();
}
