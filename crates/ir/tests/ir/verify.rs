//! The verifier finds each kind of damage to a good function.

use crate::parse;
use chordal_ir::{Block, EdgeAt, Function, Op, Type, Value, Verifier};

const GOOD: &str = "func @f(%p: ptr, %c: i1) -> i32 {
    branch %c, left, join(1)
left:
    %x: i32 = load %p
    %y = mul %x, 3
    store %p, %y
    jump join(%y)
join(%z: i32):
    return %z
}";

fn find(function: &Function, op: Op) -> Value {
    function.nodes.keys().find(|&value| function[value].op == op).unwrap()
}

#[test]
fn damage_is_found() {
    type Damage = fn(&mut Function);
    let damages: [(Damage, &str); 9] = [
        (|f| (find(f, Op::Return), find(f, Op::Mul)).pipe(|(at, y)| f.operands_mut(at)[0] = y), "does not dominate"),
        (|f| f.arguments_mut(EdgeAt::new(Block(0), 1))[0] = find(f, Op::Mul), "does not dominate"),
        (|f| find(f, Op::Mul).pipe(|at| f.operands_mut(at)[0] = at), "does not precede"),
        (|f| find(f, Op::Mul).pipe(|at| f.nodes[at].ty = Type::I64), "two integers of one type"),
        (|f| find(f, Op::Mul).pipe(|at| f.nodes[at].op = Op::Store), "takes a ptr"),
        (|f| f.blocks[Block(1)].body.swap(0, 1), "order of their numbers"),
        (|f| f.blocks[Block(1)].body.truncate(2), "terminator"),
        (|f| f.arguments_mut(EdgeAt::new(Block(1), 0)).clear(), "takes 1 arguments"),
        (|f| f.set_edges(Block(0), vec![f.blocks[Block(0)].edges[1].clone(); 2]), "two edges"),
    ];
    let module = parse(GOOD);
    for (damage, cause) in damages {
        let mut function = module.functions[0].clone();
        damage(&mut function);
        let error = Verifier::default().check(&module.globals, &function).expect_err(cause);
        assert!(error.message.contains(cause), "{error} is not about: {cause}");
    }
}

trait Pipe: Sized {
    fn pipe(self, then: impl FnOnce(Self)) {
        then(self);
    }
}

impl<T> Pipe for T {}
