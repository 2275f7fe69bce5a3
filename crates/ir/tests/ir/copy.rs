//! A copy of a node means what its original does.

use crate::parse;
use chordal_base::Table;
use chordal_ir::{Block, Build, Builder, Function, Op, Renaming, SideTable, Value};

/// Has every operation that indexes a side table. `N` makes the entries of two such functions differ.
const SOURCE: &str = r#"
declare @g(i32) -> (i32, ptr)
extern @typeN
func @f(%x: i32) -> i32 gc personality @g {
    root_set 0, HELD
    %held: TYPE = root_get 0
    store @typeN, %held
    %s = slot N align 1
    lifetime_start %s
    asm volatile "nop N" (in "r" ptr %s)
    lifetime_end %s
    %y = add %x, N
    %a, %b = call @g(%y) EFFECT
    invoke next, pad
next:
    switch %a, out, table [N]
table:
    %index: i64 = zext %a
    jump_table %index, out [0, 1], other [2]
other:
    return 0
out:
    return %a
pad:
    %e, %t = landing_pad catch @typeN
    return %t
}"#;

fn function(number: &str, effect: &str) -> Function {
    let (ty, held) = if effect.is_empty() { ("ptr", "null") } else { ("i64", "i64 0") };
    parse(&SOURCE.replace('N', number).replace("EFFECT", effect).replace("TYPE", ty).replace("HELD", held))
        .functions
        .remove(0)
}

fn find(function: &Function, op: Op) -> Value {
    function.nodes.keys().find(|&value| function[value].op == op).unwrap()
}

/// What the aux of a node stands for. This does not ask the table of operations, which is under test.
fn entry(function: &Function, value: Value) -> Option<String> {
    let (node, at) = (function[value], function[value].aux() as usize);
    Some(match node.op {
        Op::SlotAddr | Op::LifetimeStart | Op::LifetimeEnd => format!("{:?}", function.slots[node.slot()]),
        Op::Call => format!("{:?}", function.calls[at]),
        Op::InlineAsm => format!("{:?}", function.asms[at]),
        Op::LandingPad => format!("{:?}", function.handlers[at]),
        Op::Switch | Op::JumpTable => format!("{:?}", function.switches[at]),
        Op::RootSet | Op::RootGet => format!("{:?}", function.roots.values()[at]),
        _ => return None,
    })
}

#[test]
fn an_appended_body_keeps_its_operands_entries_and_edges() {
    let (mut caller, mut callee) = (function("7", ""), function("9", "cold"));
    callee.handlers[0].cleanup = true;
    callee.guess_weights(callee.homes[find(&callee, Op::Switch)], &[5, 2]);
    let offsets = caller.append_body(&callee);
    let renamed = |values: &[Value]| Vec::from_iter(values.iter().map(|&value| offsets.value(value)));
    for (old, node) in callee.nodes.iter() {
        let new = offsets.value(old);
        assert_eq!((caller[new].op, caller.homes[new]), (node.op, offsets.block(callee.homes[old])));
        assert_eq!(caller.operands(new), renamed(callee.operands(old)));
        assert_eq!((entry(&caller, new), caller.constant(new)), (entry(&callee, old), callee.constant(old)));
    }
    for (old, data) in callee.blocks.iter() {
        let new = &caller.blocks[offsets.block(old)];
        assert_eq!((&new.phis[..], &new.body[..]), (&renamed(&data.phis)[..], &renamed(&data.body)[..]));
        let expected = data.edges.iter().map(|edge| (offsets.block(edge.to), edge.weight));
        assert!(new.edges.iter().map(|edge| (edge.to, edge.weight)).eq(expected));
    }
    for op in Op::ALL.iter().filter(|op| op.side_table().is_some()) {
        assert!(entry(&callee, find(&callee, *op)).is_some(), "{op:?} is not tested");
    }
    assert_eq!(offsets.first(SideTable::Switches), 2);
}

#[test]
fn a_duplicate_has_operands_and_cases_of_its_own() {
    let mut function = function("7", "");
    let mut names = Table::from(Vec::from_iter(function.nodes.keys()));
    let [call, switch, sum, param] = [Op::Call, Op::Switch, Op::Add, Op::Param].map(|op| find(&function, op));
    names[sum] = param;
    let block = function.blocks.push(Default::default());
    let copies = [call, switch].map(|value| function.duplicate_node(value, block, &names));
    assert_eq!(function.blocks[block].body[..], copies);
    assert_eq!((function.operands(call)[1], function.operands(copies[0])[1]), (sum, param));
    assert_eq!(entry(&function, copies[1]), entry(&function, switch));
    assert_ne!(function[copies[1]].aux(), function[switch].aux());
}

#[test]
fn only_the_builder_folds_a_copy() {
    let old = function("7", "");
    let [call, sum] = [Op::Call, Op::Add].map(|op| find(&old, op));
    let mut builder = Builder::new(old.without_graph());
    let mut names = Table::from(vec![Value::NONE; old.nodes.len()]);
    names[old.params()[0]] = builder.int(old.ty(sum), 5);
    for value in [old[sum].b(), sum, old.operands(call)[0], call] {
        let new = builder.copy(&old, value, &names);
        old.note_copy(&mut names, value, new);
    }
    let mut new = builder.finish();
    assert_eq!(new.constant(new.operands(names[call])[1]), Some(12));
    assert!(old.results(call).map(|result| names[result]).eq(new.results(names[call])));
    let verbatim = new.copy_node(&old, sum, Block::ENTRY, &names);
    assert_eq!((new[verbatim].op, new.constant(new[verbatim].a())), (Op::Add, Some(5)));
}
