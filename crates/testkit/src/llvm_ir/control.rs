//! Statements: branches, switches and loops, with phis where their paths meet.

use super::constants::{int, pattern};
use super::types::{I1, Ty, list};
use super::writer::{Value, Writer};

/// An edge into a block: where it comes from, and what it brings to each phi.
#[derive(Clone)]
pub struct Edge {
    pub from: String,
    pub values: Vec<Value>,
}

impl Writer {
    /// At most so many statements. The slots that they open are closed again, in any order.
    pub fn statements(&mut self, most: u32) {
        let outer = self.body.regions.len();
        for _ in 0..most {
            if self.budget == 0 {
                break;
            }
            self.budget -= 1;
            if self.one_in(6) {
                self.open_region();
            }
            self.statement();
            if self.body.regions.len() > outer && self.one_in(2) {
                self.close_some_region(outer);
            }
        }
        while self.body.regions.len() > outer {
            self.close_some_region(outer);
        }
    }

    fn close_some_region(&mut self, first: usize) {
        let index = self.rng.u32(first as u32..self.body.regions.len() as u32);
        let region = self.body.regions.remove(index as usize);
        self.close_region(&region);
    }

    fn statement(&mut self) {
        match self.rng.u32(..40) {
            ..8 if self.body.pad.is_some() => self.throw_some(),
            0 => self.throw_some(),
            1..3 => self.guarded(),
            3..9 => self.call(),
            9..11 => self.branch(),
            11..13 => self.switch(),
            13..15 => self.repeat(),
            15..20 => self.access(),
            20 => self.side_effect(),
            21 if self.is_x86() => self.x86_intrinsic(),
            _ => {
                let ty = self.some_type();
                let value = self.compute(&ty);
                self.show(&value);
            }
        }
    }

    /// Runs `write`, whose values are of no use afterwards, since it may have been passed by.
    pub fn apart<T>(&mut self, write: impl FnOnce(&mut Writer) -> T) -> T {
        let count = self.body.values.len();
        let result = write(self);
        self.body.values.truncate(count);
        result
    }

    /// Writes code that runs only under some condition.
    pub fn sometimes(&mut self, write: impl FnOnce(&mut Writer)) {
        let condition = self.condition(&I1);
        self.when(&condition, write);
    }

    pub fn when(&mut self, condition: &Value, write: impl FnOnce(&mut Writer)) {
        let (then, join) = (self.fresh("then"), self.fresh("join"));
        self.emit(format!("br {condition}, label %{then}, label %{join}"));
        self.start_block(&then);
        self.apart(write);
        self.emit(format!("br label %{join}"));
        self.start_block(&join);
    }

    pub fn phi_types(&mut self) -> Vec<Ty> {
        (0..self.rng.u32(1..3)).map(|_| self.some_type()).collect()
    }

    /// An edge from the current block. Its terminator is still to be written.
    pub fn edge(&mut self, types: &[Ty]) -> Edge {
        let values = types.iter().map(|ty| if self.one_in(3) { self.constant(ty) } else { self.value(ty) }).collect();
        Edge { values, from: self.body.block.clone() }
    }

    /// Starts a block with the phis of these edges.
    pub fn meet(&mut self, label: &str, edges: &[Edge]) -> Vec<Value> {
        self.start_block(label);
        let phis = edges[0].values.iter().enumerate().map(|(index, first)| {
            let sources = list(edges.iter().map(|edge| format!("[ {}, %{} ]", edge.values[index].name, edge.from)));
            let phi = self.define(&first.ty, format!("phi {} {sources}", first.ty));
            self.keep(phi)
        });
        phis.collect()
    }

    pub fn join(&mut self, label: &str, edges: &[Edge]) {
        for phi in self.meet(label, edges) {
            self.show(&phi);
        }
    }

    /// A block, and what follows it, that goes on to `join`.
    fn arm(&mut self, label: &str, types: &[Ty], join: &str) -> Edge {
        self.start_block(label);
        let count = self.rng.u32(..2);
        let edge = self.apart(|writer| {
            writer.statements(count);
            writer.edge(types)
        });
        self.emit(format!("br label %{join}"));
        edge
    }

