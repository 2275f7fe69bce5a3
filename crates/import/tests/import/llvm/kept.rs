//! The facts that do not change what a function computes, but that the optimiser, the convention or the linker needs.

use super::read;
use chordal_ir::symbol::{Clause, DataAddress, HELPER_PREFIX, Initializer, Linkage, SymbolKind, TlsModel, Visibility};
use chordal_ir::{
    AsmRole, Attributes, Block, Effects, Extension, Flags, Function, Node, Op, ParamFacts, Passing, Tail, Type,
};

fn only(function: &Function, op: Op) -> Node {
    let nodes: Vec<_> = function.nodes.values().iter().filter(|node| node.op == op).collect();
    assert_eq!(nodes.len(), 1, "{op:?}");
    *nodes[0]
}

#[test]
fn branch_weights() {
    let module = read(
        r#"declare i64 @llvm.expect.i64(i64, i64)
        define void @weighed(i8 %x) {
          switch i8 %x, label %a [ i8 1, label %b  i8 2, label %b  i8 3, label %a ], !prof !0
        a: ret void
        b: ret void
        }
        define void @expected(i64 %x) {
          %hint = call i64 @llvm.expect.i64(i64 %x, i64 0)
          %rare = icmp ne i64 %hint, 0
          br i1 %rare, label %a, label %b
        a: ret void
        b: ret void
        }
        !0 = !{!"branch_weights", !"expected", i32 1, i32 20, i32 300, i32 4000}"#,
    );
    let weights =
        |function: &Function| function.blocks[Block::ENTRY].edges.iter().map(|edge| edge.weight).collect::<Vec<_>>();
    assert_eq!(module.functions.iter().map(weights).collect::<Vec<_>>(), [[4001, 320], [1, 2000]]);
}

#[test]
fn promises_and_positions() {
    let module = read(
        r#"define i32 @f(ptr noalias captures(none) %p, i32 %x) #0 !dbg !6 {
          %v = load volatile i32, ptr %p, align 2, !dbg !7, !tbaa !0
            #dbg_value(i32 %v, !6, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !7)
          %sum = add nsw i32 %v, %x
          ret i32 %sum
        }
        attributes #0 = { nounwind memory(argmem: read) "frame-pointer"="all" "probe-stack"="inline-asm" }
        !0 = !{!1, !2, i64 4}
        !1 = !{!"pair", !2, i64 0, !2, i64 4}
        !2 = !{!"int", !3, i64 0}
        !3 = !{!"root"}
        !5 = !DIFile(filename: "a b.c", directory: "/src")
        !6 = distinct !DISubprogram(name: "file: x", scope: !5, file: !5, line: 1)
        !7 = !DILocation(line: 12, column: 3, scope: !6)"#,
    );
    let function = &module.functions[0];
    assert_eq!(function.signature.params[0].facts, ParamFacts::NO_ALIAS | ParamFacts::NO_CAPTURE);
    assert_eq!(function.effects, Effects::NO_UNWIND | Effects::NO_WRITE | Effects::ARGUMENT_MEMORY_ONLY);
    assert_eq!(function.attributes, Attributes::FRAME_POINTER | Attributes::PROBE_STACK);
    assert_eq!(only(function, Op::Add).flags, Flags::NO_SIGNED_WRAP);
    let access = only(function, Op::Load).access();
    assert_eq!((access.align(), access.is_volatile()), (2, true));
    let tag = module.alias_tags[function.access_facts(access).tag.unwrap()];
    assert_eq!(
        (&*module.alias_types[tag.base].name, &*module.alias_types[tag.access].name, tag.offset),
        ("pair", "int", 4)
    );
    let place = function.locations[function.position(function.blocks[Block::ENTRY].body[0])];
    assert_eq!((&*module.files[place.file as usize], place.line, place.column), ("/src/a b.c", 12, 3));
}

