//! Program files in each encoding, and what of their text can reach generated code.

use std::fs;

use corsac::{Database, Device, Error, ErrorKind, Options, Program, Stage, Value};

fn compile(files: &[(&str, Vec<u8>)]) -> Result<Program, Error> {
    let folder = tempfile::tempdir().unwrap();
    Program::from_files(files.iter().map(|(name, bytes)| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }))
}

fn open(program: &Program) -> Database {
    let mut options = Options::default();
    options.device = Device::Cpu;
    Database::open(program, options).unwrap()
}

/// UTF-8 without and with a byte-order mark, and then UTF-16 in both orders.
fn encodings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{FEFF}{text}");
    let wide = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    [text.into(), marked.clone().into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)]
}

fn spellings(text: &str) -> impl Iterator<Item = Vec<u8>> {
    encodings(text).into_iter().chain(encodings(&text.replace('\n', "\r\n")))
}

#[test]
fn every_encoding_and_line_ending_means_the_same() {
    for bytes in spellings("// größe\ns(\"\"\"é\n🦊\"\"\"). /* one\ntwo */\np(x) <-\n  s(x). // end\n") {
        let mut database = open(&compile(&[("a.logic", bytes)]).unwrap());
        database.evaluate(&["p"]).unwrap();
        assert_eq!(database.rows("p").unwrap(), [[Value::from("é\n🦊")]]);
    }
}

#[test]
fn every_encoding_and_line_ending_gives_the_same_places() {
    for bytes in spellings("p(x).\n// é\nq(\"🦊\", y).\n") {
        let message = compile(&[("a.logic", bytes)]).unwrap_err().to_string();
        assert!(message.contains("a.logic:1:3: ") && message.contains("a.logic:3:8: "), "{message}");
        assert!(!message.contains(['\r', '\u{FEFF}']), "{message:?}");
    }
}

#[test]
fn bytes_that_break_the_encoding_are_refused_with_their_line() {
    let [plain, marked, little, big] = encodings("p(1).\np(2).\n");
    for (bytes, tail, encoding) in [
        (plain, &[0xE9, b'.'][..], "UTF-8"),
        (marked, &[0xC3], "UTF-8"),
        (little, &[0x00, 0xDC], "UTF-16LE"),
        (big, &[0x00], "UTF-16BE"),
    ] {
        let error = compile(&[("a.logic", [&bytes, tail].concat())]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Program);
        assert!(error.to_string().contains(&format!("a.logic:3: the text is not {encoding};")), "{error}");
    }
}

/// The lines of CUDA for a program with these names and this string, less the title of each kernel.
fn cuda(file: &str, name: &str, string: &str) -> Vec<String> {
    let text = format!(
        r#"_e("a", "{string}"). _e("{string}", "b"). _e("b", "c").
        _p({name}, y) <- _e({name}, y).
        _p({name}, z) <- _p({name}, y), _e(y, z), z != "{string}".
        {name}[x + "{string}", "{string}"] += 1 <- _p(x, y), !string:like(y, "{string}%").
        !(_p({name}, {name}), {name} < "{string}")."#
    );
    // A local name that another file has too is known by its file's name.
    let program = compile(&[(file, text.into()), ("b.logic", "_e(1). _p(1).".into())]).unwrap();
    let listing = open(&program).explain(&[name], Stage::Cuda).unwrap();
    let (titles, code): (Vec<_>, _) =
        listing.lines().map(str::to_owned).partition(|line| line.starts_with("// kernel "));
    assert!(titles.iter().any(|title| title.contains("oops") == file.contains("oops")));
    assert!(titles.iter().all(|title| !title.contains(['\\', '\r', '\0'])), "{titles:?}");
    code
}

#[test]
#[cfg(unix)]
fn no_name_or_string_reaches_generated_code() {
    let string = r#"oops\n#include \"oops\"\r\n*/ oops \\\n\u0000 oops"#;
    let hostile = cuda("*/oops\n#include \"oops\"\r oops\\\n.logic", "$oops_größe", string);
    assert!(hostile.iter().any(|line| line.contains("PIPELINE_KERNEL")));
    assert!(hostile.iter().all(|line| !line.contains("oops")));
    assert_eq!(hostile, cuda("a.logic", "n", "s"));
}
