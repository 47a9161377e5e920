//! The eight tables, as `tpchgen-cli` would write them.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::thread;

use tempfile::TempDir;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator, PartSuppGenerator,
    RegionGenerator, SupplierGenerator,
};

/// A folder of `.tbl` files.
pub fn generate(scale: f64) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path();
    thread::scope(|scope| {
        scope.spawn(|| write(path, "lineitem", LineItemGenerator::new(scale, 1, 1).iter()));
        write(path, "region", RegionGenerator::new(scale, 1, 1).iter());
        write(path, "nation", NationGenerator::new(scale, 1, 1).iter());
        write(path, "part", PartGenerator::new(scale, 1, 1).iter());
        write(path, "supplier", SupplierGenerator::new(scale, 1, 1).iter());
        write(path, "partsupp", PartSuppGenerator::new(scale, 1, 1).iter());
        write(path, "customer", CustomerGenerator::new(scale, 1, 1).iter());
        write(path, "orders", OrderGenerator::new(scale, 1, 1).iter());
    });
    folder
}

fn write(folder: &Path, table: &str, rows: impl Iterator<Item = impl Display>) {
    let mut file = BufWriter::new(File::create(folder.join(format!("{table}.tbl"))).unwrap());
    for row in rows {
        writeln!(file, "{row}").unwrap();
    }
    file.flush().unwrap();
}