#[test]
fn how_arguments_travel() {
    let module = read(
        "declare void @g(ptr sret(i64), i8 signext, [2 x float], ...) noreturn
        define void @f(ptr %p) {
          tail call void (ptr, i8, [2 x float], ...) @g(ptr %p, i8 1, [2 x float] undef, ptr byval({ i8, i32 }) %p)
          unreachable
        }",
    );
    let site = &module.functions[0].calls[0];
    let passing: Vec<_> = site.signature.params.iter().map(|param| param.passing.clone()).collect();
    let (group, by_value) =
        (Passing::Group { count: 2, align: 4, wide_int: false }, Passing::ByValue { size: 8, align: 4 });
    assert_eq!(passing, [Passing::ResultPointer, Passing::Direct, group, Passing::Direct, by_value]);
    assert_eq!(site.signature.params[1].extension, Extension::Sign);
    assert_eq!((site.signature.variadic, site.tail, site.effects), (Some(4), Tail::Allowed, Effects::NO_RETURN));
}

#[test]
fn what_the_linker_sees() {
    let module = read(
        r#"$group = comdat any
        @counter = linkonce_odr hidden thread_local(initialexec) global i32 0, section ".tb\22ss", comdat($group), align 64
        @"\01maybe" = extern_weak global i8
        @table = internal constant [2 x i32] [i32 0, i32 trunc (i64 sub (i64 ptrtoint (ptr @start to i64), i64 ptrtoint (ptr getelementptr (i8, ptr @table, i64 4) to i64)) to i32)]
        @huge = global { [1000000000 x i8], i8 } { [1000000000 x i8] zeroinitializer, i8 1 }
        @chosen = ifunc void (), ptr @start
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @start, ptr null }]
        @llvm.compiler.used = appending global [1 x ptr] [ptr @table], section "llvm.metadata"
        define void @start() { ret void }
        !llvm.module.flags = !{!0}
        !0 = !{i32 8, !"PIC Level", i32 2}"#,
    );
    let symbols = &module.globals.symbols;
    let [counter, maybe, table, chosen, start] =
        ["counter", "maybe", "table", "chosen", "start"].map(|name| symbols.find(name.as_bytes()).unwrap());
    let info = &symbols[counter];
    assert_eq!(
        (info.linkage, info.visibility, info.tls),
        (Linkage::LinkOnceOdr, Visibility::Hidden, Some(TlsModel::InitialExec))
    );
    assert_eq!(
        (info.section.as_deref(), info.comdat.as_deref(), info.align),
        (Some(&b".tb\"ss"[..]), Some(&b"group"[..]), 64)
    );
    assert!(symbols[maybe].is_weak_reference() && symbols[table].used && module.shared_library);
    assert_eq!(symbols[chosen].kind, SymbolKind::Indirect { resolver: start });
    assert_eq!(module.globals.constructors, [Initializer { function: start, priority: 101, associated: None }]);
    let distance = DataAddress { offset: 4, bytes: 4, target: start, addend: -4, minus: Some(table) };
    assert_eq!(module.globals.variables[1].1.addresses, [distance]);
    assert_eq!(module.globals.variables[2].1.runs, [(1_000_000_000, vec![1])]);
}

#[test]
fn which_frames_get_a_canary() {
    let protects = |level: &str, ty: &str, stored: &str| {
        let module = read(&format!(
            "define void @f(ptr %p) {level} {{\n%s = alloca {ty}\nstore ptr {stored}, ptr %s\nret void }}"
        ));
        module.functions[0].attributes.contains(Attributes::PROTECT_STACK)
    };
    let frames = [("ptr", "%p"), ("ptr", "%s"), ("[2 x i32]", "%p"), ("{ ptr, [8 x i8] }", "%p")];
    let levels = ["", "ssp", "sspstrong", "sspreq"]
        .map(|level| frames.map(|(ty, stored)| u8::from(protects(level, ty, stored))));
    assert_eq!(levels, [[0, 0, 0, 0], [0, 0, 0, 1], [0, 1, 1, 1], [1, 1, 1, 1]]);
}

#[test]
fn lifetime_markers_stay_unless_one_is_unclear() {
    let markers = |second: &str| {
        let module = read(&format!(
            "declare void @llvm.lifetime.start.p0(i64, ptr)
            define void @f(i1 %c) {{
              %a = alloca i8
              %b = alloca i8
              %either = select i1 %c, ptr %a, ptr %b
              call void @llvm.lifetime.start.p0(i64 1, ptr %a)
              call void @llvm.lifetime.start.p0(i64 1, ptr {second})
              ret void
            }}"
        ));
        module.functions[0].blocks[Block::ENTRY].body.len() - 1
    };
    assert_eq!((markers("%b"), markers("%either")), (2, 0));
}

