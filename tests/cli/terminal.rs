//! `corsac repl` on a terminal, which `script` provides.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use crate::{CORSAC, ENDLESS, Folder, spawn};

const PROMPT: &str = "corsac> ";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";

struct Terminal {
    child: Child,
    output: Receiver<u8>,
}

impl Terminal {
    fn open(folder: &Folder, arguments: &str) -> Self {
        let mut script = Command::new("script");
        script.args(["-qec", &format!("exec \"$CORSAC\" repl {arguments}"), "/dev/null"]);
        script
            .env("CORSAC", CORSAC)
            .env("TERM", "xterm")
            .env("XDG_STATE_HOME", folder.0.path().join("state"));
        let mut child = spawn(&mut script, folder.0.path());
        let (mut stdout, (sender, output)) = (child.stdout.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut byte = [0];
            while stdout.read_exact(&mut byte).is_ok() && sender.send(byte[0]).is_ok() {}
        });
        let mut terminal = Self { child, output };
        terminal.press("", &[PROMPT]);
        terminal
    }

    /// Types the keys, and waits for each text in turn.
    #[track_caller]
    fn press(&mut self, keys: &str, texts: &[&str]) {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        let mut seen = Vec::new();
        for text in texts {
            while !seen.ends_with(text.as_bytes()) {
                let Ok(byte) = self.output.recv_timeout(Duration::from_secs(30)) else {
                    panic!("no {text:?} in {:?}", String::from_utf8_lossy(&seen))
                };
                seen.push(byte);
            }
        }
    }

    fn leave(mut self) {
        self.press(CTRL_D, &["\n"]);
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
    }
}

#[test]
fn tab_completes_and_the_history_outlasts_the_session() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, "");
    terminal.press(":lo\t tc.l\t\r", &["\n", PROMPT]);
    terminal.press("inp\t ed\t=in/e\t\r", &["\n", PROMPT]);
    terminal.press("?- pa\t(1,\r", &["...> "]);
    terminal.press("y).\r", &[" y\r\n--\r\n 2\r\n10\r\n(2 rows)", PROMPT]);
    terminal.leave();
    assert!(folder.read("state/corsac/history").contains(":load tc.logic\ninput edge=in/edge.tsv\n"));

    let mut terminal = Terminal::open(&folder, "tc.logic -F in");
    terminal.press(&format!("{UP}\r"), &["(2 rows)", PROMPT]);
    terminal.leave();
}

#[test]
fn ctrl_c_stops_a_command_or_clears_a_clause_and_the_session_goes_on() {
    let folder = Folder::new().with("n.logic", ENDLESS);
    let mut terminal = Terminal::open(&folder, "n.logic tc.logic -F in");
    for _ in 0..2 {
        terminal.press("count n\r", &[" on the cpu, "]);
        terminal.press(CTRL_C, &["interrupted", PROMPT]);
    }
    terminal.press("edge(5,\r", &["...> "]);
    terminal.press(CTRL_C, &[PROMPT]);
    terminal.press("count path\r", &["path\t3", PROMPT]);
    terminal.leave();
}
