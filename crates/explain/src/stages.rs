//! The function after each pass, and what the pass changed.

use crate::input::readable;
use crate::listing::Line;
use crate::model::{Pool, Stage};
use imara_diff::{Algorithm, Diff, Interner, Token};

#[derive(Default)]
pub struct Stages {
    pub list: Vec<Stage>,
    pub pool: Pool,
    /// Each line of the last stage, as the comparison sees it.
    last: Vec<Token>,
    tokens: Interner<String>,
}

impl Stages {
    pub fn add(&mut self, pass: &'static str, form: &'static str, lines: Vec<Line>) {
        let (mut runs, mut tokens): (Vec<(u32, u32)>, _) = (Vec::new(), Vec::new());
        for Line { text, origin, key } in lines {
            tokens.push(self.tokens.intern(key.unwrap_or_else(|| text.clone())));
            let place = self.pool.add(readable(text.as_bytes()), origin);
            match runs.last_mut() {
                Some((first, count)) if *first + *count == place => *count += 1,
                _ => runs.push((place, 1)),
            }
        }
        let hunks = self.list.last().filter(|last| last.form == form).map(|_| {
            let mut diff = Diff::default();
            diff.compute_with(Algorithm::Histogram, &self.last, &tokens, self.tokens.num_tokens());
            diff.hunks().map(|hunk| [hunk.before.start, hunk.before.end, hunk.after.start, hunk.after.end]).collect()
        });
        self.list.push(Stage { pass, form, runs, hunks });
        self.last = tokens;
    }
}
