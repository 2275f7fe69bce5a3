//! A full disk, a closed pipe and an interrupt leave no partial or temporary file, and print no panic.

use crate::project::Project;

/// Every way to write a file. Each makes far more than the 4 KB that a disk is given below, and than a pipe holds.
const WRITERS: [&str; 11] = [
    "build big.ll",
    "build big.ll --emit asm",
    "build big.ll --emit ir",
    "build foreign.ll",
    "explain small.ll --function main",
    "reduce big.ll --test true",
    "qbe big.ssa",
    "cc -c big.ll",
    "cc -S big.c",
    "cc -c big.s",
    "cc big.c",
];

fn project() -> Project {
    const BYTES: usize = 300_000;
    let letters = "x".repeat(BYTES);
    let big = format!("@big = global [{BYTES} x i8] c\"{letters}\"\n");
    let project = Project::new(&[
        ("big.ll", &big),
        ("foreign.ll", &format!("module asm \".data; .fill {BYTES}, 1, 7\"\n")),
        ("big.ssa", &format!("export data $big = {{ b \"{letters}\" }}\n")),
        ("big.c", &format!("char big[] = \"{letters}\";\nint main(void) {{ return 0; }}\n")),
        ("big.s", &format!(".data\n.fill {BYTES}, 1, 7\n")),
        ("small.ll", "define i32 @main() {\n  ret i32 0\n}\n"),
        ("small.c", "int main(void) { return 0; }\n"),
    ]);
    project.run("mkdir tmp out");
    project
}

/// The names in the folders for outputs and for temporary files.
fn leftovers(project: &Project) -> String {
    project.run("find out tmp -mindepth 1")
}

/// The six random letters in the name of a temporary folder may spell any word.
fn without_random_names(mut message: String) -> String {
    while let Some(at) = message.find("/.tmp") {
        message.replace_range(at..at + "/.tmpXXXXXX".len(), "");
    }
    message
}

#[test]
fn a_full_disk_is_an_error_that_leaves_nothing() {
    let project = project();
    for writer in WRITERS {
        let line = format!("ulimit -f 8; LC_ALL=C TMPDIR=tmp chordal {writer} -o out/file.ll");
        let message = without_random_names(project.exits(&line, 1, ""));
        assert!(message.contains("too large") || message.contains("No space left"), "{writer}: {message}");
        assert!(!message.contains("panic") && !message.contains("bug"), "{writer}: {message}");
        assert_eq!(leftovers(&project), "", "{writer}");
    }
    // Here the object fits, and the linker's output does not.
    project.exits("ulimit -f 8; LC_ALL=C TMPDIR=tmp chordal cc small.c -o out/file", 1, "ld");
    assert_eq!(leftovers(&project), "");

    project.write("out/file", "earlier");
    project.exits("ulimit -f 8; chordal build big.ll -o out/file", 1, "cannot write `out/file`");
    assert_eq!((leftovers(&project), project.text("out/file")), ("out/file\n".into(), "earlier".into()));
}

#[test]
fn a_full_device_is_an_error() {
    let project = project();
    for writer in ["build big.ll", "qbe big.ssa", "cc -c big.ll"] {
        project.exits(&format!("chordal {writer} -o /dev/full"), 1, "cannot write `/dev/full`: No space left");
        project.exits(&format!("chordal {writer} -o - > /dev/full"), 1, "cannot write to standard output");
    }
    project.exits("chordal build missing.ll 2> /dev/full", 1, "");
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let project = project();
    for writer in ["build big.ll", "build big.ll --emit ir", "qbe big.ssa", "cc -S big.c"] {
        for output in ["-", "/dev/stdout"] {
            project.run(&format!("(chordal {writer} -o {output} 2> errors; echo $? > status) | head -c 1"));
            assert_eq!((&*project.text("errors"), &*project.text("status")), ("", "0\n"), "{writer} -o {output}");
        }
    }
}

/// The stand-in for a tool writes a part of its output, interrupts the command that started it, and waits.
fn interrupting_tool(project: &Project, name: &str, signal: &str) {
    let script =
        format!("#!/bin/sh\nfor last; do :; done\necho part > \"$last\"\nkill -{signal} $PPID\nexec sleep 100\n");
    project.write("script", script);
    project.run(&format!("mkdir -p tools && install script tools/{name}"));
}

#[test]
fn an_interrupt_removes_what_is_unfinished_and_stops_the_tool() {
    let project = project();
    project.write("macros.S", "");
    for (signal, status) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        interrupting_tool(&project, "linker", signal);
        for operands in ["small.c", "-c big.s", "-c macros.S"] {
            let command = format!("env --default-signal chordal cc {operands} -o out/file");
            let message =
                project.exits(&format!("TMPDIR=tmp CHORDAL_LINKER=tools/linker {command}; exit $?"), status, "");
            assert!(!message.contains("error"), "{message}");
            assert_eq!(leftovers(&project), "", "{signal} in cc {operands}");
        }
    }
}

#[test]
fn an_interrupt_during_the_system_assembler_leaves_nothing() {
    let project = project();
    project.write("script", "#!/bin/sh\nkill -TERM $PPID\n");
    project.run("mkdir tools && install script tools/aarch64-linux-gnu-as");
    let command = "chordal build foreign.ll --target aarch64-linux-gnu -o out/file";
    project.exits(&format!("TMPDIR=tmp PATH=tools:$PATH {command}; exit $?"), 143, "");
    assert_eq!(leftovers(&project), "");
}

/// gdb holds the command at the last moment at which its temporary file exists, and sends the signal there.
#[test]
fn an_interrupt_during_the_write_leaves_the_whole_file_or_none() {
    let project = project();
    for writer in ["build big.ll", "qbe big.ssa", "cc -c big.ll"] {
        let steps = "-ex 'catch syscall ftruncate' -ex 'handle SIGTERM nostop pass' -ex run -ex 'shell ls -A out' \
                     -ex delete -ex 'signal SIGTERM'";
        let log = project.run(&format!("gdb -batch -nx {steps} --args chordal {writer} -o out/file"));
        assert!(log.contains("\n.chordal") && log.contains("terminated with signal SIGTERM"), "{log}");
        match &*leftovers(&project) {
            "" => {}
            "out/file\n" => _ = project.run(&format!("chordal {writer} -o whole && cmp whole out/file && rm out/file")),
            other => panic!("{writer} leaves {other}"),
        }
    }
}