    fn branch(&mut self) {
        let (types, condition) = (self.phi_types(), self.condition(&I1));
        let [then, otherwise, join] = ["then", "else", "join"].map(|stem| self.fresh(stem));
        let direct = self.rng.bool().then(|| self.edge(&types));
        self.emit(format!(
            "br {condition}, label %{then}, label %{}",
            if direct.is_some() { &join } else { &otherwise }
        ));
        let first = self.arm(&then, &types, &join);
        let second = direct.unwrap_or_else(|| self.arm(&otherwise, &types, &join));
        self.join(&join, &[first, second]);
    }

    fn switch(&mut self) {
        let ty = Ty::Int(self.ints_like(&I1).width().min(128));
        // Runs of neighbours make tables and bit tests. The inputs are the cases, and some numbers next to them.
        let mut numbers = Vec::new();
        for _ in 0..self.rng.u32(1..4) {
            let far = self.rng.i128(..);
            let start =
                self.choose(&[0, 0, -4, (1i128 << (ty.width() - 1)).wrapping_sub(3), 1 << 32, 1 << 64, far]) as u128;
            numbers.extend((0..self.rng.u32(1..9)).map(|step| start.wrapping_add(step.into())));
        }
        let mut numbers: Vec<Value> = numbers.iter().map(|number| pattern(&ty, |bit| number >> bit & 1 != 0)).collect();
        numbers.sort_by(|a, b| a.name.cmp(&b.name));
        numbers.dedup_by(|a, b| a.name == b.name);
        let selector =
            self.input_of(&ty, |writer| if writer.one_in(5) { writer.constant(&ty) } else { writer.choose(&numbers) });
        numbers.retain(|_| !self.one_in(5));

        let (types, join) = (self.phi_types(), self.fresh("join"));
        let mut labels: Vec<String> = (0..self.rng.u32(1..5)).map(|_| self.fresh("case")).collect();
        labels.push(join.clone());
        let targets: Vec<String> = (0..=numbers.len()).map(|_| self.choose(&labels)).collect();
        let mut edges = vec![self.edge(&types); targets.iter().filter(|&target| *target == join).count()];
        let cases =
            numbers.iter().zip(&targets[1..]).map(|(number, target)| format!("    {number}, label %{target}\n"));
        self.emit(format!("switch {selector}, label %{} [\n{}  ]", targets[0], cases.collect::<String>()));
        // An arm that no case leads to is unreachable, and still named by the phis.
        for label in &labels[..labels.len() - 1] {
            edges.push(self.arm(label, &types, &join));
        }
        self.join(&join, &edges);
    }

    /// A loop of a few trips, with a counter of any width.
    fn repeat(&mut self) {
        let ty = Ty::Int(self.ints_like(&I1).width().max(5));
        let (first, trips, step) = (self.value(&ty), self.below(&ty, 4), int(&ty, self.choose(&[1, 1, -1, 3])));
        let distance = self.binary("mul", &trips, &step);
        let (last, mut types) = (self.binary("add", &first, &distance), self.phi_types());
        if self.one_in(3) {
            // Two of a type may change places.
            types.push(types[0].clone());
        }
        let (mut entry, head, exit) = (self.edge(&types), self.fresh("loop"), self.fresh("exit"));
        entry.values.push(first);
        self.emit(format!("br label %{head}"));
        self.start_block(&head);
        let phis_at = self.body.text.len();
        let phis: Vec<Value> = entry.values.iter().map(|value| Value::new(&value.ty, self.fresh("%phi"))).collect();
        self.body.values.extend(phis.iter().cloned());
        self.statements(2);
        let (mut back, counter) = (self.edge(&types), &phis[types.len()]);
        back.values.push(self.binary("add", counter, &step));
        let done = self.compare("icmp eq", counter, &last);
        self.emit(format!("br {done}, label %{exit}, label %{head}"));
        for (phi, (a, b)) in phis.iter().zip(entry.values.iter().zip(&back.values)) {
            let sources = format!("[ {}, %{} ], [ {}, %{} ]", a.name, entry.from, b.name, back.from);
            self.body.text.insert_str(phis_at, &format!("  {} = phi {} {sources}\n", phi.name, phi.ty));
        }
        self.start_block(&exit);
        for (phi, next) in phis.iter().zip(&back.values) {
            let shown = self.choose(&[phi, next]);
            self.show(shown);
        }
    }
}
