//! The table of `cc`'s flags: which take a value, and whom each is for. One that no row matches is clang's.
//!
//! clang records most flags in the IR, where the reader honours or refuses them. The rows that refuse are for flags
//! that clang keeps to its own passes and code generator, and that would be lost without a word.

/// Whom a flag is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    FrontEnd,
    /// With it, there is no code to make, and clang does all that is asked.
    FrontEndOnly,
    /// Goes on the linker's command line, in its place among the objects.
    Linker,
    /// For clang and for the system's driver, whenever that runs.
    Both,
    Assembler,
    /// Changes nothing that a program or its user could rely on.
    Nobody,
    /// Chordal cannot do what it asks.
    Refused,
}

/// A pattern that ends in `*` matches what starts with the rest. The first row that matches counts.
const TABLE: &[(Use, &[&str])] = &[
    (Use::FrontEndOnly, &["-E", "-M", "-MM", "-fsyntax-only", "-dumpversion", "-dumpmachine", "-print-*", "--print-*"]),
    (Use::Both, &["-pthread", "--sysroot*", "-B*", "-v"]),
    (
        Use::FrontEnd,
        &["-undef", "-fopenmp-simd", "-fcf-protection=none", "-mbranch-protection=none", "-fzero-call-used-regs=skip"],
    ),
    (Use::FrontEnd, &["-mcmodel=small", "-mcmodel=medlow", "-mcmodel=medany", "-mabi=lp64d", "-mabi=sysv"]),
    (
        Use::FrontEnd,
        &["-masm=att", "-mfpmath=sse", "-mno-sse3", "-mno-sse4*", "-fprofile-update=*", "-mtls-dialect=gnu"],
    ),
    (Use::Linker, &["-l*", "-L*", "-Wl,*", "-Xlinker", "-T*", "-u*", "-e", "-z*", "-r", "-s", "-fuse-ld=*"]),
    (Use::Linker, &["-shared*", "-static*", "-pie", "-no-pie", "-rdynamic", "-nostartfiles", "-nodefaultlibs"]),
    (Use::Linker, &["-nostdlib", "-nostdlib++", "-nolibc", "--shared", "--static", "--entry=*", "-specs=*"]),
    (Use::Assembler, &["-Wa,*", "-Xassembler"]),
    (Use::Nobody, &["-flto*", "-fno-lto", "-ffat-lto-objects", "-fno-fat-lto-objects", "-fuse-linker-plugin", "-pipe"]),
    (Use::Nobody, &["-fembed-bitcode=off"]),
    // The optimiser trusts every definition that is not weak.
    (Use::Refused, &["-fsemantic-interposition"]),
    // Instrumentation and hardening.
    (
        Use::Refused,
        &["-fsanitize=*", "-fsanitize-coverage=*", "-fprofile-*", "--coverage", "-ftest-coverage", "-p", "-pg"],
    ),
    (Use::Refused, &["-finstrument-function*", "-fxray-instrument", "-fpatchable-function-entry=*", "-fsplit-stack"]),
    (
        Use::Refused,
        &["-fcf-protection*", "-mbranch-protection=*", "-msign-return-address=*", "-fzero-call-used-regs=*"],
    ),
    (Use::Refused, &["-mretpoline*", "-mindirect-branch*", "-mfunction-return=*", "-mharden-sls=*", "-mlvi-*"]),
    (Use::Refused, &["-mspeculative-load-hardening", "-mseses", "-fno-jump-tables", "-mstack-protector-guard*"]),
    (Use::Refused, &["-fstack-check*", "-mstack-probe-size=*", "-mstrict-align", "-mno-unaligned-access"]),
    // Other conventions and registers.
    (Use::Refused, &["-m16", "-mx32", "-mabi=*", "-mcmodel=*", "-mbig-endian", "-masm=*", "-mfpmath=*", "-ffixed-*"]),
    (
        Use::Refused,
        &["-msoft-float", "-mgeneral-regs-only", "-mno-sse*", "-mno-80387", "-mno-x87", "-mno-implicit-float"],
    ),
    (Use::Refused, &["-mstack-alignment=*", "-mpreferred-stack-boundary=*", "-mincoming-stack-boundary=*"]),
    (Use::Refused, &["-femulated-tls", "-mtls-dialect=*", "-fsjlj-exceptions", "-fno-use-init-array", "-fopenmp*"]),
    // Other outputs.
    (Use::Refused, &["-emit-llvm", "-fembed-bitcode*", "-save-temps*", "--save-temps*", "-gsplit-dwarf*", "-###"]),
    (Use::Refused, &["-fstack-usage", "-mllvm"]),
];

/// The flags whose value is the next word when they stand alone.
const WITH_VALUE: &[&str] = &[
    "-o",
    "-x",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-B",
    "-T",
    "-u",
    "-e",
    "-z",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-include",
    "-include-pch",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-iprefix",
    "-iwithprefix",
    "-iwithprefixbefore",
    "--sysroot",
    "--param",
    "-target",
    "-Xclang",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-mllvm",
    "--serialize-diagnostics",
];

pub fn use_of(flag: &str) -> Use {
    let matches = |pattern: &&str| pattern.strip_suffix('*').map_or(flag == *pattern, |start| flag.starts_with(start));
    TABLE.iter().find(|(_, patterns)| patterns.iter().any(matches)).map_or(Use::FrontEnd, |&(usage, _)| usage)
}

pub fn takes_value(flag: &str) -> bool {
    WITH_VALUE.contains(&flag)
}