#[test]
fn landing_pads() {
    let module = read(
        "@type = external constant ptr
        declare void @personality()
        define void @f(ptr %g) personality ptr @personality {
          invoke void %g() to label %done unwind label %pad
        pad:
          %thrown = landingpad { ptr, i32 } cleanup catch ptr @type catch ptr null filter [0 x ptr] zeroinitializer
          resume { ptr, i32 } %thrown
        done:
          ret void
        }",
    );
    let handler = &module.functions[0].handlers[0];
    assert!(handler.cleanup);
    assert_eq!(
        handler.clauses,
        [Clause::Catch(module.globals.symbols.find(b"type")), Clause::Catch(None), Clause::Filter(vec![])]
    );
}

#[test]
fn inline_assembly() {
    for (label, argument) in [("!i", ""), ("i", ", ptr blockaddress(@f, %next)")] {
        let module = read(&format!(
            r#"define i32 @f(ptr %p) {{
              %r = callbr i32 asm sideeffect "$(a$|b$) $$$0", "=&r,=*m,0,{label},~{{memory}},~{{dirflag}},~{{flags}}"(ptr elementtype(i16) %p, i32 1{argument})
                to label %next [label %next]
            next:
              %joined = phi i32 [ %r, %0 ], [ %r, %0 ]
              ret i32 %joined
            }}"#
        ));
        let asm = &module.functions[0].asms[0];
        assert_eq!((&*asm.template, asm.clobbers.join(" ")), ("a $$$0", "memory cc".into()));
        let operands: Vec<_> = asm.operands.iter().map(|operand| (operand.role, operand.ty)).collect();
        use AsmRole::*;
        assert_eq!(
            operands,
            [(EarlyOutput, Type::I32), (IndirectOutput, Type::I16), (Input, Type::I32), (Label, Type::VOID)]
        );
    }
}

#[test]
fn mathematics_without_an_operation_calls_the_library() {
    let module = read(
        "declare x86_fp80 @llvm.sin.f80(x86_fp80)
        declare <2 x half> @llvm.powi.v2f16.i32(<2 x half>, i32)
        define void @f(x86_fp80 %x, <2 x half> %v) {
          call x86_fp80 @llvm.sin.f80(x86_fp80 %x)
          call <2 x half> @llvm.powi.v2f16.i32(<2 x half> %v, i32 3)
          ret void
        }",
    );
    let function = &module.functions[0];
    let calls = function.nodes.keys().filter(|&value| function[value].op == Op::Call);
    let names: Vec<_> =
        calls.map(|call| module.globals.symbols[function.callee(call).unwrap()].display_name()).collect();
    assert_eq!(names, ["sinl", "__powisf2", "__powisf2"].map(|name| format!("{HELPER_PREFIX}{name}")));
}

#[test]
fn promises_about_memory() {
    let text = String::from_utf8(chordal_ir::text::print(&read(include_str!("promises.ll")))).unwrap();
    for ending in [
        "-> ptr no_alias allocates",
        "@grow(ptr, i64) -> ptr no_alias",
        "@drop(ptr captures_address) frees",
        "@show(ptr captures_to_read, ptr, ptr no_capture)",
        "non_null dead_on_return dereferenceable 16, %1: ptr dead_on_unwind dereferenceable 4) -> i8 range(255, 1) {",
        "i8 = load %0 range(255, 1)",
        "i16 = load %0",
        "i32 = load %0 range(0, 7)",
        "load %0 range(1, 18446744073709551615) invariant",
        "ptr = load %1",
        "range(1, 18446744073709551615) dereferenceable 24",
        "load %7 dereferenceable 24",
        "@_Znwm(1)",
        "scope_start(1)",
        "@at_zero(%0: ptr dereferenceable 64, %1: i1) -> ptr {",
        "assume %1",
        "= ptr_add %0, 40",
        "i8 1 inside(0) apart(1)",
        "i8 2",
        "i8 3 inside(1) apart(0)",
    ] {
        assert!(text.lines().any(|line| line.ends_with(ending)), "no line ends in `{ending}`:\n{text}");
    }
    assert!(!text.contains("scope_start(0)"), "{text}");
    let module = read(include_str!("promises.ll"));
    let is_builtin = module.functions[0].calls.iter().map(|site| !site.effects.contains(Effects::NO_BUILTIN));
    assert_eq!(is_builtin.collect::<Vec<_>>(), [false, true]);
}
