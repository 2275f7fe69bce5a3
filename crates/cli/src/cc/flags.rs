//! The table of `cc`'s flags: which take a value, and whom each is for. One that no row matches is refused.
//!
//! clang keeps some flags to its own passes and code generator, which never run here. Such a flag would be lost without
//! a word, so only those are let through that are known to reach the IR, or to be harmless.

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
    /// The same, but only clang can then be that driver.
    BothInClang,
    Assembler,
    /// Changes nothing that a program or its user could rely on.
    Nobody,
    /// Chordal cannot do what it asks.
    Refused,
}

/// Each row has patterns, and the first row with one that matches counts. `*` at the end stands for any text, and `~`
/// after that for the flag's negation too, as `-fno-wrapv` is that of `-fwrapv`.
#[rustfmt::skip]
const TABLE: &[(Use, &str)] = &[
    // Exceptions to the patterns below.
    (Use::Nobody, "-pthreads"),
    (Use::Refused, "-fsanitize-coverage=* -fopenmp-targets=* -gsplit-dwarf* -ffixed-line-length* -ObjC*"),
    (Use::Linker, "-fuse-ld=bfd -fuse-ld=gold -fuse-ld=lld -fuse-ld=mold"),
    (Use::BothInClang, "\
        -stdlib=* --stdlib=* -rtlib=* --rtlib=* -unwindlib=* --unwindlib=* --ld-path=* -fuse-ld=* --gcc-install-dir=* \
        --gcc-toolchain=* -fopenmp -fopenmp=* -fno-openmp -static-openmp -fsanitize=* -fsanitize-* -fno-sanitize* \
        -shared-libsan -static-libsan"),
    (Use::FrontEndOnly, "-E -M -MM -fsyntax-only -dumpversion -dumpmachine -print-* --print-* -help --help"),
    (Use::Both, "-pthread --sysroot* -B* -v --verbose -mfix-cortex-a53-843419"),
    (Use::Both, "-mconsole -mdll -mthreads -municode -mwindows"),
    (Use::FrontEnd, "-undef"),
    (Use::Both, "-mmacos-version-min=* -mmacosx-version-min=*"),
    (Use::Linker, "-bundle -dead_strip -dynamiclib -framework -install_name"),
    (Use::Linker, "\
        -l* -L* -Wl,* -Xlinker -T* -u* -e -z* -r -s -shared* -static* -pie -no-pie -rdynamic -nostartfiles \
        -nodefaultlibs -nostdlib -nostdlib++ -nolibc --shared --static --entry=* -specs=*"),
    (Use::Assembler, "-Wa,* -Xassembler"),
    (Use::Nobody, "-flto* -fno-lto -ffat-lto-objects~ -fuse-linker-plugin -pipe -fembed-bitcode=off"),
    // What `cc` acts on itself.
    (Use::FrontEnd, "\
        -c -S -o* -x* -O* -g* -m32 -m64 -target --target=* --version --remarks -fdata-sections~ -ffunction-sections~ \
        -fstack-clash-protection~ -fzero-initialized-in-bss~ -mtls-dialect=gnu -mtls-dialect=gnu2"),
    // The preprocessor, and where files are.
    (Use::FrontEnd, "\
        -D* -U* -I* -i* -M* -C -CC -H -P -dD -dI -dM -Xpreprocessor -Xclang -nobuiltininc -nostdinc* -nostdlibinc \
        -stdlib++-isystem* -cxx-isystem* -traditional* -trigraphs -no-pthread -resource-dir=* \
        -no-canonical-prefixes --define-macro=* --undefine-macro=* --embed-dir=* \
        --imacros=* --include* --no-default-config --no-system-header-prefix=* --system-header-prefix=* \
        -fbuild-session-* -fbuiltin-module-map -fcoverage-prefix-map=* -fdebug-compilation-dir=* -fdebug-prefix-map=* \
        -fdirectives-only~ -fexec-charset=* -ffile-compilation-dir=* -ffile-prefix-map=* -ffile-reproducible~ \
        -fimplicit-module*~ -finput-charset=* -fmacro-prefix-map=* -fmodule*~ -fpch-*~ -fprebuilt-*~ -ftrigraphs~ \
        -fplugin=* -fplugin-arg-* -fno-temp-file -fno-working-directory \
        -fdefine-target-os-macros~ -fdepfile-entry=* -fextended-identifiers~ -fkeep-system-includes~ \
        -fminimize-whitespace~ -frewrite-includes~ -fuse-line-directives~"),
    // Messages.
    (Use::FrontEnd, "\
        -W* -w -R* -Qn -Qy -Qunused-arguments -pedantic* -no-pedantic --pedantic* --no-warnings \
        --serialize-diagnostics --start-no-unused-arguments --end-no-unused-arguments -fansi-escape-codes \
        -fcaret-diagnostics*~ -fcolor-diagnostics~ -fcomment-block-commands=* -fconstexpr-* -fcrash-diagnostics*~ \
        -fdiagnostics-*~ -ferror-limit=* -fmacro-backtrace-limit=* -fmax-errors=* -fmax-tokens=* -fmessage-length=* \
        -fno-elide-type -fparse-all-comments -fsafe-buffer-usage-suggestions~ -fshow-*~ -fspell-checking*~ -ftabstop=* \
        -ftemplate-* -ftime-report* -ftime-trace*"),
    // The language and its ABI, which clang has applied by the time that it writes IR.
    (Use::FrontEnd, "\
        -ansi -std=* --std=* -faccess-control~ -faligned-allocation~ -faligned-new*~ -fasm~ -fasm-blocks~ -fassume-*~ \
        -fassumptions~ -fblocks~ -fborland-extensions~ -fbracket-depth=* -fc++-*~ -fchar8_t~ -fcheck-new~ \
        -fclang-abi-compat=* -fcommon~ -fcomplete-member-pointers~ -fcoro-aligned-allocation~ -fcoroutines*~ \
        -fcxx-exceptions~ -fcxx-modules~ -fdeclspec~ -fdefer-ts~ -fdelayed-template-parsing~ -fdigraphs~ \
        -fdollars-in-identifiers~ -fdouble-square-bracket-attributes~ -fdwarf-exceptions -felide-constructors~ \
        -femit-all-decls -fenable-matrix -fexceptions~ -fexperimental-late-parse-attributes~ -fexperimental-library~ \
        -fexperimental-new-constant-interpreter -fexperimental-relative-c++-abi-vtables~ -fextend-arguments=* \
        -ffine-grained-bitfield-accesses~ -ffixed-point~ -ffor-scope~ -fforce-emit-vtables~ -fforce-enable-int128~ \
        -ffreestanding -fgnu*~ -fheinous-gnu-extensions -fhosted -fignore-exceptions \
        -fkeep-persistent-storage-variables~ -fkeep-static-consts~ -flax-vector-conversions*~ -fmax-type-align*~ \
        -fmerge-all-constants~ -fms-compatibility*~ -fms-extensions~ -fms-volatile~ -fnamed-loops~ -fnew-alignment=* \
        -fnew-infallible~ -fno-knr-functions -fopenmp-simd~ -fopenmp-version=* -fopenmp-extensions~ -foperator-arrow-depth=* -foperator-names~ -fpack-struct*~ \
        -fpascal-strings~ -fpcc-struct-return -frandomize-layout-seed* -fraw-string-literals~ -freg-struct-return \
        -fregister-global-dtors-with-atexit~ -frelaxed-template-template-args~ -frtti*~ -fshort-enums~ -fshort-wchar~ \
        -fsigned-bitfields -fsigned-char~ -fsized-deallocation~ -fstrict-*~ -fstruct-path-tbaa~ -fpointer-tbaa~ \
        -fthreadsafe-statics~ -ftrapv -ftrapv-handler=* -ftrivial-auto-var-init* -funique-internal-linkage-names~ \
        -funsigned-bitfields -funsigned-char~ -fuse-cxa-atexit~ -fwrapv*~ -fwritable-strings -malign-double \
        -mconstructor-aliases~ -mlong-double-* -mms-bitfields~ -mrtd~"),
    // What clang records in the IR, where the reader honours or refuses it.
    (Use::FrontEnd, "\
        -fapprox-func~ -fassociative-math~ -fcomplex-arithmetic=* -fcx-fortran-rules~ -fcx-limited-range~ \
        -fdenormal-fp-math=* -fexcess-precision=* -ffast-math~ -ffinite-math-only~ -ffp-contract=* -ffp-eval-method=* \
        -ffp-exception-behavior=* -ffp-model=* -fhonor-*~ -fmath-errno~ -fprotect-parens~ -freciprocal-math~ \
        -frounding-math~ -fsigned-zeros~ -ftrapping-math~ -funsafe-math-optimizations~ -fPIC~ -fPIE~ -fpic~ -fpie~ \
        -falign-functions*~ -fbuiltin*~ -fdelete-null-pointer-checks~ -fdirect-access-external-data~ -ffinite-loops~ \
        -finline*~ -fjump-tables~ -fomit-frame-pointer~ -foptimize-sibling-calls~ -fplt~ -fstack-protector*~ \
        -ftls-model=* -ftrap-function=* -fvisibility*~ -fdebug-macro~ -feliminate-unused-debug-*~ -flimit-debug-info~ \
        -fstandalone-debug~ -fextend-variable-liveness* -march=* -mcpu=* -mtune=* -menable-experimental-extensions \
        -momit-leaf-frame-pointer~ -mred-zone~ -mregparm=* -mreserve-frame-pointer-reg~ -mstackrealign~ -mtls-direct-seg-refs~ \
        -mno-fmv -moutline-atomics~ -mrelax~ -msave-restore~ -m3dnow*~ -m80387 -madx~ -maes~ -mamx-*~ -mapx*~ -mavx*~ \
        -mbmi*~ -mcldemote~ -mclflushopt~ -mclwb~ -mclzero~ -mcmpccxadd~ -mcrc*~ -mcx16~ -menqcmd~ -mevex512~ -mf16c~ \
        -mfma*~ -mfsgsbase~ -mfxsr~ -mgfni~ -mhreset~ -minvpcid~ -mkl~ -mlwp~ -mlzcnt~ -mmmx~ -mmov*~ -mmwaitx~ \
        -mpclmul~ -mpconfig~ -mpku~ -mpopcnt~ -mprefetch*~ -mprfchw~ -mptwrite~ -mraoint~ -mrd*~ -mrtm~ -msahf~ \
        -mserialize~ -msgx~ -msha*~ -mshstk~ -msm3~ -msm4~ -msse*~ -mssse3~ -mtbm~ -mtsxldtrk~ -muintr~ -musermsr~ \
        -mvaes~ -mvpclmulqdq~ -mvzeroupper~ -mwaitpkg~ -mwbnoinvd~ -mwidekl~ -mx87 -mxop~ -mxsave*~ \
        -fcf-protection* -mbranch-protection=* -msign-return-address=* -fzero-call-used-regs=* -ffixed-* \
        -mgeneral-regs-only -mno-80387 -mno-x87 -msve-vector-bits=* -mrvv-vector-bits=* --param --param=*"),
    // What holds anyway, and the details of what is refused.
    (Use::FrontEnd, "\
        -fasynchronous-unwind-tables~ -funwind-tables~ -fforce-dwarf-frame~ -fdwarf2-cfi-asm~ -fuse-init-array \
        -fno-emulated-tls -fno-semantic-interposition -fno-split-stack \
        -fno-stack-check -fno-xray-instrument -fno-profile-* \
        -fno-auto-profile* -fno-test-coverage -fno-coverage-* -fprofile-update=* -fno-whole-program-vtables \
        -fno-basic-block-address-map -fbasic-block-sections=none -fno-stack-size-section -fno-split-machine-functions \
        -fno-autolink -mabi=lp64d -mabi=sysv -masm=att -mcmodel=small -mcmodel=medany \
        -mcmodel=medlow -mfpmath=sse -mfunction-return=keep -mhard-float -mharden-sls=none -mimplicit-float \
        -mlittle-endian -mno-soft-float -mno-strict-align -mno-scalar-strict-align -mno-vector-strict-align \
        -munaligned-access -mno-retpoline* -mno-speculative-load-hardening -mno-lvi-* -mno-seses -mno-fix-* \
        -mstack-alignment=16 -mtls-dialect=trad"),
    // What only tunes LLVM's optimiser and code generator, or the form of its output.
    (Use::FrontEnd, "\
        -integrated-as -no-integrated-as -faddrsig~ -falign-jumps*~ -falign-labels*~ -falign-loops*~ \
        -fbinutils-version=* -fdebug-default-version=* -fdebug-info-for-profiling~ -fdebug-ranges-base-address~ \
        -fdebug-types-section~ -fdevirtualize*~ -fdiscard-value-names~ -fdwarf-directory-asm~ -fexperimental-isel~ \
        -fglobal-isel~ -fident~ -fintegrated-*~ -floop-interchange~ -frecord-command-line~ -frecord-gcc-switches~ \
        -fslp-vectorize~ -fsplit-dwarf-inlining~ -fsplit-lto-unit~ -ftree-*~ -funified-lto~ -funique-section-names~ \
        -funroll-*~ -fveclib=* -fvectorize~ -fverbose-asm~ -malign-branch* -malign-functions=* -malign-jumps=* \
        -malign-loops=* -mbranches-within-32B-boundaries -mglobal-merge~ -mno-gather -mno-scatter -moutline~ \
        -mpad-max-prefix-size=* -mprefer-vector-width=* -mrecip* -mrelax-all~ -mskip-rax-setup~ -msmall-data-limit=*"),
    // GCC's flags that clang passes over, with a warning where that could matter.
    (Use::FrontEnd, "\
        -fbranch-count-reg~ -fcaller-saves~ -fdefault-inline~ -fdefer-pop~ -fexpensive-optimizations~ \
        -ffloat-store~ -fforce-addr -ffriend-injection~ -fgcse*~ -fimplement-inlines~ \
        -fimplicit-templates~ -fipa-cp~ -fivopts~ -fkeep-inline-functions~ -fmerge-constants~ -fmodulo-sched*~ \
        -fno-non-call-exceptions -fno-use-linker-plugin -fno-var-tracking -fpeel-loops~ -fpermissive~ \
        -fprefetch-loop-arrays~ -frandom-seed=* -frename-registers~ -freorder-blocks~ -fsched-interblock \
        -fschedule-insns*~ -fsee~ -fsignaling-nans~ -fsingle-precision-constant~ -fstrength-reduce~ -ftracer~ \
        -funit-at-a-time~ -funsafe-loop-optimizations~ -funswitch-loops~ -fvariable-expansion-in-unroller~ \
        -fvect-cost-model~ -fweb~ -fwhole-program~ -mfancy-math-387 -mieee-fp -minline-all-stringops~"),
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
    "-framework",
    "-install_name",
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
    "--serialize-diagnostics",
];

