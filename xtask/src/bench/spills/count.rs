//! Counts what a program executes, by function and by kind of instruction, from its x86-64 assembly.
//!
//! Chordal and LLVM both end a line that touches a spill slot with a comment that says `Reload` or `Spill`. Each
//! instruction is given its kind as its line number, so Cachegrind's count for a line is the count for that kind.

use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fmt::Write;

/// The source file that the line numbers are said to be in. The C library's code has other names.
const FILE: &str = "instruction-kinds";
const CALLEE_SAVED: [&str; 6] = ["%rbx", "%rbp", "%r12", "%r13", "%r14", "%r15"];

/// What an instruction is for. The numbers are line numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Other = 1,
    Reload,
    Spill,
    /// It changes a spill slot in place, which is a reload and a spill store.
    Update,
    /// It pops a callee-saved register. A push may be of an argument, so saves are counted by their pops.
    Restore,
    Copy,
}

/// Executed instructions, by [`Kind`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts([u64; Kind::Copy as usize + 1]);

impl Counts {
    pub fn instructions(&self) -> u64 {
        self.0.iter().sum()
    }

    pub fn reloads(&self) -> u64 {
        self.0[Kind::Reload as usize] + self.0[Kind::Update as usize]
    }

    pub fn spill_stores(&self) -> u64 {
        self.0[Kind::Spill as usize] + self.0[Kind::Update as usize]
    }

    pub fn restores(&self) -> u64 {
        self.0[Kind::Restore as usize]
    }

    pub fn copies(&self) -> u64 {
        self.0[Kind::Copy as usize]
    }
}

/// The counts of each function that ran.
pub type Profile = BTreeMap<String, Counts>;

/// The kind of the instruction on this line, if it has one.
fn classify(line: &str) -> Option<Kind> {
    let (code, comment) = line.strip_prefix('\t')?.split_once('#').unwrap_or((line, ""));
    let mut words = code.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let mnemonic = words.next().filter(|word| !word.starts_with('.'))?;
    let operands: Vec<&str> = words.collect();
    let only_stores = ["mov", "vmov", "set", "fst"].iter().any(|start| mnemonic.starts_with(start));
    let copies = ["movb", "movw", "movl", "movq", "movaps", "movapd", "movdqa", "xchgl", "xchgq"].contains(&mnemonic);
    Some(match mnemonic {
        _ if comment.ends_with("Reload") => Kind::Reload,
        _ if comment.ends_with("Spill") && only_stores => Kind::Spill,
        _ if comment.ends_with("Spill") => Kind::Update,
        "popq" if operands.iter().any(|operand| CALLEE_SAVED.contains(operand)) => Kind::Restore,
        _ if copies && operands.iter().all(|operand| operand.starts_with('%') && !operand.contains(':')) => Kind::Copy,
        _ => Kind::Other,
    })
}

/// `assembly` with each instruction's kind as its line number. The padding between instructions is left out, since it
/// would count as the instruction before it.
pub fn number_by_kind(assembly: &str) -> Result<String> {
    let mut text = format!("\t.file 1 \"{FILE}\"\n");
    let mut in_function = false;
    for line in assembly.lines() {
        match line.split_whitespace().next() {
            Some(".cfi_startproc") => in_function = true,
            Some(".cfi_endproc" | ".size") => in_function = false,
            Some(".p2align" | ".balign") if in_function => continue,
            Some(".file") => continue,
            _ => {}
        }
        if let Some(kind) = classify(line) {
            in_function = true;
            writeln!(text, "\t.loc 1 {}", kind as u32)?;
        }
        writeln!(text, "{line}")?;
    }
    Ok(text)
}

/// Reads Cachegrind's output for a program that [`number_by_kind`] has prepared.
pub fn read_profile(output: &str) -> Result<Profile> {
    let mut profile = Profile::new();
    let (mut ours, mut function) = (false, "");
    for line in output.lines() {
        if let Some(file) = line.strip_prefix("fl=") {
            ours = file.ends_with(FILE);
        } else if let Some(name) = line.strip_prefix("fn=") {
            function = name;
        } else if ours && let [Ok(kind), Ok(count), ..] = Vec::from_iter(line.split(' ').map(str::parse::<u64>))[..] {
            let counts = profile.entry(function.to_owned()).or_default();
            *counts.0.get_mut(kind as usize).with_context(|| format!("`{line}` names no kind"))? += count;
        }
    }
    ensure!(profile.contains_key("main"), "Cachegrind did not count `main`");
    Ok(profile)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_compilers_lines_are_classified_alike() {
        for (line, kind) in [
            ("\tmovq\t8(%rsp), %rax\t# Reload", Some(Kind::Reload)),
            ("\tcmpl\t%eax, 4(%rsp)      # 4-byte Folded Reload", Some(Kind::Reload)),
            ("\tmovq\t%rax, 8(%rsp)\t# Spill", Some(Kind::Spill)),
            ("\tmovl\t$0, 4(%rsp)      # 4-byte Folded Spill", Some(Kind::Spill)),
            ("\tincl\t4(%rsp)      # 4-byte Folded Spill", Some(Kind::Update)),
            ("\tpopq\t%r12", Some(Kind::Restore)),
            ("\tpopq\t%rcx", Some(Kind::Other)),
            ("\tmovl\t%eax, %ecx", Some(Kind::Copy)),
            ("\tmovq\t%fs:0, %rcx", Some(Kind::Other)),
            ("\tmovq\t8(%rsp), %rax", Some(Kind::Other)),
            ("\t.long\t1", None),
            ("\t#APP", None),
            ("main:", None),
        ] {
            assert_eq!(classify(line), kind, "{line}");
        }
    }

    #[test]
    fn an_update_counts_twice_and_libraries_not_at_all() {
        let profile = read_profile("fl=/x/instruction-kinds\nfn=main\n2 10\n4 5\n1 7\nfl=malloc.c\nfn=malloc\n2 99\n");
        let totals = |(_, it): (_, Counts)| (it.instructions(), it.reloads(), it.spill_stores());
        assert_eq!(Vec::from_iter(profile.unwrap().into_iter().map(totals)), [(22, 15, 5)]);
    }
}
