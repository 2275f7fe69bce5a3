//! Short random computations on vectors, in the idioms that selection looks for, against `llc`.

mod kernel;

use super::{LEVELS, Workshop};
use anyhow::{Result, ensure};
use chordal_testkit::{check, random};
use kernel::{INPUT_BYTES, Kernel, OUTPUT_BYTES};

on_later_processors!(agree_with_llc: x86_64 core2 x86_64_v2 sandybridge x86_64_v3 i686 i686_v3 armv8_2);

/// How many kernels one module has.
const BATCH: u64 = 400;

/// Prints a hash of what each kernel stores, for inputs that are random, or mostly small, equal or extreme.
const HARNESS: &str = r#"
#include <stdio.h>
#include <string.h>
extern void (*const kernels[])(void *, void *);
int main(void) {
  static _Alignas(64) unsigned char input[INPUT_BYTES], output[OUTPUT_BYTES];
  static const unsigned char edges[] = {0, 0, 0, 0, 0xff, 0xff, 0x80, 0x7f};
  unsigned state = 1;
  setvbuf(stdout, 0, _IOLBF, 0);
  for (int k = 0; kernels[k]; k++) {
    unsigned hash = 0;
    for (int round = 0; round < 8; round++) {
      for (int i = 0; i < INPUT_BYTES; i++) {
        state = state * 1664525 + 1013904223;
        input[i] = round == 0 ? 0 : round < 4 && state >> 29 ? edges[state >> 20 & 7] : state >> 16;
      }
      memset(output, 0xaa, sizeof output);
      kernels[k](input, output);
      for (int i = 0; i < OUTPUT_BYTES; i++) hash = hash * 16777619 + output[i];
    }
    printf("%x\n", hash);
  }
}
"#;

/// `CHORDAL_SEEDS=FIRST..END` tries other batches.
fn agree_with_llc(workshop: &Workshop) -> Result<()> {
    let sizes = [format!("-DINPUT_BYTES={INPUT_BYTES}"), format!("-DOUTPUT_BYTES={OUTPUT_BYTES}")];
    let harness = workshop.gcc(&workshop.write("c", HARNESS)?, &["-O1", &sizes[0], &sizes[1]])?;
    for batch in random::seeds(0..1) {
        let kernels: Vec<String> = (batch * BATCH..(batch + 1) * BATCH).map(Kernel::write).collect();
        let table: String = (batch * BATCH..(batch + 1) * BATCH).map(|seed| format!("ptr @k{seed}, ")).collect();
        let text = format!("{}@kernels = constant [{} x ptr] [{table}ptr null]\n", kernels.concat(), BATCH + 1);
        let (lax, module, reference) = (workshop.write("ll", text)?, workshop.new_path("ll"), workshop.new_path("o"));
        // That declares the intrinsics.
        let triple = format!("-mtriple={}", workshop.arch().triple());
        check(chordal_testkit::llvm_tool("opt").args(["-S", &triple]).arg(&lax).arg("-o").arg(&module))?;
        let plainly = ["-O0", "-global-isel=false", "-fast-isel=false", "-filetype=obj", "-o"];
        check(workshop.tools.llc().arg(&module).args(plainly).arg(&reference))?;
        let expected = workshop.output(&[&harness, &reference])?;
        ensure!(expected.lines().count() == kernels.len());
        for level in LEVELS {
            let found = workshop.output(&[&harness, &workshop.compile(&module, level)?])?;
            let outcomes = kernels.iter().zip(expected.lines().zip(found.lines()));
            let wrong: Vec<_> = outcomes.filter(|(_, (expected, found))| expected != found).map(|it| it.0).collect();
            let shortest = wrong.iter().min_by_key(|kernel| kernel.len());
            ensure!(
                found == expected,
                "{} are wrong at -O{level}, such as\n{}",
                wrong.len(),
                shortest.map_or("", |it| it)
            );
        }
    }
    Ok(())
}
