//! Running out of device memory is an error like any other.

use corsac::{Device, ErrorKind, Options};
use itertools::iproduct;

use crate::case::Case;
use crate::check::run;

fn square(side: i64) -> Case {
    Case::new("number(x) -> int(x).\npair(x, y) <- number(x), number(y).")
        .given("number", (0..side).map(|x| [x]))
}

fn on_gpu(device_memory: Option<u64>) -> Options {
    let mut options = Options::default();
    options.device = Device::Gpu;
    options.device_memory = device_memory;
    options
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_works_again_after_running_out_of_memory() {
    // Even at one bit each, these 1.6 billion pairs take 200 MB.
    let mut database = square(40_000).load(on_gpu(Some(64 << 20))).expect("the input fits");
    let Err(error) = database.evaluate(&["pair"]) else { panic!("the pairs fit in 64 MiB") };
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");

    let small = square(100).derives("pair", iproduct!(0..100, 0..100).map(|(x, y)| [x, y]));
    assert_eq!(run(&small, on_gpu(None)), Ok(()), "beside the database that failed");
    drop(database);
    assert_eq!(run(&small, on_gpu(Some(64 << 20))), Ok(()), "after it, within the same limit");
}
