//! Spreads a test's work over the cores.

use std::sync::Mutex;
use std::thread;

/// Applies `work` to each item, on one thread a core, and returns the results in order.
///
/// These are plain threads because the work blocks on the engine, which may need rayon's global pool itself.
pub fn map<T, R: Send>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.enumerate());
    let next = || queue.lock().expect("no thread panics while it holds the queue").next();
    let worker = || std::iter::from_fn(next).map(|(at, item)| (at, work(item))).collect::<Vec<_>>();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker panicked")).collect()
    });
    results.sort_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}