pub fn use_of(flag: &str) -> Use {
    let affirmed =
        ["-f", "-m"].iter().find_map(|kind| Some([kind, flag.strip_prefix(kind)?.strip_prefix("no-")?].concat()));
    let fits =
        |pattern: &str, flag: &str| pattern.strip_suffix('*').map_or(flag == pattern, |start| flag.starts_with(start));
    let matches = |pattern: &str| match pattern.strip_suffix('~') {
        Some(pattern) => fits(pattern, affirmed.as_deref().unwrap_or(flag)),
        None => fits(pattern, flag),
    };
    TABLE.iter().find(|(_, patterns)| patterns.split(' ').any(matches)).map_or(Use::Refused, |&(usage, _)| usage)
}

/// Whether code that goes through no assembler is as this word of `-Wa,` or `-Xassembler` asks, or as good.
pub fn is_harmless_without_assembler(word: &str) -> bool {
    const STARTS: &str = "-Xassembler -I -W -g --gdwarf --noexecstack --compress-debug-sections \
        --nocompress-debug-sections --fatal-warnings --no-warn --generate-missing-build-notes -mbig-obj \
        -mbranches-within-32B-boundaries -mrelax -mno-relax -march= -mx86-used-note";
    !word.starts_with('-') || STARTS.split(' ').any(|start| word.starts_with(start))
}

/// The first of the sanitizers in a list that needs one of LLVM's passes. The others have their checks in clang's IR.
pub fn instrumenting_sanitizer(list: &str) -> Option<&str> {
    const IN_FRONT_END: &str = "alignment array-bounds bool builtin enum float-cast-overflow float-divide-by-zero function \
        integer integer-divide-by-zero leak nonnull-attribute null object-size pointer-overflow return \
        returns-nonnull-attribute shift shift-base shift-exponent signed-integer-overflow undefined undefined-trap \
        unreachable unsigned-integer-overflow unsigned-shift-base vla-bound vptr";
    let is_family = |name: &str| name.starts_with("implicit-") || name.starts_with("nullability");
    list.split(',').find(|&name| !is_family(name) && !IN_FRONT_END.split(' ').any(|known| known == name))
}

pub fn takes_value(flag: &str) -> bool {
    WITH_VALUE.contains(&flag)
}
