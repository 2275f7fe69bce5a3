//! Checks the order of the table against what its rows say, along every way through its conditions.

use super::{Form, Pass, Run, Stage, Step, table};

/// Fails if a pass may get a form that it cannot take, or stands before one that it must follow.
pub(crate) fn check_table() -> Result<(), String> {
    check(table::OPTIMIZER, table::BACK_END)
}

fn check(stages: &'static [Stage], back_end: &'static [Step]) -> Result<(), String> {
    let rows = rows(stages, back_end);
    for (at, pass) in rows.iter().enumerate() {
        if let Some(missing) = pass.follows.iter().find(|&&name| rows[..at].iter().all(|row| row.name != name)) {
            return Err(format!("`{}` must follow `{missing}`", pass.name));
        }
    }
    check_stages(stages)?;
    expect_end(form_after(back_end, Form::Verified)?, Form::Finished)
}

/// Between stages, every function is verified.
fn check_stages(stages: &[Stage]) -> Result<(), String> {
    stages.iter().try_for_each(|stage| match stage {
        Stage::Whole(Pass { run: Run::Module(_), leaves, .. }) => expect_end(*leaves, Form::Verified),
        Stage::Whole(pass) => Err(format!("`{}` cannot run on a module", pass.name)),
        Stage::BottomUp(steps) | Stage::Each(steps) => expect_end(form_after(steps, Form::Verified)?, Form::Verified),
        Stage::Provided(_, stages) => check_stages(stages),
    })
}

fn expect_end(form: Form, wanted: Form) -> Result<(), String> {
    if form == wanted { Ok(()) } else { Err(format!("a stage may leave the form {form:?}, and not {wanted:?}")) }
}

/// The least tidy form that the steps may leave.
fn form_after(steps: &[Step], mut form: Form) -> Result<Form, String> {
    for step in steps {
        match *step {
            Step::Passes(passes) => {
                for pass in passes {
                    if matches!(pass.run, Run::Module(_)) || !form.serves_as(pass.takes) {
                        return Err(format!("`{}` cannot take a function in the form {form:?}", pass.name));
                    }
                    form = pass.leaves;
                }
            }
            Step::If(_, first, second) => {
                let (first, second) = (form_after(first, form)?, form_after(second, form)?);
                form = first.min(second);
                if !first.max(second).serves_as(form) {
                    return Err(format!("a condition chooses between the forms {first:?} and {second:?}"));
                }
            }
        }
    }
    Ok(form)
}

/// Each row, as often as it stands in the table.
pub(super) fn rows(stages: &'static [Stage], back_end: &'static [Step]) -> Vec<&'static Pass> {
    let of_stage = |stage: &'static Stage| match stage {
        Stage::Whole(pass) => vec![pass],
        Stage::BottomUp(steps) | Stage::Each(steps) => rows(&[], steps),
        Stage::Provided(_, stages) => rows(stages, &[]),
    };
    let of_step = |step: &'static Step| match *step {
        Step::Passes(passes) => passes.iter().collect(),
        Step::If(_, first, second) => [rows(&[], first), rows(&[], second)].concat(),
    };
    stages.iter().flat_map(of_stage).chain(back_end.iter().flat_map(of_step)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use chordal_opt::Change;

    const TIDY: Pass = Pass::new("tidy", Run::Graph(|_, _, _| Change::Nothing));
    const LOOSENS: Pass = Pass { name: "loosens", ..TIDY }.forms(Form::Verified, Form::Loose);
    const EMITS: Pass = Pass { name: "emits", ..TIDY }.forms(Form::Loose, Form::Finished).follows(&["tidy"]);

    #[test]
    fn the_table_is_in_order() {
        assert_eq!(check_table(), Ok(()));
    }

    #[test]
    fn each_kind_of_disorder_is_found() {
        const MAY_LOOSEN: Step = Step::If(|_, _| true, &[], &[Step::Passes(&[LOOSENS])]);
        const MAY_EMIT: Step = Step::If(|_, _| true, &[Step::Passes(&[TIDY, EMITS])], &[]);
        let fault = |stages, steps| check(stages, steps).unwrap_err();
        assert_eq!(check(&[], &[Step::Passes(&[TIDY, LOOSENS, EMITS])]), Ok(()));
        assert_eq!(fault(&[], &[Step::Passes(&[EMITS, TIDY])]), "`emits` must follow `tidy`");
        assert_eq!(fault(&[], &[MAY_LOOSEN, Step::Passes(&[TIDY])]), "`tidy` cannot take a function in the form Loose");
        assert_eq!(fault(&[], &[MAY_EMIT]), "a condition chooses between the forms Finished and Verified");
        assert_eq!(fault(&[Stage::Each(&[MAY_LOOSEN])], &[]), "a stage may leave the form Loose, and not Verified");
        assert_eq!(fault(&[Stage::Whole(TIDY)], &[]), "`tidy` cannot run on a module");
    }
}
