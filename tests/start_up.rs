//! What a process does before and beside its work: choosing a device, compiling, and keeping the cache.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// A job that takes a GPU's interpreter some milliseconds, and one that takes any CPU seconds.
const HOT: u64 = 14_000;
const LARGE: u64 = 140_000;

/// A folder with a program, which visits every pair of so many numbers, and a cache that starts empty.
struct Job {
    folder: TempDir,
    numbers: u64,
}

struct Outcome {
    stats: Value,
    stderr: String,
}

impl Job {
    fn new(numbers: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let rules =
            format!("n(x) <- int:range(1, {numbers}, 1, x). pairs[] += 1 <- n(x), n(y), (x * y) % 7 = 3.");
        fs::write(folder.path().join("pairs.logic"), rules).unwrap();
        Self { folder, numbers }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_corsac"));
        command.args(arguments.split_whitespace()).current_dir(&self.folder).env("CORSAC_CACHE", "cache");
        command
    }

    /// Runs the program, and checks its answer: each of six remainders has one partner.
    #[track_caller]
    fn run(&self, options: &str, environment: &[(&str, &str)]) -> Outcome {
        let mut command =
            self.command(&format!("run pairs.logic --print pairs --stats stats.json {options}"));
        let output = command.envs(environment.iter().copied()).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let expected = format!("{}\n", 6 * (self.numbers / 7).pow(2));
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected, "{stderr}");
        assert!(output.status.success(), "{stderr}");
        let stats =
            serde_json::from_slice(&fs::read(self.folder.path().join("stats.json")).unwrap()).unwrap();
        Outcome { stats, stderr }
    }

    fn cached(&self, extension: &str) -> Vec<PathBuf> {
        let files = fs::read_dir(self.folder.path().join("cache")).into_iter().flatten();
        files.map(|file| file.unwrap().path()).filter(|file| file.extension().unwrap() == extension).collect()
    }
}

/// The loader lists each library that it looks for.
#[test]
#[cfg(target_env = "gnu")]
fn auto_looks_for_the_driver_only_once_a_job_is_large() {
    let run = |numbers| Job::new(numbers).run("-j 1", &[("LD_DEBUG", "libs"), ("CUDA_VISIBLE_DEVICES", "")]);
    let (small, large) = (run(70), run(HOT));
    assert!(!small.stderr.contains("libcuda") && !small.stderr.contains("libnvrtc"), "{}", small.stderr);
    assert!(large.stderr.contains("libcuda") && !large.stderr.contains("warning"), "{}", large.stderr);
    assert_eq!([&small.stats["device"], &large.stats["device"]], ["cpu"; 2]);
}

#[test]
#[ignore = "needs a GPU"]
fn auto_moves_a_large_job_to_the_gpu() {
    assert_eq!(Job::new(70).run("", &[]).stats["device"], "cpu");
    assert_eq!(Job::new(LARGE).run("-j 1", &[]).stats["device"], "gpu");
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_compiles_nothing_for_a_small_job_or_if_told_never_to() {
    for (numbers, options) in [(70, "--device gpu"), (HOT, "--device gpu --compile never")] {
        let job = Job::new(numbers);
        assert_eq!(job.run(options, &[]).stderr, "");
        assert_eq!([job.cached("hot"), job.cached("kernel")].concat(), [] as [PathBuf; 0]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn what_was_hot_on_the_gpu_is_compiled_from_the_start_of_the_next_run() {
    let job = Job::new(HOT);
    job.run("--device gpu", &[]);
    assert!(!job.cached("hot").is_empty() || !job.cached("kernel").is_empty());

    // This run waits for its input, so it evaluates nothing.
    fs::write(job.folder.path().join("copy.logic"), "a(x) -> int(x). b(x) <- a(x).").unwrap();
    let mut next = job.command("run copy.logic --input a=/dev/stdin --count b --device gpu");
    let (next, start) = (next.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(), Instant::now());
    while !job.cached("hot").is_empty() && start.elapsed() < Duration::from_secs(120) {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(next.wait_with_output().unwrap().stdout, b"b\t0\n");
    assert!(job.cached("hot").is_empty() && !job.cached("kernel").is_empty());
    job.run("--device gpu", &[]);
    assert!(job.cached("hot").is_empty(), "the kernel in the cache was not used");
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_survives_a_damaged_cache_and_one_that_cannot_be_written() {
    let job = Job::new(70);
    job.run("--device gpu --compile wait", &[]);
    let kernels = job.cached("kernel");
    assert!(!kernels.is_empty());
    kernels.iter().for_each(|file| fs::write(file, [7; 100]).unwrap());
    job.run("--device gpu --compile wait", &[]);
    assert!(kernels.iter().all(|file| fs::read(file).unwrap().windows(4).any(|it| it == b"\x7fELF")));
    assert_eq!(job.run("--device gpu --compile wait", &[("CORSAC_CACHE", "pairs.logic/cache")]).stderr, "");
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_needs_no_compiler_and_says_how_to_get_it() {
    let (job, hidden) = (Job::new(HOT), [("CORSAC_NVRTC", "nowhere")]);
    for options in ["--device gpu", "--device gpu --compile wait"] {
        let Outcome { stats, stderr } = job.run(options, &hidden);
        assert!(stats["device"] == "gpu" && stderr.contains("pip install"), "{stderr}");
    }
    let devices = String::from_utf8(job.command("devices").envs(hidden).output().unwrap().stdout).unwrap();
    assert!(
        ["gpu\tusable", "CUDA driver", "pip install"].iter().all(|part| devices.contains(part)),
        "{devices}"
    );
}

/// The driver then refuses every cubin, as it would on a card that none was built for.
#[test]
#[ignore = "needs a GPU"]
fn the_gpu_runs_the_ptx() {
    Job::new(700)
        .run("--device gpu --compile never", &[("CUDA_FORCE_PTX_JIT", "1"), ("CUDA_CACHE_DISABLE", "1")]);
}
