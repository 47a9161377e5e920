//! Builds a program of one block, with its inputs, and runs it.

use corsac_kernel_ir::{
    self as ir, Block, Domain, Function, Home, Kernel, Origin, Pipeline, Program, Register, RelationId, Step,
    Terminator, VariableId, VariableKind, Version,
};
use corsac_primitives::{Column, Device, Log, Settings};
use corsac_runtime::{Error, Report, Store};

use crate::{OPTIONS, Open};

pub type Row = Vec<i64>;

pub struct Bench {
    pub device: Box<dyn Device>,
    pub store: Store,
    pub program: Program,
    pub kernels: Vec<Kernel>,
}

/// Calls `test` with ordinary buffers and `rows`, and then with tiny ones and far fewer.
pub fn at_each_size(open: Open, rows: i64, mut test: impl FnMut(Bench, i64)) {
    for (tiny_buffers, rows) in [(false, rows), (true, rows / 50)] {
        test(Bench::new(open(Settings { tiny_buffers, threads: Some(4), ..Settings::default() })), rows);
    }
}

pub fn call(pipeline: &mut Pipeline, domain: Domain, function: Function, arguments: &[Register]) -> Register {
    pipeline.compute(domain, |to| Step::Call { to, function, arguments: arguments.to_vec() })
}

pub fn constant(pipeline: &mut Pipeline, value: i64) -> Register {
    pipeline.compute(Domain::range(value, value), |to| Step::Constant { to, value })
}

impl Bench {
    pub fn new(device: Box<dyn Device>) -> Self {
        Self { device, store: Store::default(), program: Program::default(), kernels: Vec::new() }
    }

    pub fn log(&mut self, columns: &[Domain], home: fn(RelationId) -> Home, sorted: bool) -> VariableId {
        let (id, columns) = (self.program.variables.len(), columns.to_vec());
        let log = ir::Log { columns, home: home(RelationId(id)), sorted, pinned: false };
        self.program.declare(format!("log{id}"), VariableKind::Log(log))
    }

    /// Rows in order are one sorted chunk, and others are two chunks.
    pub fn input(&mut self, domains: &[Domain], rows: &[Row]) -> VariableId {
        let mut log = Log::new(domains.to_vec());
        for part in rows.chunks(if rows.is_sorted() { usize::MAX } else { rows.len().div_ceil(2) }) {
            let upload = |(at, &domain): (usize, _)| {
                Column::upload(&*self.device, domain, &Vec::from_iter(part.iter().map(|row| row[at])))
                    .unwrap()
            };
            log.append(domains.iter().enumerate().map(upload).collect(), part.len() as u64);
        }
        let input = self.log(domains, Home::Input, rows.is_sorted());
        self.store.logs.insert(RelationId(input.0), log);
        input
    }

    /// A pipeline that has loaded every column of a log.
    pub fn scan(&self, from: VariableId) -> (Pipeline, Vec<Register>) {
        let mut pipeline = Pipeline::new(Some((from, Version::Full)), Origin(self.kernels.len()));
        let load = |(column, &domain)| pipeline.compute(domain, |to| Step::Load { to, from, column });
        let loaded = self.program.columns(from).iter().enumerate().map(load).collect();
        (pipeline, loaded)
    }

    /// Ends a pipeline in a new output.
    pub fn emit(&mut self, mut pipeline: Pipeline, tuple: &[Register]) -> VariableId {
        let log = self.log(&Vec::from_iter(tuple.iter().map(|&at| pipeline.domain(at))), Home::Output, false);
        pipeline.steps.push(Step::Emit { log, set: None, tuple: tuple.to_vec() });
        self.kernels.push(Kernel::Pipeline(pipeline));
        log
    }

    pub fn run(&mut self) -> Result<Report, Error> {
        let blocks = vec![Block { kernels: self.kernels.clone(), terminator: Terminator::Return }];
        let program = ir::finish(Program { blocks, ..self.program.clone() }, &[ir::Pass::Fusion]);
        let report =
            corsac_runtime::Run::new(&*self.device, program.clone(), OPTIONS).finish(&mut self.store);
        self.store.heap.pull(&*self.device).unwrap();
        report
    }

    /// The rows of an output, in ascending order.
    pub fn rows(&self, output: VariableId) -> Vec<Row> {
        let (device, log) = (&*self.device, &self.store.logs[&RelationId(output.0)]);
        let download = |at| log.column(device, at).unwrap().download(device, 0..log.count()).unwrap();
        let columns = Vec::from_iter((0..log.domains().len()).map(download));
        let mut rows = Vec::from_iter(
            (0..log.count() as usize).map(|at| columns.iter().map(|column| column[at]).collect()),
        );
        rows.sort();
        rows
    }
}
