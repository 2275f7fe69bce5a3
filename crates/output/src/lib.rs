//! Chordal's output: ELF objects, assembly files, unwind tables and the JIT.
